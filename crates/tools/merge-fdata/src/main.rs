//! `merge-fdata` merges BOLT profiles.

mod args;
mod profiles;

use std::io::{self, BufWriter};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::anyhow;
use fdata_merge::{fdata, yaml};
use tool_cli::{InputList, warn};

use crate::args::Args;
use crate::profiles::Profiles;

enum Merged {
    Fdata(fdata::Merged),
    Yaml(yaml::Merged),
}

fn main() -> ExitCode {
    tool_cli::run(|mut args: Args| {
        let output = args.output.open()?;
        let inputs = timing::phase("find inputs", || InputList::new(args.take_inputs(), &output))?;
        // Freeing a large result at exit would only keep the user waiting.
        let merged = ManuallyDrop::new(merge(&Profiles::new(&inputs)?, &args)?);
        inputs.finish()?;
        merged.warn();
        timing::phase("write", || match &*merged {
            Merged::Fdata(merged) => output.write(|out| merged.write(out)),
            Merged::Yaml(_) if args.quiet && output.is_stdout() => Ok(()),
            Merged::Yaml(merged) => output.write(|out| merged.profile.write(out)),
        })?;
        if let Some(measure) = args.measure() {
            let ranking = match &*merged {
                Merged::Fdata(merged) => merged.ranking(measure),
                Merged::Yaml(merged) => merged.ranking(measure),
            };
            ranking.write(&mut BufWriter::new(io::stderr()))?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn merge(profiles: &Profiles<'_>, args: &Args) -> anyhow::Result<Merged> {
    if profiles.are_yaml() {
        return yaml::merge(profiles, args.on_conflict()).map(Merged::Yaml).map_err(|error| {
            match error.error {
                yaml::Error::Conflict { .. } => {
                    anyhow!("{error}; --on-conflict=heaviest or drop goes on")
                }
                _ => error.into(),
            }
        });
    }
    let options =
        fdata::Options { skip_damaged: args.skip_damaged, no_lbr_first: args.no_lbr_first };
    fdata::merge(profiles, options).map(Merged::Fdata).map_err(|error| match error.error {
        fdata::Error::Damaged(_) => anyhow!("{error}; --skip-damaged skips such lines"),
        _ => error.into(),
    })
}

impl Merged {
    fn warn(&self) {
        match self {
            Merged::Yaml(merged) => merged.warnings.iter().for_each(warn),
            Merged::Fdata(fdata::Merged { header, warnings, .. }) => {
                warnings.iter().for_each(warn);
                if header.mode.bolted && header.mode.no_lbr && !header.no_lbr_first {
                    warn(
                        "llvm-bolt 22 cannot read boltedcollection before no_lbr; --no-lbr-first swaps the two lines",
                    );
                }
            }
        }
    }
}
