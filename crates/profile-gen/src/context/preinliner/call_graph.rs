//! The order in which the pre-inliner visits functions: callers before their callees.
//!
//! Functions that call each other are ordered along their hottest calls. Ties are broken as in
//! llvm-profgen, since the order decides what is inlined.

use std::cmp::Reverse;
use std::collections::VecDeque;

use profile_core::count::bump;
use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::call_count;
use crate::Program;
use crate::context::Records;
use crate::trie::{Call, ContextId};

/// Cold calls are left out of the graph, so that the order is much the same from run to run.
pub(super) fn visiting_order(program: &Program<'_>, records: &Records, cold: u64) -> Vec<NameId> {
    let mut counts: FxHashMap<(Option<NameId>, NameId), u64> = FxHashMap::default();
    for context in records.ids().skip(1) {
        let Call { caller, callee, .. } = records.call(context);
        let caller = (caller != ContextId::ROOT).then(|| records.call(caller).callee);
        bump(
            counts.entry((caller, callee)).or_default(),
            call_count(records, context).unwrap_or(0),
        );
    }
    let mut functions: Vec<_> = counts.keys().map(|&(_, callee)| callee).collect();
    functions.sort_unstable();
    functions.dedup();
    functions.par_sort_unstable_by_key(|&function| program.names.name(function));
    let places: FxHashMap<NameId, usize> = functions.iter().copied().zip(0..).collect();
    let mut graph = vec![Vec::new(); functions.len()];
    for ((caller, callee), count) in counts {
        if let Some(caller) = caller.filter(|_| count > cold || cold == 0) {
            graph[places[&caller]].push((places[&callee], count));
        }
    }
    graph.iter_mut().for_each(|callees| callees.sort_unstable());
    top_down(&graph).into_iter().map(|place| functions[place]).collect()
}

/// For each function, its callees in ascending order, each with how often it was called.
type CallGraph = [Vec<(usize, u64)>];

/// All functions, from the top down.
fn top_down(graph: &CallGraph) -> Vec<usize> {
    let components = components(graph).into_iter().rev();
    components.flat_map(|members| along_hottest_calls(graph, &members)).collect()
}

/// The strongly connected components, callees first, by Tarjan's algorithm.
fn components(graph: &CallGraph) -> Vec<Vec<usize>> {
    const DONE: usize = usize::MAX;
    // A function's number is its place on the stack.
    let mut numbers: Vec<Option<usize>> = vec![None; graph.len()];
    let (mut stack, mut components) = (Vec::new(), Vec::new());
    for start in 0..graph.len() {
        // Each function on the way has its next call, and the lowest number that it reaches.
        let (mut path, mut entered) = (Vec::new(), numbers[start].is_none().then_some(start));
        loop {
            if let Some(function) = entered.take() {
                numbers[function] = Some(stack.len());
                path.push((function, 0, stack.len()));
                stack.push(function);
            }
            let Some((function, next_call, lowest)) = path.last_mut() else { break };
            if let Some(&(callee, _)) = graph[*function].get(*next_call) {
                *next_call += 1;
                match numbers[callee] {
                    Some(number) => *lowest = number.min(*lowest),
                    None => entered = Some(callee),
                }
                continue;
            }
            let (is_first_member, lowest) = (numbers[*function] == Some(*lowest), *lowest);
            path.pop();
            if is_first_member {
                let members: Vec<_> = stack.drain(lowest..).rev().collect();
                members.iter().for_each(|&member| numbers[member] = Some(DONE));
                components.push(members);
            } else if let Some((_, _, callers_lowest)) = path.last_mut() {
                *callers_lowest = lowest.min(*callers_lowest);
            }
        }
    }
    components
}

/// The members of one component in a topological order of their heaviest spanning tree.
fn along_hottest_calls(graph: &CallGraph, members: &[usize]) -> Vec<usize> {
    if members.len() == 1 {
        return members.to_vec();
    }
    let places: FxHashMap<_, _> = members.iter().copied().zip(0..).collect();
    let mut calls: Vec<(usize, usize, u64)> = Vec::new();
    for (caller, &function) in members.iter().enumerate() {
        let inside = graph[function]
            .iter()
            .filter_map(|(callee, n)| Some((caller, *places.get(callee)?, *n)));
        calls.extend(inside);
    }
    calls.sort_by_key(|&(_, _, count)| Reverse(count));

    let mut groups = Groups((0..members.len()).collect());
    let (mut callees, mut callers_left) = (vec![Vec::new(); members.len()], vec![0; members.len()]);
    for &(caller, callee, _) in calls.iter().filter(|call| groups.join(call.0, call.1)) {
        callees[caller].push(callee);
        callers_left[callee] += 1;
    }
    let mut is_queued = vec![false; members.len()];
    let mut queue: VecDeque<_> = (calls.iter().map(|&(caller, _, _)| caller))
        .filter(|&caller| {
            callers_left[caller] == 0 && !std::mem::replace(&mut is_queued[caller], true)
        })
        .collect();
    let mut order = Vec::with_capacity(members.len());
    while let Some(caller) = queue.pop_front() {
        order.push(members[caller]);
        callees[caller].sort_unstable_by_key(|&callee| members[callee]);
        for &callee in &callees[caller] {
            callers_left[callee] -= 1;
            if callers_left[callee] == 0 {
                queue.push_back(callee);
            }
        }
    }
    order
}

/// Disjoint sets, each item with one that is nearer to its set's leader.
struct Groups(Vec<usize>);

impl Groups {
    /// Returns whether the two were apart.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.leader(a), self.leader(b));
        self.0[a] = b;
        a != b
    }

    fn leader(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_broken_at_its_coldest_call() {
        let graph = |back: u64| {
            [vec![], vec![(2, 50)], vec![(3, 60)], vec![(0, 1), (1, back)], vec![(1, 1)]]
        };
        assert_eq!(top_down(&graph(5)), [4, 1, 2, 3, 0]);
        assert_eq!(top_down(&graph(70)), [4, 2, 3, 1, 0]);
    }
}
