//! Call stacks as a trie of call addresses.

use perf_input::EXTERNAL;
use rustc_hash::FxHashMap;

use crate::code::Code;

/// The calls that lead to a function: a node of [`Stacks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct StackId(u32);

impl StackId {
    pub(super) const EMPTY: StackId = StackId(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Stacks {
    /// The stack without its innermost call, and that call.
    nodes: Vec<(StackId, u64)>,
    ids: FxHashMap<(StackId, u64), StackId>,
    /// The call of each return address seen: [`EXTERNAL`] if it is no code, `None` if no call
    /// precedes it.
    calls: FxHashMap<u64, Option<u64>>,
    /// The last recorded stack, from the outside in. The next mostly starts the same.
    last: Vec<StackId>,
    scratch: Vec<u64>,
}

impl Default for Stacks {
    fn default() -> Stacks {
        let (ids, calls, last, scratch) = Default::default();
        Stacks { nodes: vec![(StackId::EMPTY, 0)], ids, calls, last, scratch }
    }
}

impl Stacks {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = StackId> + use<> {
        (0..self.nodes.len() as u32).map(StackId)
    }

    #[inline]
    pub(super) fn push(&mut self, stack: StackId, call: u64) -> StackId {
        *self.ids.entry((stack, call)).or_insert_with(|| {
            self.nodes.push((stack, call));
            StackId(u32::try_from(self.nodes.len() - 1).expect("2^32 stacks do not fit in memory"))
        })
    }

    /// The rest of `stack`, and its innermost call.
    #[inline]
    pub(super) fn pop(&self, stack: StackId) -> Option<(StackId, u64)> {
        (stack != StackId::EMPTY).then(|| self.nodes[stack.index()])
    }

    /// The call that returns to `address`, as [`Stacks::calls`] has it.
    #[inline]
    pub(super) fn call_of(&mut self, address: u64, code: &Code<'_>) -> Option<u64> {
        *self.calls.entry(address).or_insert_with(|| match code.at(address) {
            Some(_) => code.call_before(address),
            None => Some(EXTERNAL),
        })
    }

    /// The stack for recorded `returns`, the innermost first, and whether a bad one has cut it.
    /// Frames outside the binary collapse to one; those at the outer end go.
    pub(super) fn intern(
        &mut self,
        leaf_is_external: bool,
        returns: &[u64],
        code: &Code<'_>,
    ) -> (StackId, bool) {
        let mut calls = std::mem::take(&mut self.scratch);
        calls.clear();
        let (mut in_external, mut is_cut) = (leaf_is_external, false);
        for &address in returns {
            let Some(call) = self.call_of(address, code) else {
                is_cut = true;
                break;
            };
            if !(std::mem::replace(&mut in_external, call == EXTERNAL) && in_external) {
                calls.push(call);
            }
        }
        calls.pop_if(|call| *call == EXTERNAL);

        let known = self.last.iter().zip(calls.iter().rev());
        let shared =
            known.take_while(|&(stack, &call)| self.nodes[stack.index()].1 == call).count();
        self.last.truncate(shared);
        let mut stack = self.last.last().copied().unwrap_or(StackId::EMPTY);
        for &call in calls.iter().rev().skip(shared) {
            stack = self.push(stack, call);
            self.last.push(stack);
        }
        self.scratch = calls;
        (stack, is_cut)
    }

    /// The calls of `stack` from the outside in, as far as the compiler could see them: those
    /// inside its innermost external frame.
    pub(super) fn context(&self, stack: StackId) -> Vec<u64> {
        let nodes = std::iter::successors(self.pop(stack), |&(outer, _)| self.pop(outer));
        let calls = nodes.map(|(_, call)| call).take_while(|&call| call != EXTERNAL);
        let mut calls: Vec<_> = calls.collect();
        calls.reverse();
        calls
    }
}
