//! `profsym contains`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rayon::prelude::*;
use symlist::{Md5Table, Symbol, SymbolList};
use symlist_input::ListFile;
use tool_cli::{Source, UsageError};

use crate::args::Contains;
use crate::lists::with_list;

pub(crate) fn run(args: &Contains) -> Result<ExitCode> {
    match has_all(args) {
        Ok(true) => Ok(ExitCode::SUCCESS),
        Ok(false) => Ok(ExitCode::FAILURE),
        // Status 1 is an answer here, so every error takes that of a usage error.
        Err(error) => Err(UsageError(format!("{error:#}")).into()),
    }
}

fn has_all(args: &Contains) -> Result<bool> {
    let stdin = Path::new("-");
    Source::check_stdin_once(
        args.names.is_empty().then_some(stdin).into_iter().chain([&*args.list]),
    )?;
    let file = timing::phase("open", || ListFile::open(&args.list, &args.binaries))?;
    let search = |wanted: SymbolList<'_>| timing::phase("search", || search(&file, wanted));
    match &args.names[..] {
        [] => with_list(stdin, &args.binaries, search),
        names => search(parse_names(names)?),
    }
}

fn search(file: &ListFile, mut wanted: SymbolList<'_>) -> Result<bool> {
    if let Some(payload) = file.md5_section()? {
        let table = Md5Table::new(&payload)?;
        return Ok(wanted.to_guids().par_iter().all(|&guid| table.contains(guid)));
    }
    wanted.subtract(&file.list()?);
    Ok(wanted.is_empty())
}

/// Each argument is read like a line of a list, but none is passed over.
fn parse_names(arguments: &[OsString]) -> Result<SymbolList<'static>> {
    let (mut names, mut guids) = (Vec::new(), Vec::new());
    for argument in arguments {
        match Symbol::from_line(argument.as_bytes())?
            .with_context(|| format!("'{}' is not a name", argument.display()))?
        {
            Symbol::Name(name) => names.push(name),
            Symbol::Guid(guid) => guids.push(guid),
        }
    }
    Ok(SymbolList::from_names_and_guids(names, guids))
}
