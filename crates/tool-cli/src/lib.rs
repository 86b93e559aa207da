//! What every pgokit tool does the same way: arguments, inputs, output, progress and exit status.
//!
//! A tool's `main` hands [`run`] a function of its clap arguments. That function reads through
//! [`Source`] (one file) or [`InputList`] (the inputs of a merge), writes through [`Output`], and
//! speaks through [`warn`] and the error that it returns.
//!
//! ```
//! use std::process::ExitCode;
//!
//! use tool_cli::OutputArgs;
//!
//! #[derive(clap::Parser)]
//! #[command(name = "greet")]
//! struct Args {
//!     #[command(flatten)]
//!     output: OutputArgs,
//! }
//!
//! fn main() -> ExitCode {
//!     tool_cli::run(|args: Args| {
//!         args.output.open()?.write(|out| out.write_all(b"hello\n"))?;
//!         Ok(ExitCode::SUCCESS)
//!     })
//! }
//! ```

mod args;
#[cfg(feature = "demangle")]
mod demangle;
mod input;
mod output;
mod report;

use std::io;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Context;

use crate::args::{CommonArgs, Request};
#[cfg(feature = "demangle")]
pub use crate::demangle::demangle;
#[cfg(feature = "elf")]
pub use crate::input::{Binary, BinaryArgs};
pub use crate::input::{Contents, InputArgs, InputList, Source, wrong_kind};
#[cfg(feature = "dwarf")]
pub use crate::input::{DebugFiles, DwarfArgs};
pub use crate::output::{Output, OutputArgs, Staged, Writer};
use crate::report::display_path;
pub use crate::report::{UsageError, warn};

/// Unless there are more cores. Idle threads search each other's queues, so thousands of them
/// would take minutes to do nothing.
const MAX_THREADS: usize = 256;

/// Parses the command line, runs `tool` on a pool of threads, and reports how it went.
///
/// An error is printed as one line and gives status 1, or 2 for a [`UsageError`]. A closed pipe
/// ends the run quietly.
pub fn run<A: clap::Parser>(tool: impl FnOnce(A) -> anyhow::Result<ExitCode>) -> ExitCode {
    run_tool(None, |_| false, tool)
}

/// Like [`run`], for a tool that can answer "no" with status 1, as grep does. Where the arguments
/// are such a question, every error gives status 2.
pub fn run_with_questions<A: clap::Parser>(
    is_question: fn(&A) -> bool,
    tool: impl FnOnce(A) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    run_tool(None, is_question, tool)
}

/// Like [`run`], for a tool whose counterpart in LLVM has another name for `--time`.
pub fn run_with_time_alias<A: clap::Parser>(
    alias: &'static str,
    tool: impl FnOnce(A) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    run_tool(Some(alias), |_| false, tool)
}

fn run_tool<A: clap::Parser>(
    time_alias: Option<&'static str>,
    is_question: fn(&A) -> bool,
    tool: impl FnOnce(A) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    let command = A::command();
    report::set_tool_name(command.get_name());
    let result =
        args::parse(command, time_alias, std::env::args_os()).and_then(|request| match request {
            Request::Print(text) => {
                Output::stdout().write(|out| out.write_all(&text))?;
                Ok(ExitCode::SUCCESS)
            }
            Request::Run(common, arguments) if is_question(&arguments) => {
                run_timed(&common, || tool(arguments))
                    .map_err(|error| UsageError(format!("{error:#}")).into())
            }
            Request::Run(common, arguments) => run_timed(&common, || tool(arguments)),
        });
    result.unwrap_or_else(|error| report::failure(&error))
}

fn run_timed(
    common: &CommonArgs,
    tool: impl FnOnce() -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    let trace = common.time_trace.as_deref().map(Output::for_trace).transpose()?;
    if trace.is_some() {
        timing::enable(timing::Detail::Spans);
    } else if common.time {
        timing::enable(timing::Detail::Totals);
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = match common.threads {
        0 => cores,
        threads => usize::from(threads).min(cores.max(MAX_THREADS)),
    };
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global()
        .with_context(|| format!("cannot start {threads} threads; ask for fewer with -j"))?;

    let status = tool()?;

    let recording = timing::recording();
    if common.time {
        recording.write_report(report::tool_name(), &mut io::BufWriter::new(io::stderr()))?;
    }
    if let Some(trace) = trace {
        trace.write(|out| recording.write_trace(report::tool_name(), out))?;
    }
    Ok(status)
}
