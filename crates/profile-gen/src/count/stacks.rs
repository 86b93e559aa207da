//! The call stacks that one thread has seen.

use perf_input::EXTERNAL;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::trie::{CallAt, ContextId, Trie};

/// Stacks of call addresses, in which [`EXTERNAL`] stands for any number of frames elsewhere.
#[derive(Default)]
pub(super) struct Stacks {
    trie: Trie<(), CallAt>,
    /// The call of each return address seen: [`EXTERNAL`] if it is no code, `None` if no call
    /// precedes it.
    calls: FxHashMap<u64, Option<u64>>,
    scratch: Vec<u64>,
}

impl Stacks {
    pub(super) fn ids(&self) -> impl Iterator<Item = ContextId> + use<> {
        self.trie.ids()
    }

    #[inline]
    pub(super) fn push(&mut self, stack: ContextId, call: u64) -> ContextId {
        self.trie.step(CallAt { caller: stack, address: call })
    }

    #[inline]
    pub(super) fn innermost(&self, stack: ContextId) -> Option<CallAt> {
        self.trie.path(stack).next()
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
    ) -> (ContextId, bool) {
        let mut calls = std::mem::take(&mut self.scratch);
        calls.clear();
        let (mut in_external, mut is_cut) = (leaf_is_external, false);
        for &address in returns {
            let Some(call) = self.call_of(address, code) else {
                is_cut = true;
                break;
            };
            if call != EXTERNAL || !in_external {
                calls.push(call);
            }
            in_external = call == EXTERNAL;
        }
        calls.pop_if(|call| *call == EXTERNAL);
        calls.reverse();
        let stack = self.trie.insert(&calls);
        self.scratch = calls;
        (stack, is_cut)
    }

    /// The calls of `stack` from the outside in, as far as the compiler could see them: those
    /// inside its innermost external frame.
    pub(super) fn context(&self, stack: ContextId) -> Vec<u64> {
        let mut calls = self.trie.addresses(stack);
        calls.drain(..calls.iter().rposition(|&call| call == EXTERNAL).map_or(0, |last| last + 1));
        calls
    }
}
