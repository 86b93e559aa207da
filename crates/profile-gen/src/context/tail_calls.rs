//! The frames that tail calls take off the stack.
//!
//! If a call was never seen to go to the function of the next frame, tail calls lie between them.
//! Where the sampled ones allow just one way there, that is the way that was taken.

use std::collections::hash_map::Entry;

use profile_core::names::NameId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Kind;
use crate::functions::Functions;
use crate::{Counters, Program};

/// A tail call that was sampled.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    site: u64,
    callee: NameId,
}

pub(super) struct TailCalls<'a> {
    functions: &'a Functions,
    /// The functions that each call went to.
    callees: FxHashMap<u64, Vec<NameId>>,
    /// The tail calls of each function.
    steps: FxHashMap<NameId, Vec<Step>>,
    tail_called: FxHashSet<NameId>,
    max_depth: usize,
}

/// How many ways there are.
enum Ways {
    None,
    /// The sites of its tail calls.
    One(Vec<u64>),
    Many,
}

impl<'a> TailCalls<'a> {
    pub(super) fn new(
        program: &Program<'_>,
        functions: &'a Functions,
        counters: &Counters,
        max_depth: usize,
    ) -> TailCalls<'a> {
        let branches = counters.all_counts().flat_map(|counts| &counts.branches);
        let distinct: FxHashSet<_> = branches.map(|&(branch, _)| branch).collect();
        let (callees, steps, tail_called) = Default::default();
        let mut graph = TailCalls { functions, callees, steps, tail_called, max_depth };
        for (site, target) in distinct {
            let Some((from, to)) = functions.part_at(site).zip(functions.part_at(target)) else {
                continue;
            };
            let (caller, callee) = (from.function, to.function);
            match program.code.at(site).map(|instruction| instruction.kind) {
                Some(Kind::Call) => push_new(graph.callees.entry(site).or_default(), callee),
                Some(Kind::Jump | Kind::IndirectJump) if caller != callee => {
                    push_new(graph.steps.entry(caller).or_default(), Step { site, callee });
                    graph.tail_called.insert(callee);
                }
                _ => {}
            }
        }
        graph
    }

    /// `calls`, which lead to the code at `leaf`, with the tail calls that must lie between them.
    pub(super) fn complete(&self, calls: &[u64], leaf: u64) -> Vec<u64> {
        let mut completed = Vec::with_capacity(calls.len());
        for (&call, &next) in calls.iter().zip(calls.iter().skip(1).chain([&leaf])) {
            completed.push(call);
            completed.extend(self.between(call, next).into_iter().flatten());
        }
        completed
    }

    fn between(&self, call: u64, next: u64) -> Option<Vec<u64>> {
        let (callees, goal) = (self.callees.get(&call)?, self.functions.part_at(next)?.function);
        if callees.contains(&goal) || !self.tail_called.contains(&goal) {
            return None;
        }
        let ways = callees.iter().map(|&callee| self.ways(callee, goal));
        let mut possible = ways.filter(|ways| !matches!(ways, Ways::None));
        match (possible.next(), possible.next()) {
            (Some(Ways::One(sites)), None) => Some(sites),
            _ => None,
        }
    }

    /// A second way leaves out some step of the first.
    fn ways(&self, start: NameId, goal: NameId) -> Ways {
        let Some(way) = self.shortest_way(start, goal, None) else { return Ways::None };
        if way.iter().any(|&step| self.shortest_way(start, goal, Some(step)).is_some()) {
            return Ways::Many;
        }
        Ways::One(way.iter().map(|step| step.site).collect())
    }

    fn shortest_way(
        &self,
        start: NameId,
        goal: NameId,
        avoided: Option<Step>,
    ) -> Option<Vec<Step>> {
        let mut reached_from = FxHashMap::from_iter([(start, None)]);
        let (mut level, mut depth) = (vec![start], 0);
        while !reached_from.contains_key(&goal) {
            if level.is_empty() || depth == self.max_depth {
                return None;
            }
            for caller in std::mem::take(&mut level) {
                for &step in self.steps.get(&caller).into_iter().flatten() {
                    if Some(step) != avoided
                        && let Entry::Vacant(entry) = reached_from.entry(step.callee)
                    {
                        entry.insert(Some((caller, step)));
                        level.push(step.callee);
                    }
                }
            }
            depth += 1;
        }
        let back = std::iter::successors(reached_from[&goal], |(caller, _)| reached_from[caller]);
        let mut way: Vec<_> = back.map(|(_, step)| step).collect();
        way.reverse();
        Some(way)
    }
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
