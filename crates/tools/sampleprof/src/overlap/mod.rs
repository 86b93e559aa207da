//! `sampleprof overlap`.

mod report;

use std::cmp::Reverse;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::ensure;
use bstr::ByteSlice;
use rayon::prelude::*;
use sample_profile::overlap::{Overlap, Pair, Record, overlap};
use sample_profile::{Function, Kind, Name, Profile, Summary};
use tool_cli::{Source, Writer};

use crate::args::{CommonArgs, cutoff};
use crate::input::{Input, Loaded};

/// Measure how alike two profiles are
///
/// Similarity compares the distributions of the counts, whatever their scale. Overlap compares the
/// counts themselves. Each of the three filters adds the functions that it picks to a table.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The profile to compare with; - is standard input
    base: PathBuf,

    /// The profile to compare
    test: PathBuf,

    /// List the functions in both whose name contains TEXT
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,

    /// List the functions in both whose similarity is below N millionths
    #[arg(long, value_name = "N", default_value_t = 0)]
    similarity_cutoff: u64,

    /// List the functions of TEST that have a count of at least N
    #[arg(long, value_name = "N")]
    value_cutoff: Option<u64>,

    /// A count of at least N is hot [default: the count at the hot cutoff]
    #[arg(long, value_name = "N")]
    profile_summary_hot_count: Option<u64>,

    /// The hot cutoff: the share of all counts that is hot, in millionths
    #[arg(long, value_name = "N", default_value_t = Summary::HOT_CUTOFF, value_parser = cutoff())]
    profile_summary_cutoff_hot: u32,

    /// Show C++ and Rust names as their source spells them
    #[arg(short = 'C', long)]
    demangle: bool,

    /// llvm-profdata takes this, and does nothing with it for sample profiles.
    #[arg(long, hide = true)]
    cs: bool,

    #[command(flatten)]
    common: CommonArgs,
}

const EXAMPLES: &str = "\
Examples:
  sampleprof overlap old.afdo new.afdo
  sampleprof overlap --similarity-cutoff=800000 --demangle old.afdo new.afdo";

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let (output, paths) = (args.common.check()?, [&args.base, &args.test]);
    Source::check_stdin_once(paths)?;
    let names = paths.map(|path| Source::name(path));
    let load = |path| Input::open(path)?.load(&args.common, false);
    let (base, test) =
        timing::phase("read", || rayon::join(|| load(&args.base), || load(&args.test)));
    let mut loaded: ManuallyDrop<Pair<Loaded>> = ManuallyDrop::new([base?, test?]);
    check_kinds(loaded.each_ref().map(|loaded| loaded.profile.kind), &names)?;

    let thresholds = loaded.each_ref().map(|loaded| {
        let from_summary = || loaded.summary().threshold(args.profile_summary_cutoff_hot);
        args.profile_summary_hot_count.unwrap_or_else(from_summary)
    });
    let profiles = loaded.each_mut().map(|loaded| &mut loaded.profile);
    let overlap = timing::phase("compare", || overlap(profiles, thresholds));
    let report = |out: &mut Writer<'_>| {
        let empty: Vec<_> = (0..2).filter(|&side| overlap.program.samples[side] == 0).collect();
        for &side in &empty {
            writeln!(out, "Sum of sample counts for profile {} is 0.", names[side])?;
        }
        if !empty.is_empty() {
            return Ok(());
        }
        report::write_program(out, &overlap, &names)?;
        report::write_functions(out, &overlap, &pick(&overlap, args), args.demangle)
    };
    timing::phase("write", || output.write(report))
}

fn check_kinds(kinds: Pair<Kind>, names: &Pair<String>) -> anyhow::Result<()> {
    let properties = [
        (kinds.map(|kind| kind.probe_based), "probe-based"),
        (kinds.map(|kind| kind.context_sensitive), "context-sensitive"),
    ];
    for ([base, test], property) in properties {
        let (with, without) = (&names[usize::from(test)], &names[usize::from(base)]);
        ensure!(
            base == test,
            "{with} is {property} and {without} is not, so they cannot be compared"
        );
    }
    Ok(())
}

/// The records that the filters pick, with the most samples first.
fn pick<'a>(overlap: &'a Overlap<'a>, args: &Args) -> Vec<&'a Record<'a>> {
    let least_similarity = args.similarity_cutoff as f64 / f64::from(Summary::SCALE);
    let text = args.function.as_deref().filter(|text| !text.is_empty()).map(str::as_bytes);
    let wanted = text.map(|text| (text, Name::Guid(Name::parse(text).guid())));
    let is_named = |profile: &Profile, function: &Function| {
        wanted.is_some_and(|(text, guid)| {
            profile.names().get(function.name()) == guid
                || function.key_text(profile.names()).contains_str(text)
        })
    };
    let is_heavy = |test: &Function| args.value_cutoff.is_some_and(|it| test.max_count() >= it);
    let is_picked = |record: &&Record<'_>| match record.functions {
        [Some(base), Some(test)] => {
            is_heavy(test)
                || record.measures.similarity < least_similarity
                || is_named(overlap.profiles[0], base)
                || is_named(overlap.profiles[1], test)
        }
        [_, test] => test.is_some_and(is_heavy),
    };
    let mut rows: Vec<_> = overlap.records.par_iter().filter(is_picked).collect();
    rows.par_sort_by_key(|record| Reverse(record.measures.samples));
    rows
}
