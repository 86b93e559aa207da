//! The frames that tail calls take off the stack.
//!
//! If a call was never seen to go to the function of the next frame, tail calls lie between them.
//! Where the sampled ones allow just one way there, that is the way that was taken.

use std::collections::hash_map::Entry;
use std::iter::successors;

use parking_lot::RwLock;
use profile_core::names::NameId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Kind;
use crate::functions::Functions;
use crate::{Counters, Program};

pub(super) struct TailCalls<'a> {
    functions: &'a Functions,
    graph: Graph,
    /// The answers of [`Graph::only_way`] so far. Many contexts ask the same.
    known: RwLock<FxHashMap<Step, Vec<u64>>>,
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
        let mut graph = Graph { max_depth, ..Graph::default() };
        for (site, target) in distinct {
            let Some((from, to)) = functions.part_at(site).zip(functions.part_at(target)) else {
                continue;
            };
            let (caller, callee) = (from.function, to.function);
            match program.code.kind_at(site) {
                Some(Kind::Call) => drop(graph.calls.insert(Step { site, callee })),
                Some(Kind::Jump | Kind::IndirectJump) if caller != callee => {
                    graph.tail_callers.entry(callee).or_default().push((caller, site));
                }
                _ => {}
            }
        }
        graph.sites = graph.calls.iter().map(|call| call.site).collect();
        TailCalls { functions, graph, known: RwLock::default() }
    }

    /// `calls`, which lead to the code at `leaf`, with the tail calls that must lie between them.
    pub(super) fn complete(&self, calls: &[u64], leaf: u64) -> Vec<u64> {
        let mut completed = Vec::with_capacity(calls.len());
        for (&site, &next) in calls.iter().zip(calls.iter().skip(1).chain([&leaf])) {
            completed.push(site);
            let seen = self.functions.part_at(next).map(|it| Step { site, callee: it.function });
            let Some(gap) = seen.filter(|&seen| self.graph.may_hide_tail_calls(seen)) else {
                continue;
            };
            let known = self.known.read().get(&gap).cloned();
            completed.extend(known.unwrap_or_else(|| {
                let way = self.graph.only_way(gap).unwrap_or_default();
                self.known.write().insert(gap, way.clone());
                way
            }));
        }
        completed
    }
}

/// From a call or a jump to a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    site: u64,
    callee: NameId,
}

/// The calls and tail calls that were sampled.
#[derive(Default)]
struct Graph {
    calls: FxHashSet<Step>,
    /// The sites of those calls.
    sites: FxHashSet<u64>,
    /// The functions that jump to each function, with the site of the jump.
    tail_callers: FxHashMap<NameId, Vec<(NameId, u64)>>,
    /// The most tail calls in a way.
    max_depth: usize,
}

impl Graph {
    fn may_hide_tail_calls(&self, seen: Step) -> bool {
        !self.calls.contains(&seen)
            && self.sites.contains(&seen.site)
            && self.tail_callers.contains_key(&seen.callee)
    }

    /// The sites of the tail calls between the two ends of `gap`, if there is just one way.
    fn only_way(&self, gap: Step) -> Option<Vec<u64>> {
        let way = self.shortest_way(gap, None)?;
        // A second way leaves out some step of the first. In a dense graph, as of an interpreter, the
        // last step is the quickest to get around.
        let is_unique = way.iter().rev().all(|&step| self.shortest_way(gap, Some(step)).is_none());
        is_unique.then(|| way[1..].iter().map(|step| step.site).collect())
    }

    /// The call and then the tail calls that bridge `gap`. The search runs backwards, since one
    /// call may go to very many functions.
    fn shortest_way(&self, gap: Step, avoided: Option<Step>) -> Option<Vec<Step>> {
        // For each function that was reached, its next step towards the callee.
        let mut onwards = FxHashMap::from_iter([(gap.callee, None)]);
        let mut level = vec![gap.callee];
        for _ in 0..self.max_depth {
            for callee in std::mem::take(&mut level) {
                for &(caller, site) in self.tail_callers.get(&callee).into_iter().flatten() {
                    let (jump, call) = (Step { site, callee }, Step { callee: caller, ..gap });
                    match onwards.entry(caller) {
                        Entry::Vacant(entry) if Some(jump) != avoided => entry.insert(Some(jump)),
                        _ => continue,
                    };
                    if Some(call) != avoided && self.calls.contains(&call) {
                        return Some(successors(Some(call), |it| onwards[&it.callee]).collect());
                    }
                    level.push(caller);
                }
            }
            if level.is_empty() {
                break;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The way from a call of `callees` to function 9. A jump from 1 to 2 is at address 12.
    fn way(callees: &[u32], jumps: &[u32], max_depth: usize) -> Option<Vec<u64>> {
        let call = |callee| Step { site: 0, callee: NameId(callee) };
        let calls = callees.iter().copied().map(call).collect();
        let mut graph = Graph { calls, max_depth, ..Graph::default() };
        for &jump in jumps {
            let callers = graph.tail_callers.entry(NameId(jump % 10)).or_default();
            callers.push((NameId(jump / 10), jump.into()));
        }
        graph.only_way(call(9))
    }

    #[test]
    fn a_way_counts_if_there_is_no_other() {
        assert_eq!(way(&[1, 5], &[12, 29, 39, 56], 9), Some(vec![12, 29]));
        assert_eq!(way(&[1], &[12, 21, 29, 91], 9), Some(vec![12, 29]));
        assert_eq!(way(&[1], &[29], 9), None);
        assert_eq!(way(&[1], &[12, 29, 19], 9), None);
        assert_eq!(way(&[1, 2], &[12, 29], 9), None);
        assert_eq!(way(&[1, 3], &[19, 39], 9), None);
    }

    #[test]
    fn longer_ways_than_the_limit_are_none() {
        assert_eq!(way(&[1], &[12, 29], 1), None);
        assert_eq!(way(&[1], &[12, 29, 19], 1), Some(vec![19]));
    }
}
