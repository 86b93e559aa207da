//! The result of stage one.

mod text;

use perf_input::EXTERNAL;
use perf_input::unsymbolized::Counts;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use self::text::TextError;
use crate::context::Inlined;
use crate::coverage::Coverage;
use crate::trie::{CallAt, ContextId, Contexts, Trie};
use crate::{Fit, Program};

/// Counts by the addresses of the calls that led there.
pub(crate) type ByCalls = Trie<Counts, CallAt>;

/// The contexts that have counts of their own.
pub(crate) fn used(contexts: &Contexts<Counts, CallAt>) -> Vec<ContextId> {
    contexts.ids().filter(|&context| !contexts[context].is_empty()).collect()
}

/// How often each range of one [`Program`] ran and each of its branches was taken.
#[derive(Debug, Default)]
pub struct Counters {
    /// Without call stacks there is only the root.
    pub(crate) by_calls: ByCalls,
    /// By source frames, the last of which is the function that the code belongs to.
    pub(crate) by_frames: Option<Trie<Inlined>>,
    has_contexts: bool,
}

impl Counters {
    pub(crate) fn of_calls(by_calls: ByCalls, has_contexts: bool) -> Counters {
        let mut counters = Counters { by_calls, by_frames: None, has_contexts };
        counters.settle();
        counters
    }

    pub(crate) fn flat(counts: Counts) -> Counters {
        let mut by_calls = ByCalls::default();
        by_calls[ContextId::ROOT] = counts;
        Counters::of_calls(by_calls, false)
    }

    /// The sum with counts of the same program. It takes as long as both are large, so many are
    /// best added up in a balanced tree.
    pub fn plus(mut self, other: Counters) -> Counters {
        self.has_contexts |= other.has_contexts;
        self.by_calls.absorb(other.by_calls, Counts::append);
        if let Some(other) = other.by_frames {
            self.by_frames.get_or_insert_default().absorb(other, Inlined::append);
        }
        self.settle();
        self
    }

    fn settle(&mut self) {
        self.by_calls.values.par_iter_mut().for_each(Counts::settle);
        if let Some(trie) = &mut self.by_frames {
            trie.values.par_iter_mut().for_each(|value| value.counts.settle());
        }
    }

    /// Whether the counts are split by calling context.
    pub fn has_contexts(&self) -> bool {
        self.has_contexts
    }

    /// The sum of all contexts.
    pub fn without_contexts(self) -> Counters {
        let named = self.by_frames.into_iter().flat_map(|trie| trie.finish().values);
        let all = self.by_calls.finish().values.into_iter().chain(named.map(|it| it.counts));
        let mut sum = Counts::default();
        all.for_each(|counts| sum.append(counts));
        Counters::flat(sum)
    }

    /// Whether nothing was counted.
    pub fn is_empty(&self) -> bool {
        self.all_counts().all(Counts::is_empty)
    }

    /// How well the ends of the ranges and branches fit `program`.
    pub fn fit(&self, program: &Program<'_>) -> Fit {
        let mut fit = Fit::default();
        let entries = self.all_counts().flat_map(|it| it.ranges.iter().chain(&it.branches));
        for &((first, second), count) in entries {
            for address in [first, second].into_iter().filter(|&address| address != EXTERNAL) {
                let is_aligned = program.code.at(address).is_some();
                fit.add(is_aligned.into(), (!is_aligned).into(), count);
            }
        }
        fit
    }

    pub(crate) fn all_counts(&self) -> impl Iterator<Item = &Counts> {
        let named = self.by_frames.iter().flat_map(|trie| &trie.values).map(|it| &it.counts);
        self.by_calls.values.iter().chain(named)
    }

    /// An address in each function that the counts touch.
    pub(crate) fn addresses(&self, program: &Program<'_>) -> Vec<u64> {
        let calls = self.by_calls.ids().skip(1).map(|context| self.by_calls.call(context));
        let mut addresses: FxHashSet<u64> = calls.map(|call| call.address).collect();
        let mut ranges = FxHashSet::default();
        for counts in self.all_counts() {
            ranges.extend(counts.ranges.iter().map(|&(range, _)| range));
            addresses.extend(counts.branches.iter().flat_map(|&((from, to), _)| [from, to]));
        }
        let ranges = Coverage::new(ranges.into_iter().map(|range| (range, 0)));
        for (piece, _) in ranges.pieces() {
            addresses.insert(piece.start);
            addresses.extend(program.code.starts_within(piece));
        }
        addresses.remove(&EXTERNAL);
        addresses.into_iter().collect()
    }
}
