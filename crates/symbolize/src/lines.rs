//! The line table of a unit.

use std::ops::Range;

use gimli::IncompleteLineProgram;

use crate::intervals::IntervalMap;
use crate::{Location, Reader};

/// Addresses with their locations, sorted by their start.
#[derive(Default)]
pub(crate) struct Lines(Vec<(Range<u64>, Location)>);

impl Lines {
    /// Runs `program`, and keeps the rows that reach into `wanted`.
    pub(crate) fn read(
        program: IncompleteLineProgram<Reader<'_>>,
        code: &IntervalMap<()>,
        wanted: &IntervalMap<()>,
    ) -> gimli::Result<Lines> {
        let (mut lines, mut rows) = (Vec::new(), program.rows());
        let mut sequence: Vec<(u64, Location)> = Vec::new();
        while let Some((_, row)) = rows.next_row()? {
            let line = row.line().map_or(0, |line| line.get() as u32);
            sequence.push((
                row.address(),
                Location { line, discriminator: row.discriminator() as u32 },
            ));
            if !row.end_sequence() {
                continue;
            }
            // The linker leaves the rows of discarded code at address 0, where they may run on
            // into code that it kept.
            let start = sequence[0].0;
            if code.contains(start) {
                for (part, ()) in wanted.within(start..row.address()) {
                    push_rows(&mut lines, &sequence, part);
                }
            }
            sequence.clear();
        }
        lines.sort_by_key(|(range, _)| range.start);
        // Folded functions each describe the same code. The first one counts.
        lines.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);
        Ok(Lines(lines))
    }

    /// Cuts `range` wherever the location changes.
    pub(crate) fn split(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Location)> {
        let mut rest = &self.0[self.0.partition_point(|(row, _)| row.end <= range.start)..];
        let mut start = range.start;
        std::iter::from_fn(move || {
            let (end, location) = match rest {
                _ if start >= range.end => return None,
                [(row, location), later @ ..] if row.start <= start => {
                    rest = later;
                    (row.end, *location)
                }
                [(row, _), ..] => (row.start, Location::default()),
                [] => (range.end, Location::default()),
            };
            Some((std::mem::replace(&mut start, end)..end.min(range.end), location))
        })
    }
}

/// Of several rows at one address, the last one counts.
fn push_rows(
    lines: &mut Vec<(Range<u64>, Location)>,
    sequence: &[(u64, Location)],
    part: Range<u64>,
) {
    let first = sequence.partition_point(|&(address, _)| address <= part.start).saturating_sub(1);
    for pair in sequence[first..].windows(2).take_while(|pair| pair[0].0 < part.end) {
        let (addresses, location) = (pair[0].0.max(part.start)..pair[1].0.min(part.end), pair[0].1);
        match lines.last_mut() {
            _ if addresses.is_empty() => {}
            Some((last, same)) if last.end == addresses.start && *same == location => {
                last.end = addresses.end;
            }
            _ => lines.push((addresses, location)),
        }
    }
}
