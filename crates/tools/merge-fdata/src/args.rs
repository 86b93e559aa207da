//! The command line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use clap::{Parser, ValueEnum};
use fdata_merge::Measure;
use fdata_merge::yaml::OnConflict;
use tool_cli::{InputArgs, OutputArgs};

const EXAMPLES: &str = "\
Examples:
  merge-fdata prof.fdata.* -o merged.fdata
  merge-fdata total.fdata runs/ -o total.fdata
  find /var/prof -name '*.fdata.zst' | merge-fdata --input-files=- > merged.fdata
  merge-fdata --weighted-input=3,today.yaml last-week.yaml -o merged.yaml
  merge-fdata -q --print=exec merged.yaml";

/// Merge BOLT profiles, fdata or YAML, into one
///
/// Inputs may be files, directories or pipes, plain or compressed with gzip, zstd, xz or bzip2.
/// The output has the format of the inputs. Its bytes do not depend on their order.
#[derive(Debug, Parser)]
#[command(name = "merge-fdata", version, after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) inputs: InputArgs,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    /// Do not print merged YAML to standard output; fdata is printed all the same, as by LLVM
    #[arg(short)]
    pub(crate) quiet: bool,

    /// List the functions on stderr, the hottest first
    #[arg(long, value_name = "BY", default_value = "none")]
    print: Print,

    /// Skip damaged fdata lines, and report how many each file had
    #[arg(long)]
    pub(crate) skip_damaged: bool,

    /// Write the no_lbr line before boltedcollection, as llvm-bolt 22 needs
    #[arg(long)]
    pub(crate) no_lbr_first: bool,

    /// What to do with a YAML function whose code differs between inputs
    #[arg(long, value_name = "ACTION", default_value = "error")]
    on_conflict: Conflict,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Print {
    /// No list
    None,
    /// By how often they were entered
    Exec,
    /// By the branches taken inside them
    Branches,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Conflict {
    /// Stop, and name the function and both files
    Error,
    /// Keep the version with the most counts
    Heaviest,
    /// Leave the function out
    Drop,
}

impl Args {
    pub(crate) fn on_conflict(&self) -> OnConflict {
        match self.on_conflict {
            Conflict::Error => OnConflict::Error,
            Conflict::Heaviest => OnConflict::Heaviest,
            Conflict::Drop => OnConflict::Drop,
        }
    }

    pub(crate) fn measure(&self) -> Option<Measure> {
        match self.print {
            Print::None => None,
            Print::Exec => Some(Measure::Executions),
            Print::Branches => Some(Measure::Branches),
        }
    }

    /// Takes the inputs, with LLVM's comma lists split. A file with a comma in its name stays whole.
    pub(crate) fn take_inputs(&mut self) -> InputArgs {
        let mut args = std::mem::take(&mut self.inputs);
        for input in std::mem::take(&mut args.inputs) {
            let bytes = input.as_os_str().as_bytes();
            if bytes.contains(&b',') && !input.exists() {
                args.inputs.extend(
                    bytes.split(|&byte| byte == b',').map(|part| OsStr::from_bytes(part).into()),
                );
            } else {
                args.inputs.push(input);
            }
        }
        args
    }
}
