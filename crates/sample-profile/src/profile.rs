//! A whole profile.

use std::cmp::Reverse;

use profile_core::count::Adder;
use profile_core::names::NameId;
use rayon::prelude::*;
use symlist::SymbolList;

use crate::function::{compare_contexts, settle_versions};
use crate::{Draft, Frame, Function, Names};

/// What holds for a profile as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    /// Locations are pseudo probes, not source lines.
    pub probe_based: bool,
    /// Records are keyed by their callers too.
    pub context_sensitive: bool,
    /// The pre-inliner has marked what the compiler should inline.
    pub pre_inlined: bool,
    /// Discriminators are flow-sensitive.
    pub flow_sensitive: bool,
    /// A function without samples is not known to be cold.
    pub partial: bool,
    /// Names are written as GUIDs.
    pub md5_names: bool,
    /// Names keep their `.__uniq.` suffix, which GUIDs do not show.
    pub unique_suffixes: bool,
    /// Vtable counts are written, even if there is none.
    pub vtables: bool,
}

/// What could not be kept while a profile was built or changed. A tool warns of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// Some count stopped at 2^64-1.
    pub saturated: bool,
    /// The functions of which a lighter version was dropped, each once and in order.
    pub conflicts: Vec<NameId>,
}

/// A sample profile. [`Builder`](crate::Builder) and [`merge`](crate::merge) make one.
#[derive(Clone, Default)]
pub struct Profile {
    /// What sort of profile it is.
    pub kind: Kind,
    /// The functions that the profiled binary had.
    pub symbols: SymbolList<'static>,
    /// Whether [`Profile::summary`] counts each context as a record of its own.
    pub summary_by_context: bool,
    pub(crate) names: Names,
    /// By key, each key once.
    pub(crate) functions: Vec<Function>,
    pub(crate) losses: Losses,
}

impl Profile {
    /// The names that its ids stand for.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The top-level records, in the order of their names or contexts.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The top-level records as they are written: the largest total first.
    pub fn by_total(&self) -> Vec<&Function> {
        self.by_total_if(|_| true)
    }

    /// Like [`Profile::by_total`], for those that `is_wanted` picks.
    pub fn by_total_if(&self, is_wanted: impl Fn(&Function) -> bool + Sync) -> Vec<&Function> {
        self.order_by_total(is_wanted).into_iter().map(|index| &self.functions[index]).collect()
    }

    /// What could not be kept so far.
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// Notes that counts had saturated before they came into the profile.
    pub fn mark_saturated(&mut self) {
        self.losses.saturated = true;
    }

    /// Keeps the top-level records that `keep` accepts.
    pub fn retain(&mut self, keep: impl Fn(&Function, &Names) -> bool + Sync) {
        self.retain_marked(self.functions.par_iter().map(|f| keep(f, &self.names)).collect());
    }

    /// `marks` has one entry for each record.
    pub(crate) fn retain_marked(&mut self, marks: Vec<bool>) {
        let mut marks = marks.into_iter();
        self.functions.retain(|_| marks.next() == Some(true));
    }

    /// The places of [`Profile::by_total_if`].
    pub(crate) fn order_by_total(
        &self,
        is_wanted: impl Fn(&Function) -> bool + Sync,
    ) -> Vec<usize> {
        let wanted = self.functions.par_iter().enumerate().filter(|(_, it)| is_wanted(it));
        let mut order: Vec<_> = wanted.map(|(index, it)| (Reverse(it.total()), index)).collect();
        order.par_sort_unstable();
        order.into_iter().map(|(_, index)| index).collect()
    }

    /// The place of the record of `name` under `callers`.
    pub(crate) fn position(&self, callers: &[Frame], name: NameId) -> Option<usize> {
        let compare = |f: &Function| compare_contexts((f.callers(), f.name()), (callers, name));
        self.functions.binary_search_by(compare).ok()
    }

    /// Whether each name is used by a record.
    pub(crate) fn used_names(&self) -> Vec<bool> {
        let mut used = vec![false; self.names.len()];
        self.functions.iter().for_each(|f| f.for_each_name(|name| used[name.index()] = true));
        used
    }

    /// Has `change` work on every record, on all cores. It must leave keys alone, or else
    /// [`Profile::settle`] must follow.
    pub(crate) fn change_each(
        &mut self,
        change: impl Fn(&mut Function, &mut Draft, &mut Adder) + Sync,
    ) {
        let saturated = |draft: &mut Draft, function: &mut Function| {
            let mut adder = Adder::default();
            change(function, draft, &mut adder);
            adder.saturated()
        };
        let changed = self.functions.par_iter_mut().map_init(Draft::default, saturated);
        self.losses.saturated |= changed.reduce(|| false, |a, b| a || b);
    }

    /// Takes new names, where the old id `n` becomes `new_ids[n]`. Several may become one.
    pub(crate) fn renumber(&mut self, names: Names, new_ids: &[NameId]) {
        self.names = names;
        self.losses.conflicts.iter_mut().for_each(|name| *name = new_ids[name.index()]);
        // One binary input gets its ids in sorted order.
        if !new_ids.iter().copied().eq((0..new_ids.len() as u32).map(NameId)) {
            self.change_each(|function, draft, adder| function.rename(new_ids, draft, adder));
        }
        self.settle();
    }

    /// Puts the names in the order of an MD5 profile's.
    pub(crate) fn order_by_guid(&mut self) {
        if !self.names.has_guids() {
            let (names, new_ids) = std::mem::take(&mut self.names).into_order(true);
            self.renumber(names, &new_ids);
        }
    }

    /// Sorts the records, and makes one of those that have the same key.
    pub(crate) fn settle(&mut self) {
        self.functions = settle(std::mem::take(&mut self.functions), &mut self.losses);
    }
}

/// Has `build` make a record of each item, on all cores. `S` is its scratch space.
pub(crate) fn build_each<T: Sync, S: Default>(
    items: &[T],
    losses: &mut Losses,
    build: impl Fn(&T, &mut S, &mut Adder) -> Function + Sync,
) -> Vec<Function> {
    let build = |scratch: &mut S, item| {
        let mut adder = Adder::default();
        (build(item, scratch, &mut adder), adder.saturated())
    };
    let (functions, saturated): (_, Vec<bool>) =
        items.par_iter().map_init(S::default, build).unzip();
    losses.saturated |= saturated.contains(&true);
    functions
}

/// `functions` by key, with one record for each.
pub(crate) fn settle(mut functions: Vec<Function>, losses: &mut Losses) -> Vec<Function> {
    functions.par_sort_unstable_by(Function::compare_keys);
    let is_same_key =
        |a: &Function, b: &Function| a.name() == b.name() && a.callers() == b.callers();
    let settle_key = |(mut conflicts, mut adder): (Vec<NameId>, Adder), versions: &mut _| {
        settle_versions(versions, &mut conflicts, &mut adder);
        (conflicts, adder)
    };
    let found: Vec<_> =
        functions.par_chunk_by_mut(is_same_key).fold(Default::default, settle_key).collect();
    for (conflicts, adder) in found {
        losses.conflicts.extend(conflicts);
        losses.saturated |= adder.saturated();
    }
    losses.conflicts.sort_unstable();
    losses.conflicts.dedup();
    functions.retain(|function| !function.nodes().is_empty());
    functions
}
