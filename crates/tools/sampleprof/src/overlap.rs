//! `sampleprof overlap`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::ensure;
use bstr::ByteSlice;
use sample_profile::overlap::{Measures, Overlap, Pair, Shared, overlap, ratio};
use sample_profile::{Function, Kind, Name, Profile, Summary};
use tool_cli::Source;

use crate::args::{CommonArgs, cutoff};
use crate::input::{Input, Loaded};
use crate::labels::{Labels, Quoting};
use crate::table::push_cells;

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
    #[arg(long)]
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
    let load = |path| Input::open(path)?.load(&args.common.read_options());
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
    output.write(|out| {
        let empty: Vec<_> = (0..2).filter(|&side| overlap.program.samples[side] == 0).collect();
        for &side in &empty {
            writeln!(out, "Sum of sample counts for profile {} is 0.", names[side])?;
        }
        if !empty.is_empty() {
            return Ok(());
        }
        write_program(out, &overlap, &names)?;
        write_functions(out, &overlap, args)
    })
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

fn write_program(
    out: &mut (impl Write + ?Sized),
    overlap: &Overlap<'_>,
    names: &Pair<String>,
) -> io::Result<()> {
    const SIDES: Pair<&str> = ["base", "test"];
    let (program, [base, test]) = (&overlap.program, names);
    writeln!(out, "Profile overlap information for base_profile: {base} and test_profile: {test}")?;
    writeln!(out, "Program level:")?;
    writeln!(out, "  Whole program profile similarity: {:.3}%", 100.0 * program.similarity)?;
    writeln!(
        out,
        "  Whole program sample overlap: {:.3}%",
        100.0 * program.shared_samples.ratio()
    )?;
    for (side, unique) in SIDES.into_iter().zip(unique_shares(program)) {
        writeln!(
            out,
            "    percentage of samples unique in {side} profile: {:.3}%",
            100.0 * unique
        )?;
    }
    for (side, samples) in SIDES.into_iter().zip(program.samples) {
        writeln!(out, "    total samples in {side} profile: {samples}")?;
    }
    let sets: [(_, _, Shared); 3] = [
        ("Function", "functions", overlap.functions),
        ("Hot-function", "hot functions", overlap.hot_functions),
        ("Hot-block", "hot blocks", program.hot_lines),
    ];
    for (title, things, shared) in sets {
        writeln!(out, "  {title} overlap: {:.3}%", 100.0 * shared.ratio())?;
        writeln!(out, "    overlap {things}: {}", shared.both)?;
        for (side, count) in SIDES.into_iter().zip(shared.only) {
            writeln!(out, "    {things} unique in {side} profile: {count}")?;
        }
    }
    Ok(())
}

fn write_functions(
    out: &mut (impl Write + ?Sized),
    overlap: &Overlap<'_>,
    args: &Args,
) -> io::Result<()> {
    const COLUMNS: [usize; 8] = [15, 30, 43, 53, 67, 81, 96, 111];
    const TITLES: [&str; 8] = [
        "Base weight",
        "Test weight",
        "Similarity",
        "Overlap",
        "Base unique",
        "Test unique",
        "Base samples",
        "Test samples",
    ];
    let is_listed = |(pair, measures): &&(Pair<Option<&Function>>, Measures)| {
        let is_unlike =
            measures.similarity < args.similarity_cutoff as f64 / f64::from(Summary::SCALE);
        let is_heavy =
            |test: &Function| args.value_cutoff.is_some_and(|cutoff| test.max_count() >= cutoff);
        let is_named = |text: &str| {
            !text.is_empty()
                && (0..2).any(|side| {
                    pair[side].is_some_and(|f| has_in_name(overlap.profiles[side], f, text))
                })
        };
        match pair {
            [Some(_), Some(test)] => {
                is_heavy(test) || is_unlike || args.function.as_deref().is_some_and(is_named)
            }
            [_, test] => test.is_some_and(is_heavy),
        }
    };
    let mut rows: Vec<_> = overlap.records.iter().filter(is_listed).collect();
    if rows.is_empty() {
        return Ok(());
    }
    rows.sort_by_key(|(_, measures)| Reverse(measures.samples));

    let labels =
        overlap.profiles.map(|profile| Labels::new(profile.names(), args.demangle, Quoting::Line));
    let mut line = b"Function-level details:\n".to_vec();
    push_cells(&mut line, COLUMNS, TITLES);
    line.extend_from_slice(b"Function name\n");
    out.write_all(&line)?;
    for (pair, measures) in rows {
        let [base, test] =
            [0, 1].map(|side| ratio(measures.samples[side], overlap.program.samples[side]));
        let [base_unique, test_unique] = unique_shares(measures);
        let shares = [
            base,
            test,
            measures.similarity,
            measures.shared_samples.ratio(),
            base_unique,
            test_unique,
        ];
        let cell = |column: usize| match shares.get(column) {
            Some(share) => format!("{:.2}%", 100.0 * share),
            None => measures.samples[column - shares.len()].to_string(),
        };
        line.clear();
        push_cells(&mut line, COLUMNS, std::array::from_fn(cell));
        // Where one side has MD5 names, the other may know the name.
        let side = usize::from(
            pair[0].is_none()
                || !overlap.profiles[1].kind.md5_names
                || overlap.profiles[0].kind.md5_names,
        );
        pair[side].inspect(|function| labels[side].push_key(&mut line, function));
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}

fn unique_shares(measures: &Measures) -> Pair<f64> {
    [0, 1].map(|side| ratio(measures.unique_samples[side], measures.samples[side]))
}

fn has_in_name(profile: &Profile, function: &Function, text: &str) -> bool {
    let name = profile.names().get(function.name());
    function.key_text(profile.names()).contains_str(text)
        || name.text().is_none() && name.guid() == Name::parse(text.as_bytes()).guid()
}
