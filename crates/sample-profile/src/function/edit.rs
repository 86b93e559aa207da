//! Changes to a function in place.

use profile_core::count::Adder;
use profile_core::names::NameId;

use super::{Attributes, Counted, Draft, Function, Target};

impl Function {
    pub(crate) fn set_head(&mut self, head: u64) {
        self.head = head;
    }

    /// Keeps the call targets that `keep` accepts. Their lines stay.
    pub(crate) fn retain_calls(&mut self, keep: impl Fn(&Target) -> bool) {
        let (mut next, mut kept) = (0, 0);
        for index in 0..self.nodes.len() {
            let end =
                self.nodes.get(index + 1).map_or(self.targets.len(), |n| n.first_target as usize);
            self.nodes[index].first_target = kept as u32;
            for from in std::mem::replace(&mut next, end)..end {
                let target = self.targets[from];
                self.targets[kept] = target;
                kept += usize::from(target.is_vtable || keep(&target));
            }
        }
        self.targets.truncate(kept);
    }

    /// The attributes of the function, and then of each inlinee.
    pub(crate) fn attributes_mut(&mut self) -> impl Iterator<Item = &mut Attributes> {
        self.nodes.iter_mut().map(|node| &mut node.attributes)
    }

    /// Keeps only the innermost `count` callers. The attributes go, since they spoke of one context
    /// and this is now to stand for many.
    pub(crate) fn keep_callers(&mut self, count: usize) {
        self.nodes[0].attributes = Attributes::default();
        self.callers.drain(..self.callers.len().saturating_sub(count));
    }

    /// Replaces the id `n` by `new_ids[n]`. What comes to have the same key adds up.
    pub(crate) fn rename(&mut self, new_ids: &[NameId], draft: &mut Draft, adder: &mut Adder) {
        let rename = |name: &mut NameId| *name = new_ids[name.index()];
        self.callers.iter_mut().for_each(|frame| rename(&mut frame.name));
        self.nodes.iter_mut().for_each(|node| rename(&mut node.name));
        self.targets.iter_mut().for_each(|target| rename(&mut target.name));
        if !self.is_in_order() {
            draft.start_copy(self);
            draft.finish(self, adder);
        }
    }

    fn is_in_order(&self) -> bool {
        self.neighbours().all(|(a, b)| self.nodes[a].key() < self.nodes[b].key())
            && self.instances().all(|it| it.targets.is_sorted_by(|a, b| a.key() < b.key()))
    }
}
