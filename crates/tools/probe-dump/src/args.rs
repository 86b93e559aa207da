//! The command line.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use profile_core::digits;
use tool_cli::{BinaryArgs, OutputArgs};

const EXAMPLES: &str = "\
Examples:
  probe-dump app
  probe-dump --function=main --demangle app
  probe-dump --profile=app.fdata --format=json app
  probe-dump --address=0x401000-0x401080 app
  profsym list --profiled app.afdo | probe-dump --functions-from=- --summary app";

/// Print the pseudo probes of an ELF file
///
/// A line has a probe's address, kind, index and discriminator, the symbol that holds it, its
/// source function, and the calls through which that was inlined. With a selection, only the
/// selected functions are decoded.
#[derive(Debug, Parser)]
#[command(name = "probe-dump", version, after_help = EXAMPLES)]
pub(crate) struct Args {
    /// An executable, shared object or object file built with -fpseudo-probe-for-profiling
    pub(crate) binary: PathBuf,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    /// How to print
    #[arg(long, default_value = "tsv", conflicts_with = "summary")]
    pub(crate) format: Format,

    /// Print the descriptors (GUID, checksum, name) instead of the probes
    #[arg(long, conflicts_with = "summary")]
    pub(crate) descriptors: bool,

    /// Decode as usual, but print only counts
    #[arg(long)]
    pub(crate) summary: bool,

    /// Demangle C++ and Rust names
    #[arg(short = 'C', long)]
    pub(crate) demangle: bool,

    #[command(flatten)]
    pub(crate) lookup: BinaryArgs,

    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selection (each may be repeated; they add up)", about = None)]
pub(crate) struct SelectionArgs {
    /// The functions that ran according to an fdata, BOLT YAML or sample profile
    #[arg(long, value_name = "FILE")]
    pub(crate) profile: Vec<PathBuf>,

    /// The function with this symbol name, or 0x and its GUID
    #[arg(long, value_name = "NAME")]
    pub(crate) function: Vec<OsString>,

    /// The functions in a symbol list, as profsym takes it; - is standard input
    #[arg(long, value_name = "LIST")]
    pub(crate) functions_from: Vec<PathBuf>,

    /// The probes at a hex address, or from START up to but not including END
    #[arg(long, value_name = "START[-END]", value_parser = addresses, value_delimiter = ',')]
    pub(crate) address: Vec<RangeInclusive<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Tab-separated fields, a line each
    Tsv,
    /// JSON objects, a line each
    Json,
    /// The descriptors and Address: groups of llvm-bolt --print-pseudo-probes
    Llvm,
}

fn addresses(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let address = |text: &str| {
        let number = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        match digits::hex(number.as_bytes()) {
            Some((address, [])) => Ok(address),
            _ => Err("expected a hex address, or two with a dash between them"),
        }
    };
    let Some((start, end)) = text.split_once('-') else {
        return address(text).map(|address| address..=address);
    };
    match (address(start)?, address(end)?) {
        (start, end) if start < end => Ok(start..=end - 1),
        _ => Err("the range is empty: END must be above START"),
    }
}
