//! The project's chores: `cargo xtask --help` lists them.

// Progress goes to a person, and a panic on a closed pipe loses nothing.
#![allow(clippy::print_stdout)]

mod bench;
mod compat;
mod corpus;
mod dist;
mod fixtures;
mod install;
mod shell;
mod tools;

use clap::Parser;

/// The project's chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build and install tools, with their man pages and completions
    Install(install::Arguments),
    /// Make a tarball and a .deb of each tool in target/dist; needs cargo-deb
    Dist(dist::Arguments),
    /// Build binaries and profiles to time the tools on; needs LLVM 22, Valgrind and make
    Corpus(corpus::Location),
    /// Time the tools beside LLVM 22's, and check their results
    Bench(bench::Arguments),
    /// Compare the tools with the real LLVM 22, on programs built and profiled on the spot
    Compat {
        /// Run only the checks whose names start so
        prefixes: Vec<String>,
    },
    /// Rebuild the binaries and profiles in tests/fixtures; needs clang 14, 16 and 22
    Fixtures,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Install(arguments) => install::run(&arguments),
        Task::Dist(arguments) => dist::run(&arguments),
        Task::Corpus(location) => corpus::run(&location),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Compat { prefixes } => compat::run(&prefixes),
        Task::Fixtures => fixtures::run(),
    }
}
