//! `merge-fdata` merges BOLT profiles.

mod args;
mod profiles;

use std::io::{self, BufWriter};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::anyhow;
use fdata_merge::{Ranking, fdata};
use tool_cli::{InputList, Output, warn};

use crate::args::Args;
use crate::profiles::Profiles;

fn main() -> ExitCode {
    tool_cli::run(|mut args: Args| {
        let output = Output::new(args.output.as_deref())?;
        let inputs = timing::phase("find inputs", || InputList::new(args.take_inputs(), &output))?;
        let merged =
            Profiles::new(&inputs)?.map(|profiles| merge_fdata(&profiles, &args)).transpose()?;
        inputs.finish()?;
        if let Some(merged) = merged {
            // The process is about to end, and freeing a large result would keep the user waiting.
            write_fdata(&ManuallyDrop::new(merged), output, &args)?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn merge_fdata(profiles: &Profiles<'_>, args: &Args) -> anyhow::Result<fdata::Merged> {
    let options =
        fdata::Options { skip_damaged: args.skip_damaged, no_lbr_first: args.no_lbr_first };
    fdata::merge(profiles, options).map_err(|error| match error.error {
        fdata::Error::Damaged(_) => anyhow!("{error}; --skip-damaged skips such lines"),
        _ => error.into(),
    })
}

fn write_fdata(merged: &fdata::Merged, output: Output, args: &Args) -> anyhow::Result<()> {
    merged.warnings.iter().for_each(warn);
    let header = &merged.header;
    if header.mode.bolted && header.mode.no_lbr && !header.no_lbr_first {
        warn(
            "llvm-bolt 22 cannot read a profile with boltedcollection before no_lbr; --no-lbr-first swaps them",
        );
    }
    timing::phase("write", || output.write(|out| merged.write(out)))?;
    args.measure().map_or(Ok(()), |measure| print(&merged.ranking(measure)))
}

fn print(ranking: &Ranking<'_>) -> anyhow::Result<()> {
    Ok(ranking.write(&mut BufWriter::new(io::stderr()))?)
}
