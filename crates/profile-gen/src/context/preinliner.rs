//! Guesses what the compiler will inline, and keeps only those contexts.
//!
//! A compiler that works on one module at a time cannot merge the contexts that it does not inline
//! into their functions' own records, so that is done here. Functions are visited from the top
//! down. All contexts of a function that no caller has claimed join its base record, each with its
//! callees. It then claims its callees, the most worthwhile first, until it has grown too large.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use profile_core::Guid;
use profile_core::names::NameId;
use rustc_hash::FxHashMap;
use sample_profile::{Attributes, Location, Summary};

use super::sizes::Sizes;
use super::{Record, Records, call_graph};
use crate::Program;
use crate::stats::bump;
use crate::trie::{Call, ContextId};

/// The most bytes that the hottest callee may have.
const HOT_SIZE_LIMIT: f64 = 150_000.0;
/// How many times as much is allowed where the profiled binary had the callee inlined.
const WAS_INLINED_BONUS: u64 = 100;
/// The counts that make up this many millionths of all are as hot as can be.
const HOTTEST_CUTOFF: u32 = 100_000;
/// A function may grow this many times, within these bounds in bytes.
const GROWTH: u64 = 12;
const GROWN_SIZE: (u64, u64) = (100, 50_000);

/// The GUID of each of a program's names.
pub(super) struct Guids(Vec<Guid>);

impl Guids {
    /// The order in which LLVM keeps the callees of a context. It breaks ties.
    pub(super) fn rank(&self, call: Call) -> u64 {
        let site = u64::from(call.site.discriminator) << 32 | u64::from(call.site.line);
        self.0[call.callee.index()].0.wrapping_add(site.wrapping_mul(33))
    }
}

/// Leaves only base records, and contexts that are marked to be inlined.
pub(crate) fn preinline(
    program: &Program<'_>,
    records: &mut Records,
    mut sizes: Sizes,
    summary: &Summary,
    cold: u64,
) {
    let names: Vec<_> = program.names.ids().collect();
    let guids = Guids(Guid::of_all(&names, |&name| program.names.name(name)));
    sizes.rank_callers(&guids);
    let mut callees = vec![Vec::new(); records.values.len()];
    for context in records.ids().skip(1) {
        callees[records.call(context).caller.index()].push(context);
    }
    let mut inliner = Preinliner {
        homes: records.ids().collect(),
        is_claimed: vec![false; callees.len()],
        cold,
        hottest: summary.threshold(HOTTEST_CUTOFF),
        records,
        callees,
        sizes,
        guids,
    };
    let mut contexts = inliner.contexts_by_function();
    for function in inliner.top_down(program) {
        let unclaimed = contexts.remove(&function).unwrap_or_default();
        unclaimed.into_iter().for_each(|context| inliner.join_base(context));
        inliner.claim_callees(function);
    }
}

struct Preinliner<'a> {
    records: &'a mut Records,
    /// May still list contexts that have moved away.
    callees: Vec<Vec<ContextId>>,
    /// Where the record of each context has moved to, unless it was added to another.
    homes: Vec<ContextId>,
    is_claimed: Vec<bool>,
    sizes: Sizes,
    guids: Guids,
    cold: u64,
    hottest: u64,
}

/// A callee. The greatest goes first; the context takes no part in the order.
struct Candidate {
    /// Whether it is free, how often it was called, and its size.
    priority: (bool, u64, Reverse<u64>, Guid),
    context: ContextId,
}

impl Preinliner<'_> {
    fn callees_of(&mut self, context: ContextId) -> Vec<ContextId> {
        let (records, callees) = (&*self.records, &mut self.callees[context.index()]);
        callees.retain(|&callee| {
            let call = records.call(callee);
            call.caller == context && records.find(call) == Some(callee)
        });
        callees.sort_unstable_by_key(|&callee| self.guids.rank(records.call(callee)));
        callees.dedup();
        callees.clone()
    }

    /// The contexts that have records, the shortest first.
    fn contexts_by_function(&mut self) -> FxHashMap<NameId, Vec<ContextId>> {
        let mut contexts: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut queue = VecDeque::from([ContextId::ROOT]);
        while let Some(context) = queue.pop_front() {
            if self.records[context].is_some() {
                contexts.entry(self.records.call(context).callee).or_default().push(context);
            }
            queue.extend(self.callees_of(context));
        }
        contexts
    }

    /// How often `context` was called, by the better of its own word and its caller's.
    fn call_count(&self, context: ContextId) -> Option<u64> {
        let Call { caller, site, callee } = self.records.call(context);
        let (caller, record) = self.records[caller].as_ref().zip(self.records[context].as_ref())?;
        Some(record.entries().max(caller.calls_to(site, callee)))
    }

    /// Cold calls are left out of the graph, so that the order is much the same from run to run.
    fn top_down(&self, program: &Program<'_>) -> Vec<NameId> {
        let contexts = || self.records.ids().skip(1);
        let mut functions: Vec<_> =
            contexts().map(|context| self.records.call(context).callee).collect();
        functions.sort_unstable();
        functions.dedup();
        functions.sort_unstable_by_key(|&function| program.names.name(function));
        let places: FxHashMap<NameId, usize> = functions.iter().copied().zip(0..).collect();
        let mut counts: FxHashMap<(usize, usize), u64> = FxHashMap::default();
        for context in contexts() {
            let Call { caller, callee, .. } = self.records.call(context);
            if caller != ContextId::ROOT {
                let edge = (places[&self.records.call(caller).callee], places[&callee]);
                bump(counts.entry(edge).or_default(), self.call_count(context).unwrap_or(0));
            }
        }
        let mut graph = vec![Vec::new(); functions.len()];
        for ((caller, callee), count) in
            counts.into_iter().filter(|it| it.1 > self.cold || self.cold == 0)
        {
            graph[caller].push((callee, count));
        }
        graph.iter_mut().for_each(|callees| callees.sort_unstable());
        call_graph::top_down(&graph).into_iter().map(|place| functions[place]).collect()
    }

    /// Adds the record that was first at `context`, with its callees, to its function's base.
    fn join_base(&mut self, mut context: ContextId) {
        while self.homes[context.index()] != context {
            context = self.homes[context.index()];
        }
        let call = self.records.call(context);
        if self.records[context].is_none()
            || self.is_claimed[context.index()]
            || call.caller == ContextId::ROOT
        {
            return;
        }
        self.records.detach(context);
        let mut moves = vec![(context, Call::outermost(call.callee))];
        while let Some((context, call)) = moves.pop() {
            let Some(twin) = self.records.find(call) else {
                self.records.attach(context, call);
                self.callees[call.caller.index()].push(context);
                continue;
            };
            match (self.records[context].take(), &mut self.records[twin]) {
                (Some(record), Some(sum)) => sum.add(&record),
                (Some(record), vacant) => {
                    *vacant = Some(record);
                    self.homes[context.index()] = twin;
                }
                (None, _) => {}
            }
            for callee in self.callees_of(context) {
                self.records.detach(callee);
                moves.push((callee, Call { caller: twin, ..self.records.call(callee) }));
            }
        }
    }

    fn claim_callees(&mut self, function: NameId) {
        let base = self.records.find(Call::outermost(function));
        let Some(base) = base.filter(|&base| self.records[base].is_some()) else { return };
        let mut size = self.size_of(base);
        let limit = (size * GROWTH).clamp(GROWN_SIZE.0, GROWN_SIZE.1);
        let mut candidates = BinaryHeap::new();
        self.offer_callees(base, &mut candidates);
        while size < limit
            && let Some(Candidate { priority: (_, count, Reverse(cost), _), context }) =
                candidates.pop()
        {
            let allowed =
                self.records[context].as_ref().map(|record| self.size_limit(record, count));
            if let Some(record) = self.records[context].as_mut().filter(|_| Some(cost) <= allowed) {
                record.attributes |= Attributes::SHOULD_BE_INLINED;
                self.is_claimed[context.index()] = true;
                size += cost;
                self.offer_callees(context, &mut candidates);
            }
        }
    }

    fn offer_callees(&mut self, caller: ContextId, candidates: &mut BinaryHeap<Candidate>) {
        for context in self.callees_of(caller) {
            if let Some(count) = self.call_count(context) {
                let (size, callee) = (self.size_of(context), self.records.call(context).callee);
                let priority = (size == 0, count, Reverse(size), self.guids.0[callee.index()]);
                candidates.push(Candidate { priority, context });
            }
        }
    }

    fn size_of(&self, context: ContextId) -> u64 {
        let leaf = (self.records.call(context).callee, Location::default());
        let callers = self.records.callers(context).map(|frame| (frame.name, frame.location));
        self.sizes.of([leaf].into_iter().chain(callers))
    }

    /// The most bytes that a callee may have which was called `count` times.
    fn size_limit(&self, callee: &Record, count: u64) -> u64 {
        if count <= self.cold {
            return 0;
        }
        let hotness = (count - self.cold) as f64 / self.hottest.saturating_sub(self.cold) as f64;
        let bonus =
            if callee.attributes.contains(Attributes::WAS_INLINED) { WAS_INLINED_BONUS } else { 1 };
        (HOT_SIZE_LIMIT * hotness.min(1.0) + 1.0) as u64 * bonus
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
