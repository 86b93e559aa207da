//! `sampleprof` merges, shows and compares sample profiles.

mod args;
mod merge;

use std::process::ExitCode;

use crate::args::{Args, Command};

fn main() -> ExitCode {
    tool_cli::run(|args: Args| {
        match args.command {
            Command::Merge(args) => merge::run(*args)?,
        }
        Ok(ExitCode::SUCCESS)
    })
}
