//! The counts of one context.

use profile_core::count::bump;
use profile_core::names::NameId;
use sample_profile::{Attributes, Location};
use smallvec::{Array, SmallVec};

/// Counts by location, sorted.
pub(super) type LineCounts = SmallVec<[(Location, u64); 2]>;

/// The counts of one context, without those of its callees. Most contexts are small inlined
/// functions, which need no allocation.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(super) total: u64,
    pub(super) head: u64,
    pub(super) attributes: Attributes,
    pub(super) lines: LineCounts,
    /// Sorted. Each has a line.
    pub(super) calls: SmallVec<[((Location, NameId), u64); 1]>,
}

impl Record {
    /// The count at `location`, which starts at 0.
    #[inline]
    pub(super) fn line(&mut self, location: Location) -> &mut u64 {
        entry(&mut self.lines, location)
    }

    /// Adds `count` to a line and to the total.
    #[inline]
    pub(super) fn add_samples(&mut self, location: Location, count: u64) {
        bump(self.line(location), count);
        bump(&mut self.total, count);
    }

    pub(super) fn add_call(&mut self, site: Location, callee: NameId, count: u64) {
        self.line(site);
        bump(entry(&mut self.calls, (site, callee)), count);
    }

    /// Adds the counts of `other`, but not its attributes.
    pub(super) fn add(&mut self, other: &Record) {
        bump(&mut self.total, other.total);
        bump(&mut self.head, other.head);
        add_table(&mut self.lines, &other.lines);
        add_table(&mut self.calls, &other.calls);
    }

    pub(super) fn calls_to(&self, site: Location, callee: NameId) -> u64 {
        let found = self.calls.binary_search_by_key(&(site, callee), |&(key, _)| key);
        found.map_or(0, |index| self.calls[index].1)
    }

    /// How often it was entered: its head count, or else that of its first line.
    pub(super) fn entries(&self) -> u64 {
        let first_line = self.lines.first().map_or(0, |&(_, count)| count);
        [self.head, first_line].into_iter().find(|&count| count > 0).unwrap_or(self.total.min(1))
    }

    /// Makes each line's count at least that of its calls.
    pub(super) fn raise_lines_to_calls(&mut self) {
        for calls in self.calls.chunk_by(|a, b| a.0.0 == b.0.0) {
            let called = calls.iter().fold(0, |sum: u64, &(_, count)| sum.saturating_add(count));
            let line = entry(&mut self.lines, calls[0].0.0);
            *line = called.max(*line);
        }
    }
}

/// Two contexts of a function mostly have the same keys.
fn add_table<K: Ord + Copy + 'static>(
    sums: &mut SmallVec<impl Array<Item = (K, u64)>>,
    table: &[(K, u64)],
) {
    for (index, &(key, count)) in table.iter().enumerate() {
        match sums.get_mut(index) {
            Some((other, sum)) if *other == key => bump(sum, count),
            _ => bump(entry(sums, key), count),
        }
    }
}

#[inline]
fn entry<K: Ord + Copy + 'static>(
    table: &mut SmallVec<impl Array<Item = (K, u64)>>,
    key: K,
) -> &mut u64 {
    let index = table.partition_point(|&(other, _)| other < key);
    if table.get(index).is_none_or(|&(other, _)| other != key) {
        table.insert(index, (key, 0));
    }
    &mut table[index].1
}
