//! `--dump-samples`.

use std::io;

use anyhow::{Context, Result, bail};
use perf_input::{DumpError, Dumped, Pid, Recording};
use profile_core::{InputId, Inputs};
use tool_cli::{Output, Writer};

use crate::args::Args;
use crate::inputs::{self, Files, Finder};
use crate::verdict;

/// Prints the recordings one after another.
pub(crate) fn dump(args: &Args, output: Output) -> Result<()> {
    let find = Finder { output: &output, is_only_kind: true };
    let files = find.files(&args.inputs.recordings(), inputs::recording)?;
    let files = files.context("no recording was given")?;
    // An input's fault must abort the output, yet not be reported under the output's name.
    let mut fault = None;
    let written = output.write(|out| {
        dump_all(files, args.inputs.pid.map(Pid), out).unwrap_or_else(|error| {
            fault = Some(error);
            Err(io::Error::other("an input failed"))
        })
    });
    fault.map_or(written, Err)
}

/// The outer error is an input's, and the inner one the output's.
fn dump_all(
    files: Files<Recording>,
    only: Option<Pid>,
    out: &mut Writer<'_>,
) -> Result<io::Result<()>> {
    let mut damaged = Vec::new();
    for input in (0..files.count()).map(InputId) {
        let name = files.name(input);
        let Some(recording) = files.open(input).context(name.clone())? else { continue };
        let Dumped { malformed, has_records } = match perf_input::dump(recording, only, out) {
            Err(DumpError::Write(error)) => return Ok(Err(error)),
            other => other.context(name.clone())?,
        };
        match malformed {
            Some(lines) if !has_records => bail!(verdict::no_script(&name, &lines)),
            Some(lines) => damaged.push((name, lines)),
            None => {}
        }
    }
    verdict::warn_of_malformed(damaged.iter().map(|(name, lines)| (name.as_str(), lines)));
    files.finish()?;
    Ok(Ok(()))
}
