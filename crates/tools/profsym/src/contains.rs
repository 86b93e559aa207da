//! `profsym contains`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use symlist::{Md5Table, SymbolList, Union};
use symlist_input::ListFile;
use tool_cli::Source;

use crate::args::Contains;
use crate::lists::with_list;

pub(crate) fn run(args: &Contains) -> Result<ExitCode> {
    Ok(if has_all(args)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn has_all(args: &Contains) -> Result<bool> {
    let stdin = Path::new("-");
    let (dashes, names): (Vec<_>, Vec<_>) = args.names.iter().partition(|&name| name == stdin);
    let reads_stdin = names.is_empty() || !dashes.is_empty();
    Source::check_stdin_once(reads_stdin.then_some(stdin).into_iter().chain([&*args.list]))?;
    let named = parse_names(&names)?;
    let file = timing::phase("open", || ListFile::open(&args.list, &args.binaries))?;
    let search = |wanted: SymbolList<'_>| timing::phase("search", || search(&file, wanted));
    if !reads_stdin {
        return search(named);
    }
    with_list(stdin, &args.binaries, |piped| {
        let mut wanted: SymbolList<'_> = piped;
        wanted.unite(named);
        search(wanted)
    })
}

fn search(file: &ListFile, mut wanted: SymbolList<'_>) -> Result<bool> {
    if let Some(payload) = file.md5_section()? {
        let table = Md5Table::new(&payload)?;
        return Ok(wanted.to_guids().par_iter().all(|&guid| table.contains(guid)));
    }
    wanted.subtract(&file.list()?);
    Ok(wanted.is_empty())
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
