//! `--dump-samples`.

use std::io;

use anyhow::{Context, Result};
use perf_input::{DumpError, Pid};
use profile_core::{InputId, Inputs};
use tool_cli::Output;

use crate::args::Args;
use crate::inputs::{self, Finder};
use crate::verdict;

/// Prints the recordings one after another.
pub(crate) fn dump(args: &Args, output: Output) -> Result<()> {
    let paths = [&args.inputs.perfdata[..], &args.inputs.perfscript].concat();
    let find = Finder { output: &output, is_only_kind: true };
    let files = find.files(&paths, inputs::recording)?.context("no recording was given")?;
    // An input's fault must abort the output, yet not be reported under the output's name.
    let mut fault = None;
    let written = output.write(|out| {
        let mut fail = |error: anyhow::Error| {
            fault = Some(error);
            io::Error::other("an input failed")
        };
        let mut malformed = Vec::new();
        for input in (0..files.count()).map(InputId) {
            let name = files.name(input);
            let recording = files.open(input).context(name.clone()).map_err(&mut fail)?;
            match recording
                .map(|it| perf_input::dump(it, args.inputs.pid.map(Pid), out))
                .transpose()
            {
                Ok(found) => malformed.extend(found.flatten().map(|lines| (name, lines))),
                Err(DumpError::Write(error)) => return Err(error),
                Err(error) => return Err(fail(anyhow::Error::new(error).context(name))),
            }
        }
        verdict::warn_of_malformed(malformed.iter().map(|(name, lines)| (name.as_str(), lines)));
        files.finish().map(drop).map_err(fail)
    });
    fault.map_or(written, Err)
}
