//! Calling contexts as a trie of call sites and callees.

use profile_core::names::NameId;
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

/// Contexts with a value each. They get their ids after their callers.
#[derive(Debug)]
pub(crate) struct Trie<T> {
    calls: Vec<Call>,
    pub(crate) values: Vec<T>,
    ids: FxHashMap<Call, ContextId>,
    /// The last path that was inserted. The next mostly starts the same.
    last: Vec<ContextId>,
}

impl<T: Default> Default for Trie<T> {
    fn default() -> Self {
        let calls = vec![Call::outermost(NameId::default())];
        Trie { calls, values: vec![T::default()], ids: FxHashMap::default(), last: Vec::new() }
    }
}

impl<T: Default> Trie<T> {
    /// The context that `call` leads to, which is added if it is new.
    #[inline]
    pub(crate) fn step(&mut self, call: Call) -> ContextId {
        *self.ids.entry(call).or_insert_with(|| {
            self.calls.push(call);
            self.values.push(T::default());
            ContextId(
                u32::try_from(self.calls.len() - 1).expect("2^32 contexts do not fit in memory"),
            )
        })
    }

    /// The context of `frames`, which run from the outside in. The last one's location is unused.
    pub(crate) fn insert(&mut self, frames: &[Frame]) -> ContextId {
        let (mut caller, mut site) = (ContextId::ROOT, Location::default());
        for (depth, frame) in frames.iter().enumerate() {
            let call = Call { caller, site, callee: frame.name };
            if self.last.get(depth).is_none_or(|known| self.calls[known.index()] != call) {
                self.last.truncate(depth);
                let context = self.step(call);
                self.last.push(context);
            }
            (caller, site) = (self.last[depth], frame.location);
        }
        caller
    }
}

impl<T> Trie<T> {
    pub(crate) fn find(&self, call: Call) -> Option<ContextId> {
        self.ids.get(&call).copied()
    }

    #[inline]
    pub(crate) fn call(&self, context: ContextId) -> Call {
        self.calls[context.index()]
    }

    /// All contexts, the root first.
    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = ContextId> + use<T> {
        (0..self.calls.len() as u32).map(ContextId)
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

    /// Takes `context` from its caller.
    pub(crate) fn detach(&mut self, context: ContextId) {
        self.ids.remove(&self.call(context));
    }

    /// Puts a detached `context`, with all under it, where `call` leads. Then ids no longer follow
    /// their callers'.
    pub(crate) fn attach(&mut self, context: ContextId, call: Call) {
        self.calls[context.index()] = call;
        self.ids.insert(call, context);
    }

    /// The same contexts with other values.
    pub(crate) fn with_values<U>(self, values: Vec<U>) -> Trie<U> {
        assert_eq!(values.len(), self.calls.len());
        Trie { calls: self.calls, values, ids: self.ids, last: self.last }
    }
}

impl<T> std::ops::Index<ContextId> for Trie<T> {
    type Output = T;

    fn index(&self, context: ContextId) -> &T {
        &self.values[context.index()]
    }
}

impl<T> std::ops::IndexMut<ContextId> for Trie<T> {
    fn index_mut(&mut self, context: ContextId) -> &mut T {
        &mut self.values[context.index()]
    }
}
