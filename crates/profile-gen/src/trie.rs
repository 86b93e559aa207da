//! Calling contexts as a trie, of call sites and callees or of the addresses of calls.

use std::hash::Hash;

use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Frame, Location};

/// A context: a function under its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ContextId(u32);

impl ContextId {
    /// No function. Its children have no callers.
    pub(crate) const ROOT: ContextId = ContextId(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The last step to a context.
pub(crate) trait Step: Copy + Default + Eq + Hash {
    /// The context that it is taken from.
    fn caller(self) -> ContextId;

    /// The same step, taken from `caller`.
    fn under(self, caller: ContextId) -> Self;
}

/// A step to a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub(crate) caller: ContextId,
    /// Zero under the root.
    pub(crate) site: Location,
    pub(crate) callee: NameId,
}

impl Call {
    /// The step to the context of `function` that has no callers.
    pub(crate) fn outermost(function: NameId) -> Call {
        Call { callee: function, ..Call::default() }
    }
}

impl Step for Call {
    fn caller(self) -> ContextId {
        self.caller
    }

    fn under(self, caller: ContextId) -> Call {
        Call { caller, ..self }
    }
}

/// A step through the call instruction at an address, to whichever function that went to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CallAt {
    pub(crate) caller: ContextId,
    pub(crate) address: u64,
}

impl Step for CallAt {
    fn caller(self) -> ContextId {
        self.caller
    }

    fn under(self, caller: ContextId) -> CallAt {
        CallAt { caller, ..self }
    }
}

/// Contexts with a value each.
#[derive(Debug)]
pub(crate) struct Contexts<T, S = Call> {
    calls: Vec<S>,
    pub(crate) values: Vec<T>,
}

/// [`Contexts`] that can be looked up and added to. They get their ids after their callers.
#[derive(Debug)]
pub(crate) struct Trie<T, S = Call> {
    contexts: Contexts<T, S>,
    ids: FxHashMap<S, ContextId>,
    /// The last path that was inserted. The next mostly starts the same.
    last: Vec<(S, ContextId)>,
}

impl<T: Default, S: Step> Default for Trie<T, S> {
    fn default() -> Self {
        let contexts = Contexts { calls: vec![S::default()], values: vec![T::default()] };
        Trie { contexts, ids: FxHashMap::default(), last: Vec::new() }
    }
}

impl<T: Default, S: Step> Trie<T, S> {
    /// The context that `call` leads to, which is added if it is new.
    #[inline]
    pub(crate) fn step(&mut self, call: S) -> ContextId {
        let Contexts { calls, values } = &mut self.contexts;
        *self.ids.entry(call).or_insert_with(|| {
            calls.push(call);
            values.push(T::default());
            ContextId(u32::try_from(calls.len() - 1).expect("2^32 contexts do not fit in memory"))
        })
    }

    /// The context that `steps` lead to from the root. Their callers are filled in here.
    #[inline]
    fn walk(&mut self, steps: impl Iterator<Item = S>) -> ContextId {
        let mut context = ContextId::ROOT;
        for (depth, step) in steps.enumerate() {
            let call = step.under(context);
            if self.last.get(depth).is_none_or(|&(known, _)| known != call) {
                self.last.truncate(depth);
                let next = self.step(call);
                self.last.push((call, next));
            }
            context = self.last[depth].1;
        }
        context
    }

    /// Takes over the contexts of `other`, and has `add` put each of their values in.
    pub(crate) fn absorb(&mut self, other: Trie<T, S>, add: impl Fn(&mut T, T)) {
        let Contexts { calls, values } = other.finish();
        let mut ids = vec![ContextId::ROOT];
        for call in calls.into_iter().skip(1) {
            ids.push(self.step(call.under(ids[call.caller().index()])));
        }
        ids.into_iter().zip(values).for_each(|(id, value)| add(&mut self[id], value));
    }

    pub(crate) fn find(&self, call: S) -> Option<ContextId> {
        self.ids.get(&call).copied()
    }

    /// The same contexts with other values.
    pub(crate) fn with_values<U>(self, values: Vec<U>) -> Trie<U, S> {
        assert_eq!(values.len(), self.calls.len());
        let contexts = Contexts { calls: self.contexts.calls, values };
        Trie { contexts, ids: self.ids, last: self.last }
    }

    /// Frees the index.
    pub(crate) fn finish(self) -> Contexts<T, S> {
        self.contexts
    }
}

impl<T: Default> Trie<T> {
    /// The context of `frames`, which run from the outside in. The last one's location is unused.
    pub(crate) fn insert(&mut self, frames: &[Frame]) -> ContextId {
        let mut site = Location::default();
        self.walk(frames.iter().map(|frame| Call {
            site: std::mem::replace(&mut site, frame.location),
            ..Call::outermost(frame.name)
        }))
    }
}

impl<T: Default> Trie<T, CallAt> {
    /// The context of the calls at `addresses`, which run from the outside in.
    pub(crate) fn insert(&mut self, addresses: &[u64]) -> ContextId {
        self.walk(addresses.iter().map(|&address| CallAt { caller: ContextId::ROOT, address }))
    }
}

impl<T, S: Step> Contexts<T, S> {
    #[inline]
    pub(crate) fn call(&self, context: ContextId) -> S {
        self.calls[context.index()]
    }

    /// All contexts, the root first.
    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = ContextId> + use<T, S> {
        (0..self.calls.len() as u32).map(ContextId)
    }

    /// All contexts but the root, for all cores.
    pub(crate) fn par_ids(&self) -> impl IndexedParallelIterator<Item = ContextId> + use<T, S> {
        (1..self.calls.len() as u32).into_par_iter().map(ContextId)
    }

    /// The calls that lead to `context`, from the inside out.
    pub(crate) fn path(&self, context: ContextId) -> impl Iterator<Item = S> {
        let call_of = |context| (context != ContextId::ROOT).then(|| self.call(context));
        std::iter::successors(call_of(context), move |call| call_of(call.caller()))
    }
}

impl<T> Contexts<T> {
    /// The frames of the callers of `context`, from the inside out.
    pub(crate) fn callers(&self, context: ContextId) -> impl Iterator<Item = Frame> {
        let calls = self.path(context).take_while(|call| call.caller != ContextId::ROOT);
        calls.map(|call| Frame { name: self.call(call.caller).callee, location: call.site })
    }

    /// Puts `context`, with all under it, where `call` leads.
    pub(crate) fn move_to(&mut self, context: ContextId, call: Call) {
        self.calls[context.index()] = call;
    }
}

impl<T> Contexts<T, CallAt> {
    /// The addresses of the calls that lead to `context`, from the outside in.
    pub(crate) fn addresses(&self, context: ContextId) -> Vec<u64> {
        let mut addresses: Vec<_> = self.path(context).map(|call| call.address).collect();
        addresses.reverse();
        addresses
    }
}

impl<T, S> std::ops::Deref for Trie<T, S> {
    type Target = Contexts<T, S>;

    fn deref(&self) -> &Contexts<T, S> {
        &self.contexts
    }
}

impl<T, S> std::ops::DerefMut for Trie<T, S> {
    fn deref_mut(&mut self) -> &mut Contexts<T, S> {
        &mut self.contexts
    }
}

impl<T, S> std::ops::Index<ContextId> for Contexts<T, S> {
    type Output = T;

    fn index(&self, context: ContextId) -> &T {
        &self.values[context.index()]
    }
}

impl<T, S> std::ops::IndexMut<ContextId> for Contexts<T, S> {
    fn index_mut(&mut self, context: ContextId) -> &mut T {
        &mut self.values[context.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_contexts_of_two_tries_add_up() {
        let trie = |stacks: &[&[u64]]| {
            let mut trie = Trie::<u64, CallAt>::default();
            for stack in stacks {
                let context = trie.insert(stack);
                trie[context] += 1;
            }
            trie
        };
        let mut sum = trie(&[&[4, 5], &[4, 6], &[]]);
        sum.absorb(trie(&[&[5], &[4, 6], &[4, 6, 4]]), |sum, count| *sum += count);
        let found: Vec<_> =
            sum.ids().map(|id| format!("{:?}{}", sum.addresses(id), sum[id])).collect();
        assert_eq!(found, ["[]1", "[4]0", "[4, 5]1", "[4, 6]2", "[5]1", "[4, 6, 4]1"]);
    }
}
