//! `sampleprof` merges, shows and compares sample profiles.

mod args;
mod input;
mod labels;
mod merge;
mod overlap;
mod show;
mod table;

use std::process::ExitCode;

use crate::args::{Args, Command};

fn main() -> ExitCode {
    tool_cli::run(|args: Args| {
        match args.command {
            Command::Merge(args) => merge::run(*args)?,
            Command::Show(args) => show::run(&args)?,
            Command::Overlap(args) => overlap::run(&args)?,
        }
        Ok(ExitCode::SUCCESS)
    })
}
