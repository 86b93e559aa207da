//! What `overlap` prints, in llvm-profdata's words.

use std::io;

use profile_core::write_in_order;
use sample_profile::overlap::{Measures, Overlap, Pair, Record, ratio};
use tool_cli::Writer;

use crate::labels::{Labels, Quoting};
use crate::table::{ROWS_IN_PIECE, push_cells};

const SIDES: Pair<&str> = ["base", "test"];

pub(super) fn write_program(
    out: &mut Writer<'_>,
    overlap: &Overlap<'_>,
    [base, test]: &Pair<String>,
) -> io::Result<()> {
    let program = &overlap.program;
    let [similarity, shared] = [program.similarity, program.shared_samples.ratio()].map(percent);
    writeln!(out, "Profile overlap information for base_profile: {base} and test_profile: {test}")?;
    writeln!(out, "Program level:")?;
    writeln!(out, "  Whole program profile similarity: {similarity:.3}%")?;
    writeln!(out, "  Whole program sample overlap: {shared:.3}%")?;
    for (side, unique) in SIDES.into_iter().zip(unique_shares(program).map(percent)) {
        writeln!(out, "    percentage of samples unique in {side} profile: {unique:.3}%")?;
    }
    for (side, samples) in SIDES.into_iter().zip(program.samples) {
        writeln!(out, "    total samples in {side} profile: {samples}")?;
    }
    for (title, things, shared) in [
        ("Function", "functions", overlap.functions),
        ("Hot-function", "hot functions", overlap.hot_functions),
        ("Hot-block", "hot blocks", program.hot_lines),
    ] {
        writeln!(out, "  {title} overlap: {:.3}%", percent(shared.ratio()))?;
        writeln!(out, "    overlap {things}: {}", shared.both)?;
        for (side, count) in SIDES.into_iter().zip(shared.only) {
            writeln!(out, "    {things} unique in {side} profile: {count}")?;
        }
    }
    Ok(())
}

/// The test profile has a function for each of `rows`.
pub(super) fn write_functions(
    out: &mut Writer<'_>,
    overlap: &Overlap<'_>,
    rows: &[&Record<'_>],
    demangle: bool,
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
    if rows.is_empty() {
        return Ok(());
    }
    let mut heading = b"Function-level details:\n".to_vec();
    push_cells(&mut heading, COLUMNS, TITLES);
    heading.extend_from_slice(b"Function name\n");
    out.write_all(&heading)?;

    let labels = overlap.profiles.map(|it| Labels::new(it.names(), demangle, Quoting::Line));
    let only_base_has_strings = overlap.profiles.map(|it| it.kind.md5_names) == [false, true];
    write_in_order(out, rows.chunks(ROWS_IN_PIECE), |rows, out| {
        for Record { functions, measures } in rows {
            push_cells(out, COLUMNS, cells(measures, &overlap.program));
            let side = usize::from(!(only_base_has_strings && functions[0].is_some()));
            functions[side].inspect(|function| labels[side].push_key(out, function));
            out.push(b'\n');
        }
    })
}

fn cells(measures: &Measures, program: &Measures) -> [String; 8] {
    let share = |share: f64| format!("{:.2}%", percent(share));
    let weight = |side: usize| share(ratio(measures.samples[side], program.samples[side]));
    let [base_unique, test_unique] = unique_shares(measures).map(share);
    let [base_samples, test_samples] = measures.samples.map(|samples| samples.to_string());
    let [similarity, shared] = [measures.similarity, measures.shared_samples.ratio()].map(share);
    [weight(0), weight(1), similarity, shared, base_unique, test_unique, base_samples, test_samples]
}

fn unique_shares(measures: &Measures) -> Pair<f64> {
    [0, 1].map(|side| ratio(measures.unique_samples[side], measures.samples[side]))
}

fn percent(share: f64) -> f64 {
    100.0 * share
}
