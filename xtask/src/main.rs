//! The project's chores: `cargo xtask --help` lists them.

// Progress goes to a person, and a panic on a closed pipe loses nothing.
#![allow(clippy::print_stdout)]

mod compat;
mod fixtures;
mod shell;

use clap::Parser;

/// The project's chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compare the tools with the real LLVM 22, on programs built and profiled on the spot
    Compat {
        /// Run only the checks whose names start so
        prefixes: Vec<String>,
    },
    /// Rebuild the binaries and profiles in tests/fixtures/probes; needs clang 14, 16 and 22
    Fixtures,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Compat { prefixes } => compat::run(&prefixes),
        Task::Fixtures => fixtures::run(),
    }
}
