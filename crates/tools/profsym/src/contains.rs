//! `profsym contains`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use symlist::{SymbolList, Union};
use symlist_input::Lists;
use tool_cli::{Output, Source};

use crate::args::Contains;

pub(crate) fn run(args: &Contains) -> Result<ExitCode> {
    Ok(if has_all(args)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn has_all(args: &Contains) -> Result<bool> {
    let stdin = Path::new("-");
    let (dashes, names): (Vec<_>, Vec<_>) = args.names.iter().partition(|&name| name == stdin);
    let reads_stdin = names.is_empty() || !dashes.is_empty();
    Source::check_stdin_once(reads_stdin.then_some(stdin).into_iter().chain([&*args.list]))?;
    let named = parse_names(&names)?;
    let read = || Lists::read(&[stdin.into()], &args.binaries, &Output::stdout());
    let mut piped = timing::phase("read", || reads_stdin.then(read).transpose())?;
    let mut wanted = piped.as_mut().map(Lists::take).transpose()?.unwrap_or_default();
    wanted.unite(named);
    timing::phase("search", || Lists::contains(&args.list, &args.binaries, wanted))
}

/// Each argument is read like a list, as grep reads a pattern of many lines, but none may be empty.
fn parse_names(arguments: &[&OsString]) -> Result<SymbolList<'static>> {
    let mut names = Union::default();
    for argument in arguments {
        let list = SymbolList::from_text(argument.as_bytes()).map_err(|error| error.error)?;
        ensure!(!list.is_empty(), "'{}' is not a name", argument.display());
        names.add(&list);
    }
    Ok(names.finish())
}
