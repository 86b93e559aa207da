//! Calling contexts as a trie of call sites and callees.

use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Frame, Location};

/// A context: a function under its callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContextId(u32);

impl ContextId {
    /// No function. Its children have no callers.
    pub(crate) const ROOT: ContextId = ContextId(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The last step to a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub(crate) caller: ContextId,
    /// Zero under the root.
    pub(crate) site: Location,
    pub(crate) callee: NameId,
}

impl Call {
    /// The step to the context of `function` that has no callers.
    pub(crate) fn outermost(function: NameId) -> Call {
        Call { caller: ContextId::ROOT, site: Location::default(), callee: function }
    }
}

/// Contexts with a value each.
#[derive(Debug)]
pub(crate) struct Contexts<T> {
    calls: Vec<Call>,
    pub(crate) values: Vec<T>,
}

/// [`Contexts`] that can be looked up and added to. They get their ids after their callers.
#[derive(Debug)]
pub(crate) struct Trie<T> {
    contexts: Contexts<T>,
    ids: FxHashMap<Call, ContextId>,
    /// The last path that was inserted. The next mostly starts the same.
    last: Vec<(Call, ContextId)>,
}

impl<T: Default> Default for Trie<T> {
    fn default() -> Self {
        let calls = vec![Call::outermost(NameId::default())];
        let contexts = Contexts { calls, values: vec![T::default()] };
        Trie { contexts, ids: FxHashMap::default(), last: Vec::new() }
    }
}

impl<T: Default> Trie<T> {
    /// The context that `call` leads to, which is added if it is new.
    #[inline]
    pub(crate) fn step(&mut self, call: Call) -> ContextId {
        let Contexts { calls, values } = &mut self.contexts;
        *self.ids.entry(call).or_insert_with(|| {
            calls.push(call);
            values.push(T::default());
            ContextId(u32::try_from(calls.len() - 1).expect("2^32 contexts do not fit in memory"))
        })
    }

    /// The context of `frames`, which run from the outside in. The last one's location is unused.
    pub(crate) fn insert(&mut self, frames: &[Frame]) -> ContextId {
        let (mut caller, mut site) = (ContextId::ROOT, Location::default());
        for (depth, frame) in frames.iter().enumerate() {
            let call = Call { caller, site, callee: frame.name };
            if self.last.get(depth).is_none_or(|&(known, _)| known != call) {
                self.last.truncate(depth);
                let context = self.step(call);
                self.last.push((call, context));
            }
            (caller, site) = (self.last[depth].1, frame.location);
        }
        caller
    }
}

impl<T> Trie<T> {
    pub(crate) fn find(&self, call: Call) -> Option<ContextId> {
        self.ids.get(&call).copied()
    }

    /// The same contexts with other values.
    pub(crate) fn with_values<U>(self, values: Vec<U>) -> Trie<U> {
        assert_eq!(values.len(), self.calls.len());
        let contexts = Contexts { calls: self.contexts.calls, values };
        Trie { contexts, ids: self.ids, last: self.last }
    }

    /// Frees the index.
    pub(crate) fn finish(self) -> Contexts<T> {
        self.contexts
    }
}

impl<T> Contexts<T> {
    #[inline]
    pub(crate) fn call(&self, context: ContextId) -> Call {
        self.calls[context.index()]
    }

    /// All contexts, the root first.
    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = ContextId> + use<T> {
        (0..self.calls.len() as u32).map(ContextId)
    }

    /// All contexts but the root, for all cores.
    pub(crate) fn par_ids(&self) -> impl IndexedParallelIterator<Item = ContextId> + use<T> {
        (1..self.calls.len() as u32).into_par_iter().map(ContextId)
    }

    /// The calls that lead to `context`, from the inside out.
    pub(crate) fn path(&self, context: ContextId) -> impl Iterator<Item = Call> {
        let call_of = |context| (context != ContextId::ROOT).then(|| self.call(context));
        std::iter::successors(call_of(context), move |call| call_of(call.caller))
    }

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

impl<T> std::ops::Deref for Trie<T> {
    type Target = Contexts<T>;

    fn deref(&self) -> &Contexts<T> {
        &self.contexts
    }
}

impl<T> std::ops::DerefMut for Trie<T> {
    fn deref_mut(&mut self) -> &mut Contexts<T> {
        &mut self.contexts
    }
}

impl<T> std::ops::Index<ContextId> for Contexts<T> {
    type Output = T;

    fn index(&self, context: ContextId) -> &T {
        &self.values[context.index()]
    }
}

impl<T> std::ops::IndexMut<ContextId> for Contexts<T> {
    fn index_mut(&mut self, context: ContextId) -> &mut T {
        &mut self.values[context.index()]
    }
}
