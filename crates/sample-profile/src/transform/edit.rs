//! Renaming and dropping.

use profile_core::names::{NameId, NameTable};

use crate::name::{Stored, intern_all};
use crate::{Attributes, Function, Instance, Name, Names, Profile};

impl Profile {
    /// Keeps the `count` top-level records with the largest totals.
    pub fn keep_hottest(&mut self, count: usize) {
        let mut is_hot = vec![false; self.functions.len()];
        self.order_by_total(|_| true)
            .into_iter()
            .take(count)
            .for_each(|index| is_hot[index] = true);
        self.retain_marked(is_hot);
    }

    /// Tells the compiler to inline all that is inlined in the profile, and nothing else.
    pub fn mark_pre_inlined(&mut self) {
        self.kind.pre_inlined = true;
        self.change_each(|function, _, _| {
            function.attributes_mut().for_each(|it| *it |= Attributes::SHOULD_BE_INLINED);
        });
    }

    /// Drops the call targets of every line. The lines keep their counts.
    pub fn drop_call_targets(&mut self) {
        self.change_each(|function, _, _| function.retain_calls(|_| false));
    }

    /// Removes the functions that `is_dropped` picks: their top-level records, the contexts that
    /// lead through them, their inlined copies with all under them, and the calls to them. The
    /// samples of an inlined copy leave the totals above it.
    pub fn drop_functions(&mut self, is_dropped: impl Fn(NameId) -> bool + Sync) {
        self.retain(|function, _| !function.frames().any(|frame| is_dropped(frame.name)));
        self.change_each(|function, draft, adder| {
            if function.nodes().iter().any(|node| is_dropped(node.name)) {
                draft.start_filtered(function, |instance| !is_dropped(instance.node.name));
                draft.finish(function, adder);
            }
            function.retain_calls(|call| !is_dropped(call.name));
        });
    }

    /// Removes the records and inlined copies of the functions that `is_dropped` picks, as
    /// llvm-profgen does: the totals above them, the calls to them and their callees' contexts stay.
    pub fn drop_records(&mut self, is_dropped: impl Fn(NameId) -> bool + Sync) {
        self.retain(|function: &Function, _| !is_dropped(function.name()));
        self.change_each(|function, draft, adder| {
            if function.nodes().iter().any(|node| is_dropped(node.name)) {
                let mut totals = vec![function.total()];
                draft.start_filtered(function, |Instance { node, .. }| {
                    totals.extend((!is_dropped(node.name)).then_some(node.total));
                    !is_dropped(node.name)
                });
                draft.set_totals(&totals);
                draft.finish(function, adder);
            }
        });
    }

    /// Gives new names to those that `new_name` has one for, wherever they occur. Records that
    /// come to have the same key add up.
    pub fn rename<'a>(&mut self, new_name: impl Fn(NameId) -> Option<Name<'a>>) {
        let table = NameTable::default();
        let renamed = |(old, id)| Stored::new(new_name(id).unwrap_or(old), self.names.file(id));
        let interned = intern_all(&table, self.names.iter().zip((0..).map(NameId)).map(renamed));
        let (names, sorted) = Names::sort(table);
        let new_ids: Vec<NameId> = interned.iter().map(|id| sorted[id.index()]).collect();
        self.kind.md5_names |= names.has_guids();
        self.renumber(names, &new_ids);
    }
}
