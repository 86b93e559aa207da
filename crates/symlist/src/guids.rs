//! Sorted arrays of GUIDs.

use profile_core::Guid;
use rayon::prelude::*;

/// Sorts `guids` and drops duplicates.
pub(crate) fn normalize(guids: &mut Vec<Guid>) {
    guids.par_sort_unstable();
    guids.dedup();
}

/// GUIDs that arrive in any order, in a few times the memory of the distinct ones.
#[derive(Default)]
pub(crate) struct GuidSet {
    sorted: Vec<Guid>,
    recent: Vec<Guid>,
}

impl GuidSet {
    pub(crate) fn add(&mut self, guids: &[Guid]) {
        if self.recent.len() > self.sorted.len().max(1 << 19) {
            self.merge_recent();
        }
        self.recent.extend_from_slice(guids);
    }

    pub(crate) fn into_sorted(mut self) -> Vec<Guid> {
        self.merge_recent();
        self.sorted
    }

    fn merge_recent(&mut self) {
        normalize(&mut self.recent);
        self.sorted.append(&mut self.recent);
        // The stable sort finds the two runs, and only merges them.
        self.sorted.sort();
        self.sorted.dedup();
    }
}

/// Finds GUIDs in a sorted array. Hashes are spread evenly, so their top bits say where to look.
pub(crate) struct GuidIndex<'a> {
    guids: &'a [Guid],
    /// Where the GUIDs with each value of the top bits start.
    starts: Vec<usize>,
    shift: u32,
}

impl<'a> GuidIndex<'a> {
    pub(crate) fn new(guids: &'a [Guid]) -> Self {
        let bits = (guids.len() / 4).max(2).ilog2();
        let shift = u64::BITS - bits;
        let mut starts = vec![0; (1 << bits) + 1];
        for guid in guids {
            starts[(guid.0 >> shift) as usize + 1] += 1;
        }
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        GuidIndex { guids, starts, shift }
    }

    #[inline]
    pub(crate) fn position(&self, guid: Guid) -> Option<usize> {
        let bucket = (guid.0 >> self.shift) as usize;
        let (start, end) = (self.starts[bucket], self.starts[bucket + 1]);
        self.guids[start..end].binary_search(&guid).ok().map(|at| start + at)
    }
}
