//! The distribution of a profile's counts, from which the compiler takes what is hot and cold.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Attributes, Function, Losses, Profile};

/// Statistics of the counts of all lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Their sum.
    pub total_count: u64,
    /// The largest.
    pub max_count: u64,
    /// The largest head count.
    pub max_head: u64,
    /// How many lines there are.
    pub count_of_lines: u64,
    /// How many functions have a top-level record.
    pub count_of_functions: u64,
    /// By ascending cutoff.
    pub entries: Vec<SummaryEntry>,
}

/// How far down the counts one must go to cover a share of their sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SummaryEntry {
    /// The share, in millionths.
    pub cutoff: u32,
    /// The smallest count that is needed.
    pub min_count: u64,
    /// How many lines have at least that count.
    pub count_of_lines: u64,
}

impl Summary {
    /// Cutoffs are in parts of this.
    pub const SCALE: u32 = 1_000_000;
    /// The cutoff at which counts stop being hot.
    pub const HOT_CUTOFF: u32 = 990_000;
    /// The cutoff at which counts start being cold.
    pub const COLD_CUTOFF: u32 = 999_999;

    const CUTOFFS: [u32; 16] = [
        10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000,
        950_000, 990_000, 999_000, 999_900, 999_990, 999_999,
    ];

    /// The smallest count at the first cutoff that is at least `cutoff`; 0 past the last.
    pub fn threshold(&self, cutoff: u32) -> u64 {
        self.entries.iter().find(|entry| entry.cutoff >= cutoff).map_or(0, |entry| entry.min_count)
    }

    /// Counts of at least this are hot.
    pub fn hot_threshold(&self) -> u64 {
        self.threshold(Summary::HOT_CUTOFF)
    }

    /// What binary formats store before the entries, in their order.
    pub(crate) fn fields(&self) -> [u64; 6] {
        let entries = self.entries.len() as u64;
        [
            self.total_count,
            self.max_count,
            self.max_head,
            self.count_of_lines,
            self.count_of_functions,
            entries,
        ]
    }

    fn of(functions: &[Function]) -> Summary {
        let tally = |mut histogram: FxHashMap<u64, u64>, function: &Function| {
            for_each_count(function, |count| *histogram.entry(count).or_default() += 1);
            histogram
        };
        let part_len = functions.len().div_ceil(4 * rayon::current_num_threads());
        let parts = functions.par_iter().with_min_len(part_len).fold(FxHashMap::default, tally);
        let mut histogram: Vec<(u64, u64)> = parts.flatten_iter().collect();
        histogram.par_sort_unstable_by_key(|&(count, _)| Reverse(count));

        // LLVM lets this sum wrap, which ruins every threshold.
        let weight = |&(count, lines): &(u64, u64)| u128::from(count) * u128::from(lines);
        let total: u128 = histogram.iter().map(weight).sum();
        let mut values = histogram.chunk_by(|a, b| a.0 == b.0);
        let (mut covered, mut min_count, mut count_of_lines) = (0, 0, 0);
        let entry = |cutoff| {
            let wanted = total * u128::from(cutoff) / u128::from(Summary::SCALE);
            while covered < wanted
                && let Some(equal) = values.next()
            {
                min_count = equal[0].0;
                covered += equal.iter().map(weight).sum::<u128>();
                count_of_lines += equal.iter().map(|&(_, lines)| lines).sum::<u64>();
            }
            SummaryEntry { cutoff, min_count, count_of_lines }
        };
        Summary {
            entries: Summary::CUTOFFS.map(entry).into(),
            total_count: u64::try_from(total).unwrap_or(u64::MAX),
            max_count: histogram.first().map_or(0, |&(count, _)| count),
            max_head: functions.iter().map(Function::head).max().unwrap_or(0),
            count_of_lines: histogram.iter().map(|&(_, lines)| lines).sum(),
            count_of_functions: functions.len() as u64,
        }
    }
}

impl Profile {
    /// The summary. By default all contexts of a function count as one record, or else a function
    /// with many callers would never look hot.
    pub fn summary(&self) -> Summary {
        if self.kind.context_sensitive && !self.summary_by_context {
            Summary::of(&self.without_contexts(&mut Losses::default()))
        } else {
            Summary::of(&self.functions)
        }
    }
}

/// Passes over the inlinees whose counts are in their top-level records too.
fn for_each_count(function: &Function, mut visit: impl FnMut(u64)) {
    let mut skipped_depth = usize::MAX;
    for instance in function.instances() {
        let depth = instance.node.depth();
        if depth > skipped_depth {
            continue;
        }
        if depth > 0 && instance.node.attributes.contains(Attributes::DUPLICATED_INTO_BASE) {
            skipped_depth = depth;
        } else {
            skipped_depth = usize::MAX;
            instance.lines.iter().for_each(|line| visit(line.count));
        }
    }
}
