//! Errors and warnings: one line each on stderr, after the tool's name.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;

use profile_core::text::Printable;

/// A mistake on the command line, which gives exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// Prints a warning.
pub fn warn(message: impl Display) {
    print_line(&format!("warning: {message}"));
}

/// A path as messages show it.
pub(crate) fn display_path(path: &Path) -> String {
    match path.as_os_str().as_bytes() {
        b"" => "''".into(),
        path => Printable(path).to_string(),
    }
}

/// Prints `error`, and returns the exit status for it.
pub(crate) fn failure(error: &anyhow::Error) -> ExitCode {
    // The reader has all that it wanted, as with `tool | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    print_line(&format!("{error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

static TOOL_NAME: OnceLock<String> = OnceLock::new();

pub(crate) fn set_tool_name(name: &str) {
    TOOL_NAME.get_or_init(|| name.to_owned());
}

pub(crate) fn tool_name() -> &'static str {
    TOOL_NAME.get().map_or("pgokit", String::as_str)
}

fn print_line(message: &str) {
    // One write, so that the lines of `make -j` do not mix.
    let line = format!("{}: {}\n", tool_name(), Printable(message.as_bytes()));
    // If stderr fails, there is nowhere left to say so.
    let _ = io::stderr().write_all(line.as_bytes());
}
