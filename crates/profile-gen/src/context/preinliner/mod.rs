//! Guesses what the compiler will inline, and keeps only those contexts.
//!
//! A compiler that works on one module at a time cannot merge the contexts that it does not inline
//! into their functions' own records, so that is done here. Functions are visited from the top
//! down. All contexts of a function that no caller has claimed join its base record, each with its
//! callees. It then claims its callees, the most worthwhile first, until it has grown too large.

mod call_graph;
mod sizes;
mod tree;

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use profile_core::Guid;
use profile_core::names::NameId;
use sample_profile::{Attributes, Location, Summary};
use smallvec::SmallVec;

pub(crate) use self::sizes::Sizes;
use self::tree::{Guids, Tree};
use super::{Record, Records};
use crate::Program;
use crate::trie::{Call, ContextId};

/// What the pre-inliner allows. Sizes are bytes of code, or else lines of a record.
#[derive(Clone, Copy, Debug)]
pub struct Preinlining {
    /// Measure functions by their code. If not, by the lines of their records.
    pub sizes_from_code: bool,
    /// Inline just what the profiled binary had inlined, as far as the caller may grow.
    pub replay: bool,
    /// The size below which a cold callee is inlined.
    pub cold_size: u32,
    /// The hottest callee may be a hundred times this much larger.
    pub hot_size: u32,
    /// How many times as much is allowed where the profiled binary had the callee inlined.
    pub was_inlined_bonus: u32,
    /// How many times a function may grow.
    pub growth: u32,
    /// The size to which it may always grow.
    pub min_grown_size: u32,
    /// The size at which it otherwise stops growing.
    pub max_grown_size: u32,
}

/// The counts that make up this many millionths of all are as hot as can be.
const HOTTEST_CUTOFF: u32 = 100_000;

/// Leaves only base records, and contexts that are marked to be inlined.
pub(crate) fn preinline(
    program: &Program<'_>,
    records: &mut Records,
    mut sizes: Option<Sizes>,
    summary: &Summary,
    cold: u64,
    options: Preinlining,
) {
    let guids = Guids::new(program);
    let ((tree, contexts), order) = rayon::join(
        || {
            let tree = Tree::of(records, &guids);
            let contexts = tree.contexts_by_function(records);
            (tree, contexts)
        },
        || {
            sizes.iter_mut().for_each(|sizes| sizes.rank_callers(&guids));
            call_graph::visiting_order(program, records, cold)
        },
    );
    let mut inliner = Preinliner {
        homes: records.ids().collect(),
        is_claimed: vec![false; records.values.len()],
        hottest: summary.threshold(HOTTEST_CUTOFF),
        records,
        tree,
        sizes,
        guids,
        cold,
        options,
    };
    for function in order {
        contexts[function.index()].iter().for_each(|&context| inliner.join_base(context));
        inliner.claim_callees(function);
    }
}

/// How often `context` was called, by the better of its own word and its caller's.
fn call_count(records: &Records, context: ContextId) -> Option<u64> {
    let Call { caller, site, callee } = records.call(context);
    let (caller, record) = records[caller].as_ref().zip(records[context].as_ref())?;
    Some(record.entries().max(caller.calls_to(site, callee)))
}

struct Preinliner<'a> {
    records: &'a mut Records,
    tree: Tree,
    /// Where the record of each context has moved to, unless it was added to another.
    homes: Vec<ContextId>,
    is_claimed: Vec<bool>,
    sizes: Option<Sizes>,
    guids: Guids,
    cold: u64,
    hottest: u64,
    options: Preinlining,
}

/// A callee. The greatest goes first, and equal ones leave a binary heap as they leave LLVM's.
struct Candidate {
    /// Whether it is free, how often it was called, and its size.
    priority: (bool, u64, Reverse<u64>, Guid),
    context: ContextId,
}

impl Preinliner<'_> {
    /// Adds the record that was first at `context`, with its callees, to its function's base.
    fn join_base(&mut self, mut context: ContextId) {
        while self.homes[context.index()] != context {
            context = self.homes[context.index()];
        }
        let Call { caller, callee: function, .. } = self.records.call(context);
        if self.records[context].is_none()
            || self.is_claimed[context.index()]
            || caller == ContextId::ROOT
        {
            return;
        }
        if let Ok(place) = self.tree.search(caller, context) {
            self.tree.callees[caller.index()].remove(place);
        }
        match *self.tree.bases[function.index()].get_or_insert(context) {
            base if base == context => self.records.move_to(context, Call::outermost(function)),
            base => self.merge(context, base),
        }
    }

    /// Adds `context`, which has left its caller, and all under it to its `twin`.
    fn merge(&mut self, context: ContextId, twin: ContextId) {
        let mut pending: SmallVec<[_; 16]> = smallvec::smallvec![(context, twin)];
        while let Some((context, twin)) = pending.pop() {
            match (self.records[context].take(), &mut self.records[twin]) {
                (Some(record), Some(sum)) => sum.add(&record),
                (Some(record), vacant) => {
                    *vacant = Some(record);
                    self.homes[context.index()] = twin;
                }
                (None, _) => {}
            }
            for callee in std::mem::take(&mut self.tree.callees[context.index()]) {
                match self.tree.search(twin, callee) {
                    Ok(place) => pending.push((callee, self.tree.callees[twin.index()][place])),
                    Err(place) => {
                        self.tree.callees[twin.index()].insert(place, callee);
                        let call = Call { caller: twin, ..self.records.call(callee) };
                        self.records.move_to(callee, call);
                    }
                }
            }
        }
    }

    fn claim_callees(&mut self, function: NameId) {
        let base = self.tree.bases[function.index()];
        let Some(base) = base.filter(|&base| self.records[base].is_some()) else { return };
        let Preinlining { growth, min_grown_size, max_grown_size, .. } = self.options;
        let mut size = self.size_of(base);
        let grown = size.saturating_mul(growth.into());
        let limit = grown.min(max_grown_size.into()).max(min_grown_size.into());
        let mut candidates = BinaryHeap::new();
        self.offer_callees(base, &mut candidates);
        while size < limit
            && let Some(Candidate { priority: (_, calls, Reverse(cost), _), context }) =
                candidates.pop()
        {
            let is_wanted = |record: &Record| self.is_worth_inlining(record, calls, cost);
            if self.records[context].as_ref().is_some_and(is_wanted) {
                self.records[context].get_or_insert_default().attributes |=
                    Attributes::SHOULD_BE_INLINED;
                self.is_claimed[context.index()] = true;
                size += cost;
                self.offer_callees(context, &mut candidates);
            }
        }
    }

    fn offer_callees(&self, caller: ContextId, candidates: &mut BinaryHeap<Candidate>) {
        for &context in &self.tree.callees[caller.index()] {
            if let Some(calls) = call_count(self.records, context) {
                let (size, callee) = (self.size_of(context), self.records.call(context).callee);
                let priority = (size == 0, calls, Reverse(size), self.guids.of(callee));
                candidates.push(Candidate { priority, context });
            }
        }
    }

    fn size_of(&self, context: ContextId) -> u64 {
        let Some(sizes) = &self.sizes else {
            return self.records[context].as_ref().map_or(0, |record| record.lines.len() as u64);
        };
        let leaf = (self.records.call(context).callee, Location::default());
        let callers = self.records.callers(context).map(|frame| (frame.name, frame.location));
        sizes.of([leaf].into_iter().chain(callers))
    }

    /// The more `calls` a callee has, the larger it may be.
    fn is_worth_inlining(&self, callee: &Record, calls: u64, size: u64) -> bool {
        let Preinlining { replay, cold_size, hot_size, was_inlined_bonus, .. } = self.options;
        let was_inlined = callee.attributes.contains(Attributes::WAS_INLINED);
        if replay {
            return was_inlined;
        }
        if calls <= self.cold {
            return size < cold_size.into();
        }
        let hotness = (calls - self.cold) as f64 / self.hottest.saturating_sub(self.cold) as f64;
        let limit = f64::from(hot_size) * hotness.min(1.0) * 100.0 + f64::from(cold_size) + 1.0;
        size < (limit as u64).saturating_mul(if was_inlined { was_inlined_bonus.into() } else { 1 })
    }
}

impl Ord for Candidate {
    fn cmp(&self, other: &Candidate) -> Ordering {
        self.priority.cmp(&other.priority)
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Candidate) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Candidate) -> bool {
        self.priority == other.priority
    }
}

impl Eq for Candidate {}
