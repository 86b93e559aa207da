//! Turns contexts of addresses into contexts of frames on all cores, for a trie that one fills.

use perf_input::unsymbolized::Counts;
use rayon::prelude::*;
use sample_profile::Frame;

use crate::counters::{self, ByCalls};
use crate::trie::ContextId;

/// Values for contexts that are not yet in a trie.
pub(super) struct Batch<T> {
    entries: Vec<Entry<T>>,
    /// The new frames of all entries, in a row.
    frames: Vec<Frame>,
    /// All frames of the last entry.
    last: Vec<Frame>,
}

/// Neighbours differ only in their innermost frames, however deep they are.
struct Entry<T> {
    /// How many frames it shares with the entry before.
    shared: usize,
    /// How many follow those.
    new: usize,
    value: T,
}

impl<T> Batch<T> {
    /// `frames` run from the outside in.
    pub(super) fn push(&mut self, frames: &[Frame], value: T) {
        let shared = self.last.iter().zip(frames).take_while(|(a, b)| a == b).count();
        let new = &frames[shared..];
        self.last.truncate(shared);
        self.last.extend_from_slice(new);
        self.frames.extend_from_slice(new);
        self.entries.push(Entry { shared, new: new.len(), value });
    }

    fn for_each(mut self, mut take: impl FnMut(&[Frame], T)) {
        let mut rest = self.frames.iter();
        for Entry { shared, new, value } in self.entries {
            self.last.truncate(shared);
            self.last.extend(rest.by_ref().take(new));
            take(&self.last, value);
        }
    }
}

/// Has `expand` fill a batch from the calls and counts of each context, and `take` what it gives
/// in order. Only two rounds of batches are in memory at a time.
pub(super) fn in_batches<T: Send>(
    by_calls: ByCalls,
    expand: impl Fn(&[u64], &Counts, &mut Batch<T>) + Sync,
    mut take: impl FnMut(&[Frame], T) + Send,
) {
    const BATCH: usize = 64;
    let contexts = by_calls.finish();
    let expand_all = |ids: &[ContextId]| {
        let mut batch = Batch { entries: Vec::new(), frames: Vec::new(), last: Vec::new() };
        ids.iter().for_each(|&id| expand(&contexts.addresses(id), &contexts[id], &mut batch));
        batch
    };
    let mut take_all = |batches: Vec<Batch<T>>| {
        batches.into_iter().for_each(|batch| batch.for_each(&mut take));
    };
    let mut ready = Vec::new();
    for round in counters::used(&contexts).chunks(8 * BATCH * rayon::current_num_threads()) {
        let next = || round.par_chunks(BATCH).with_max_len(1).map(expand_all).collect();
        ready = rayon::join(|| take_all(ready), next).1;
    }
    take_all(ready);
}
