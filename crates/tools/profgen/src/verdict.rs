//! Whether the input belongs to the binary, and what to do if it does not.

use anyhow::{Result, bail, ensure};
use perf_input::{Malformed, Placement, Report, Target};
use profile_core::text::{Printable, counted, first_few};
use profile_gen::{FdataStats, Fit, Generated, SampleStats};
use sample_profile::Location;
use tool_cli::warn;

use crate::count::Job;

/// From this share of misses on, there is a warning.
const SUSPECT_BUILD: f64 = 0.01;

pub(crate) fn share(part: u64, rest: u64) -> f64 {
    part as f64 / (part as f64 + rest as f64).max(1.0)
}

pub(crate) fn of_recordings(
    job: &Job<'_>,
    target: &Target,
    reports: &[Report],
    samples: &SampleStats,
) -> Result<()> {
    // A binary at a fixed address needs no mapping, so such samples may have been counted.
    let other_build = |report: &Report| {
        let ((path, id), own) = (report.matches.other_build.as_ref()?, target.build_id?);
        Some(format!(
            "{}: {} had build id {id}, but {} has {own}",
            report.name,
            Printable(path),
            job.name
        ))
    };
    if let Some(only) = reports.iter().filter(|it| it.matches.count == 0).find_map(other_build) {
        bail!("{only}; give the build that was recorded");
    }
    let idle: Vec<_> = reports.iter().filter(|report| report.in_target == 0).collect();
    if let Some(first) = idle.first() {
        let cause = why_idle(job, target, first);
        ensure!(idle.len() < reports.len(), "{cause}");
        warn(format_args!("{} gave no sample; {cause}", counted(idle.len() as u64, "recording")));
    }
    let names = first_few(reports.iter().map(|report| &report.name));
    // Among many, one recording of another build would hardly show in the sum.
    if let Some(Report { name, misfits, in_target, .. }) =
        reports.iter().find(|it| it.misfits > it.in_target / 2)
    {
        bail!(
            "{name}: {misfits} of {} miss the instruction boundaries of {}; give the build that was profiled",
            counted(*in_target, "sample"),
            job.name
        );
    }
    of_fit(job, &names, samples.fit, "")?;
    let used = || reports.iter().filter(|report| report.in_target > 0);
    of_stacks(job, used().map(|report| (report.name.as_str(), report.with_stack > 0)))?;
    of_samples(job, &names, samples)?;
    if let Some(also) = reports.iter().find_map(other_build) {
        warn(format_args!("{also}; the processes that ran it are left out"));
    }
    warn_of_malformed(used().filter_map(|it| Some((it.name.as_str(), it.malformed.as_ref()?))));
    Ok(())
}

/// Each of `inputs` says whether it has call stacks. Counts without them would all go to their
/// functions' own records, and so make every context look cold.
pub(crate) fn of_stacks<'a>(
    job: &Job<'_>,
    inputs: impl Iterator<Item = (&'a str, bool)>,
) -> Result<()> {
    let (with, without): (Vec<_>, Vec<_>) = inputs.partition(|&(_, has_stacks)| has_stacks);
    match (with.first(), without.first()) {
        (Some((with, _)), Some((without, _))) if !job.args.inputs.ignore_stack_samples => bail!(
            "{without}: it has no call stacks, but {with} has; leave one out, or give \
             --ignore-stack-samples for a flat profile of both"
        ),
        _ => Ok(()),
    }
}

/// Why no sample of a recording touches the binary.
fn why_idle(job: &Job<'_>, target: &Target, report: &Report) -> String {
    let Report { name, matches, .. } = report;
    if let (Some(pid), 0, 1..) =
        (target.pid, report.elsewhere + report.without_branches, report.other_process)
    {
        return format!("{name}: no sample is of process {}; --dump-samples shows the pids", pid.0);
    }
    if report.elsewhere == 0 {
        return match &report.malformed {
            Some(lines) => no_script(name, lines),
            None => format!(
                "{name}: no branch records in {}; record with perf record -b and print with -F \
                 pid,ip,brstack, or without such hardware instrument with llvm-bolt and use --fdata",
                counted(report.without_branches, "sample")
            ),
        };
    }
    let binary = job.name;
    let others = first_few(matches.other_names.iter().map(|name| Printable(name)));
    match target.placement {
        _ if matches.count > 0 || (target.placement == Placement::Fixed && others.is_empty()) => {
            format!(
                "{name}: none of its {} touches {binary}; record while that runs, and check --pid and --kernel",
                counted(report.elsewhere, "sample")
            )
        }
        Placement::Kernel { .. } => format!(
            "{name}: no mapping of the kernel; record as root, and give perf script --show-mmap-events"
        ),
        _ if others.is_empty() => format!(
            "{name}: no mapping of {binary}, so its load address is unknown; give perf script --show-mmap-events"
        ),
        _ => format!(
            "{name}: no mapping has the build id or the name of {binary}; it maps {others}; give the \
             binary that was recorded, under the name that it had"
        ),
    }
}

/// The message for an input that has `lines` and no branch record.
pub(crate) fn no_script(name: &str, lines: &Malformed) -> String {
    format!(
        "{name}:{}: no branch records: cannot read '{}'; expected the output of perf script -F \
         pid,ip,brstack --show-mmap-events",
        lines.line, lines.excerpt
    )
}

fn of_samples(job: &Job<'_>, inputs: &str, samples: &SampleStats) -> Result<()> {
    let binary = job.name;
    ensure!(
        samples.used > 0,
        "{inputs}: no sample can be used: {} lie outside the functions of {binary}, and {} in a \
         prolog or epilog; record for longer, and check that this is the build that was recorded",
        samples.outside_code,
        samples.in_prolog_or_epilog
    );
    let stray = share(samples.from_no_branch, samples.inner_branches - samples.from_no_branch);
    ensure!(
        !job.program.has_fixed_width_code() || stray < 0.5,
        "{inputs}: {:.0}% of the branches start at no branch instruction of {binary}; give the build that was recorded",
        100.0 * stray
    );
    // Some versions of perf script print file offsets in call stacks, and addresses in branches.
    ensure!(
        share(samples.leaves_elsewhere, samples.leaves_inside) < 0.9,
        "{inputs}: the call stacks do not start where the branches end; give perf.data itself to \
         --perfdata, or use --ignore-stack-samples"
    );
    // perf can fail to take a stack now and then, but more come from joining recordings.
    let without_stack = samples.used.saturating_sub(samples.unwound);
    if samples.unwound > 0 && share(without_stack, samples.unwound) >= 0.01 {
        warn(format_args!(
            "{inputs}: {without_stack} of {} have no call stack, which makes contexts look colder \
             than they are; --ignore-stack-samples gives a flat profile of all",
            counted(samples.used, "sample")
        ));
    }
    Ok(())
}

pub(crate) fn warn_of_malformed<'a>(mut found: impl Iterator<Item = (&'a str, &'a Malformed)>) {
    if let Some((name, Malformed { count, line, excerpt })) = found.next() {
        let count = count + found.map(|(_, lines)| lines.count).sum::<u64>();
        warn(format_args!(
            "{name}:{line}: cannot read '{excerpt}'; skipped the rest of {}",
            counted(count, "such line")
        ));
    }
}

/// `also` is what else to check, besides the build.
pub(crate) fn of_fit(job: &Job<'_>, inputs: &str, fit: Fit, also: &str) -> Result<()> {
    of_misses(job, inputs, fit, also)?.into_iter().for_each(warn);
    Ok(())
}

/// Like [`of_fit`], but returns the warning.
pub(crate) fn of_misses(
    job: &Job<'_>,
    inputs: &str,
    fit: Fit,
    also: &str,
) -> Result<Option<String>> {
    let missed = share(fit.misaligned, fit.aligned);
    let message = format!(
        "{inputs}: {:.0}% of the addresses miss the instruction boundaries of {}; give the build that was profiled{also}",
        100.0 * missed,
        job.name
    );
    ensure!(missed < Fit::WRONG_BUILD, message);
    Ok((missed >= SUSPECT_BUILD).then_some(message))
}

pub(crate) fn of_fdata(job: &Job<'_>, inputs: &str, records: &FdataStats) -> Result<()> {
    let unknown = share(records.unknown_symbol, records.used.saturating_add(records.misaligned));
    let message = format!(
        "{inputs}: {:.1}% of the counts are of functions that {} lacks: {}; give the binary as it was before BOLT",
        100.0 * unknown,
        job.name,
        first_few(records.unknown_names.iter().map(|name| Printable(name)))
    );
    ensure!(unknown < Fit::WRONG_BUILD, message);
    of_fit(job, inputs, records.fit, ", as it was before BOLT")?;
    ensure!(
        records.used > 0,
        "{inputs}: no branch records of {}; run the instrumented binary first",
        job.name
    );
    if !records.unknown_names.is_empty() {
        warn(message);
    }
    Ok(())
}

pub(crate) fn of_generated(job: &Job<'_>, generated: &Generated) -> Result<()> {
    let Generated { profile, ranges, ranges_without_source, oversized } = generated;
    let remedy = match job.program.uses_probes() {
        true => {
            "no pseudo probes; build it with -fpseudo-probe-for-profiling, or give --use-dwarf-correlation"
        }
        false => "no debug information; build it with -g or -gline-tables-only",
    };
    let blind = share(*ranges_without_source, ranges - ranges_without_source);
    ensure!(blind < 1.0, "{}: the code that was sampled has {remedy}", job.name);
    ensure!(
        !profile.functions().is_empty(),
        "{}: the profile would be empty; record for longer",
        job.name
    );
    if blind > 0.5 {
        warn(format_args!(
            "{}: {:.0}% of the samples are in code that has {remedy}",
            job.name,
            100.0 * blind
        ));
    }
    if !oversized.is_empty() {
        warn(format_args!(
            "{}: left out the probes past {}, which no profile can hold, of {}",
            job.name,
            Location::MAX_LINE,
            first_few(oversized.iter().map(|name| Printable(name)))
        ));
    }
    Ok(())
}
