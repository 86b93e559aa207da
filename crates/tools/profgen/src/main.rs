//! `profgen` makes sample profiles from perf recordings or BOLT profiles.

mod args;
mod count;
mod density;
mod dump;
mod inputs;
mod stats;
mod verdict;

use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use profile_gen::{Error, Program};
use sample_profile::ReadOptions;
use tool_cli::{Binary, DebugFiles, Output, Source, UsageError};

use crate::args::Args;
use crate::count::Job;
use crate::stats::Stats;

fn main() -> ExitCode {
    tool_cli::run(|args: Args| {
        args.check()?;
        let output = args.output.open()?;
        if args.stages.dump_samples {
            dump::dump(&args, output)?;
            return Ok(ExitCode::SUCCESS);
        }
        let no_binary =
            || UsageError("--binary=FILE must name the program that was profiled".into());
        let path = args.program.as_deref().ok_or_else(no_binary)?;
        let mut stats = Stats::default();
        let result = run(&args, path, output, &mut stats);
        // The figures are wanted most when the run has failed.
        if args.reports.stats || args.reports.show_density {
            stats.print()?;
        }
        result.map(|()| ExitCode::SUCCESS)
    })
}

fn run(args: &Args, path: &Path, output: Output, stats: &mut Stats) -> Result<()> {
    let format =
        (!args.stages.skip_symbolization).then(|| args.format.check(&output)).transpose()?;
    let binary = Binary::open(path, args.lookup.binary.debug_binary.as_deref())?;
    let (image, files) =
        (binary.image()?, DebugFiles::new(&binary, args.lookup.dwarf.dwp.as_deref())?);
    let explain = |error| match error {
        Error::NeedsLines => anyhow!("{}: {error}; give --use-dwarf-correlation", binary.name()),
        _ => anyhow::Error::new(error).context(binary.name().to_owned()),
    };
    let program =
        timing::phase("read symbols", || Program::new(&image, &files, args.correlation()));
    // The process is about to end, and freeing all this would keep the user waiting.
    let program = ManuallyDrop::new(program.map_err(explain)?);
    let job = Job { args, program: &program, path, name: binary.name(), output: &output };
    let (options, base) = (args.options(), job.text_base());

    let Some(format) = format else {
        let mut counters = job.count(stats)?;
        counters.name_contexts(&program, options.contexts.shortening).map_err(explain)?;
        return timing::phase("write", || output.write(|out| counters.write(&program, base, out)));
    };
    let profile = ManuallyDrop::new(match &args.inputs.llvm_sample_profile {
        Some(path) => {
            let read =
                ReadOptions { flow_sensitive: args.inputs.profile_isfs, ..Default::default() };
            let profile = sample_cli::read(sample_cli::open(path)?, &Source::name(path), &read)?;
            profile_gen::refine(&program, profile, &options).map_err(explain)?
        }
        None => {
            // This fails before the input is read, which may take long.
            program.check_debug_info().map_err(explain)?;
            let generated = profile_gen::generate(&program, job.count(stats)?, &options);
            let generated = generated.map_err(explain)?;
            stats.add_generated(&generated);
            verdict::of_generated(&job, &generated)?;
            generated.profile
        }
    });
    let is_stdout_taken = output.is_stdout();
    sample_cli::write(&profile, &format, output)?;
    density::report(&args.reports, &profile, is_stdout_taken)
}
