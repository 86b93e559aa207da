//! What `show` prints besides functions, in llvm-profdata's words.

use std::io;

use profile_core::{Located, write_in_order};
use sample_profile::overlap::ratio;
use sample_profile::{Block, Container, Error, Function, Profile, Section, Summary};
use tool_cli::Writer;

use crate::labels::Labels;
use crate::table::{ROWS_IN_PIECE, push_cells};

pub(super) fn sections(container: &Container<'_>) -> String {
    let (sections, mut text) = (container.sections(), String::new());
    for section @ Section { offset, size, .. } in sections {
        let name = section.section_type.name().unwrap_or("UnknownSection");
        let flags = section.flag_names().join(",");
        text += &format!("{name} - Offset: {offset}, Size: {size}, Flags: {{{flags}}}\n");
    }
    let header = sections.iter().map(|section| section.offset).min().unwrap_or(0);
    let total: u64 = sections.iter().map(|section| section.size).sum();
    let end = sections.iter().map(|section| section.offset + section.size).max().unwrap_or(0);
    text + &format!("Header Size: {header}\nTotal Sections Size: {total}\nFile Size: {end}\n")
}

/// A record's own blocks come first, and then those of its inlinees.
pub(super) fn composite_blocks(container: &Container<'_>) -> Result<String, Located<Error>> {
    let mut text = String::new();
    container.for_each_composite(|name, blocks| {
        text += &format!("Function: {name}\n");
        for Block { block_type, size } in blocks {
            text += &format!("  Type: {block_type}, Size: {size}\n");
        }
    })?;
    Ok(text)
}

pub(super) fn write_summary(out: &mut Writer<'_>, summary: &Summary) -> io::Result<()> {
    writeln!(out, "Total functions: {}", summary.count_of_functions)?;
    writeln!(out, "Maximum function count: {}", summary.max_head)?;
    // This line is for instrumentation profiles. It stays so that the others keep their places.
    writeln!(out, "Maximum internal block count: 0")?;
    writeln!(out, "Total number of blocks: {}", summary.count_of_lines)?;
    writeln!(out, "Total count: {}", summary.total_count)?;
    writeln!(out, "Detailed summary:")?;
    for entry in &summary.entries {
        let (lines, count) = (entry.count_of_lines, entry.min_count);
        // Single precision rounds as LLVM does.
        let share = 100.0 * lines as f32 / summary.count_of_lines.max(1) as f32;
        let cutoff = f64::from(entry.cutoff) / f64::from(Summary::SCALE / 100);
        writeln!(
            out,
            "{lines} blocks ({share:.2}%) with count >= {count} account for {cutoff}% of the total counts."
        )?;
    }
    Ok(())
}

/// A function is hot if any of its lines is. The first `len` are listed.
pub(super) fn write_hot_list(
    out: &mut Writer<'_>,
    profile: &Profile,
    threshold: u64,
    len: usize,
    labels: &Labels<'_>,
) -> io::Result<()> {
    const COLUMNS: [usize; 4] = [0, 24, 42, 58];
    let all = profile.functions();
    let hot = profile.by_total_if(|function| function.max_count() >= threshold);
    let total = |function: &Function| u128::from(function.total());
    let (hot_samples, all_samples) =
        (hot.iter().copied().map(total).sum(), all.iter().map(total).sum());
    writeln!(
        out,
        "{} out of {} functions with profile ({:.2}%) are considered hot functions (max sample >= {threshold}).",
        hot.len(),
        all.len(),
        100.0 * ratio(hot.len() as u128, all.len() as u128)
    )?;
    let share = 100.0 * ratio(hot_samples, all_samples);
    writeln!(
        out,
        "{hot_samples} out of {all_samples} profile counts ({share:.2}%) are from hot functions."
    )?;

    let mut table = Vec::new();
    push_cells(&mut table, COLUMNS, ["", "Total sample (%)", "Max sample", "Entry sample"]);
    table.extend_from_slice(b"Function name\n");
    out.write_all(&table)?;
    write_in_order(out, hot[..len.min(hot.len())].chunks(ROWS_IN_PIECE), |functions, out| {
        for function in functions {
            let share = ratio(100 * u128::from(function.total()), all_samples);
            let total = format!("{} ({share:.2}%)", function.total());
            let [max, entry] = [function.max_count(), profile.entry_estimate(function)]
                .map(|count| count.to_string());
            push_cells(out, COLUMNS, ["", &total, &max, &entry]);
            labels.push_key(out, function);
            out.push(b'\n');
        }
    })
}
