//! The command line.

use std::path::PathBuf;

use clap::Parser;
use tool_cli::{BinaryArgs, OutputArgs};

const EXAMPLES: &str = "\
Examples:
  probe-annotate app app.yaml -o app.probes.yaml
  merge-fdata runs/*.yaml | probe-annotate app - -o app.yaml
  probe-annotate --time app app.yaml -o app.yaml";

/// Write a binary's pseudo probes into its BOLT YAML profile
///
/// The result is what llvm-bolt --profile-write-pseudo-probes writes, and lets llvm-bolt
/// --stale-matching-with-pseudo-probes use the profile on later builds. Only the probes of the
/// profiled functions are decoded.
#[derive(Debug, Parser)]
#[command(name = "probe-annotate", version, after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The executable or shared object that was profiled, as it was before llvm-bolt optimized it
    pub(crate) binary: PathBuf,

    /// Its profile, from llvm-bolt -w, perf2bolt --profile-format=yaml or merge-fdata
    pub(crate) profile: PathBuf,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    #[command(flatten)]
    pub(crate) lookup: BinaryArgs,
}
