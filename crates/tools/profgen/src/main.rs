//! `profgen` makes sample profiles from perf recordings or BOLT profiles.

mod args;
mod count;
mod dump;
mod inputs;
mod stats;
mod verdict;

use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use profile_gen::Program;
use sample_profile::{Profile, ReadOptions, Summary};
use tool_cli::{Binary, DebugFiles, Output, UsageError, warn};

use crate::args::Args;
use crate::count::Job;
use crate::stats::Stats;

/// The samples per line that LLVM's authors found to be enough.
const GOOD_DENSITY: f64 = 50.0;

fn main() -> ExitCode {
    tool_cli::run(|args: Args| {
        args.check()?;
        let output = Output::new(args.output.as_deref())?;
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
    let binary = Binary::open(path, args.lookup.debug_binary.as_deref())?;
    let (image, files) = (binary.image()?, DebugFiles::new(&binary, args.lookup.dwp.as_deref())?);
    let name = || binary.name().to_owned();
    let program =
        timing::phase("read symbols", || Program::new(&image, &files, args.correlation()));
    // The process is about to end, and freeing all this would keep the user waiting.
    let program = ManuallyDrop::new(program.with_context(name)?);
    let job = Job { args, program: &program, path, name: binary.name(), output: &output };
    let (options, base) = (args.options(), job.text_base());

    let Some(format) = format else {
        let mut counters = job.count(stats)?;
        counters.name_contexts(&program, options.contexts.shortening).with_context(name)?;
        return timing::phase("write", || output.write(|out| counters.write(&program, base, out)));
    };
    let mut profile = ManuallyDrop::new(match &args.inputs.llvm_sample_profile {
        Some(path) => {
            profile_gen::refine(&program, read_profile(path)?, &options).with_context(name)?
        }
        None => {
            program.check_debug_info().with_context(name)?;
            let generated = profile_gen::generate(&program, job.count(stats)?, &options);
            let generated = generated.with_context(name)?;
            stats.add_generated(&generated);
            verdict::of_generated(&job, &generated)?;
            generated.profile
        }
    });
    if args.profile.populate_profile_symbol_list {
        let symbols = timing::phase("list symbols", || program.symbol_list()).with_context(name)?;
        profile.symbols.unite(symbols);
    }
    sample_cli::write(&profile, &format, output)?;
    report_density(args, &profile)
}

fn read_profile(path: &Path) -> Result<Profile> {
    sample_cli::read(
        sample_cli::open(path)?,
        &tool_cli::Source::name(path),
        &ReadOptions::default(),
    )
}

fn report_density(args: &Args, profile: &Profile) -> Result<()> {
    let reports = &args.reports;
    let default = reports.show_density.then_some(GOOD_DENSITY);
    let Some(wanted) = reports.profile_density_threshold.or(default) else { return Ok(()) };
    let density = profile_gen::density(profile, reports.profile_density_cutoff_hot);
    if density > 0.0 && density < wanted {
        warn(format_args!(
            "the compiler would do better with {:.1} times as many samples; record more often or for longer",
            wanted / density
        ));
    }
    if !reports.show_density {
        return Ok(());
    }
    // Scripts look for llvm-profgen's words, on standard output if the profile does not go there.
    let percent = 100.0 * f64::from(reports.profile_density_cutoff_hot) / f64::from(Summary::SCALE);
    let line = format!(
        "Functions with density >= {density:.1} account for {percent:.2}% total sample counts.\n"
    );
    match &args.output {
        Some(path) if path.as_os_str() != "-" => {
            Output::stdout().write(|out| out.write_all(line.as_bytes()))
        }
        _ => Ok(std::io::stderr().write_all(line.as_bytes())?),
    }
}
