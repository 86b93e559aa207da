//! The set of functions, and the operations on two sets.

use std::fmt;

use profile_core::Guid;
use profile_core::text::Printable;
use rayon::prelude::*;

use crate::guids::{self, GuidIndex};
use crate::names::Names;
use crate::pile::Pile;

/// A set of functions. A name and its GUID are one function, which is kept under its name.
///
/// A list borrows the bytes that it was read from; see [`SymbolList::into_owned`].
#[derive(Clone, Default)]
pub struct SymbolList<'data> {
    pub(crate) names: Names<'data>,
    /// Sorted, distinct, and of none of the names.
    pub(crate) guids: Vec<Guid>,
}

impl<'data> SymbolList<'data> {
    /// A list of copies of `names`, which may come in any order. An empty name is no function.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        SymbolList::from_names_and_guids(names, Vec::new())
    }

    /// A list of copies of `names`, and of those `guids` that belong to none of them.
    pub fn from_names_and_guids(
        names: impl IntoIterator<Item = impl AsRef<[u8]>>,
        guids: Vec<Guid>,
    ) -> Self {
        let mut pile = Pile { may_need_escaping: true, ..Pile::default() };
        names.into_iter().for_each(|name| pile.push_copy(name.as_ref()));
        SymbolList::new(Names::of(vec![pile]), guids)
    }

    pub(crate) fn new(names: Names<'data>, mut guids: Vec<Guid>) -> Self {
        guids::normalize(&mut guids);
        drop_named(&mut guids, &names);
        SymbolList { names, guids }
    }

    /// The same list, with a copy of the names that it holds.
    pub fn into_owned(self) -> SymbolList<'static> {
        SymbolList { names: self.names.copy_where(|_| true), guids: self.guids }
    }

    /// How many functions there are.
    pub fn len(&self) -> usize {
        self.names.len() + self.guids.len()
    }

    /// Whether there is no function.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The known names, in bytewise order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.names.iter()
    }

    /// The functions without a known name, in ascending order.
    pub fn unnamed(&self) -> &[Guid] {
        &self.guids
    }

    /// The GUIDs of all functions, named or not, in ascending order.
    pub fn to_guids(&self) -> Vec<Guid> {
        let mut all = self.names.guids();
        all.extend_from_slice(&self.guids);
        guids::normalize(&mut all);
        all
    }

    /// Gives their names to the GUIDs whose names are in `known`.
    pub fn resolve(&mut self, mut known: SymbolList<'data>) {
        known.names.retain(&drop_named(&mut self.guids, &known.names), true);
        self.names.absorb(known.names);
    }

    /// Adds the functions of `other`. For many lists, [`Union`](crate::Union) is quicker.
    pub fn unite(&mut self, other: SymbolList<'data>) {
        if other.is_empty() {
            return;
        }
        self.names.absorb(other.names);
        self.guids.extend_from_slice(&other.guids);
        let SymbolList { names, guids } = std::mem::take(self);
        *self = SymbolList::new(names, guids);
    }

    /// Keeps the functions that `other` has too, named if either list names them.
    pub fn intersect(&mut self, other: &SymbolList<'_>) {
        let is_ours = drop_named(&mut self.guids, &other.names);
        self.names.absorb(other.names.copy_where(|index| is_ours[index]));
        self.retain_by_presence(other, true);
    }

    /// Drops the functions that `other` has.
    pub fn subtract(&mut self, other: &SymbolList<'_>) {
        drop_named(&mut self.guids, &other.names);
        self.retain_by_presence(other, false);
    }

    /// None of our GUIDs may be that of a name in `other`.
    fn retain_by_presence(&mut self, other: &SymbolList<'_>, keep: bool) {
        let mut present = self.names.found_in(&other.names);
        matches(&self.names, &other.guids).for_each(|(name, _)| present[name] = true);
        self.names.retain(&present, keep);

        let mut theirs = other.guids.iter().peekable();
        self.guids.retain(|guid| {
            while theirs.next_if(|&other| other < guid).is_some() {}
            (theirs.peek() == Some(&guid)) == keep
        });
    }
}

/// The index of each name that has one of the sorted `guids`, and the index of that.
fn matches(names: &Names<'_>, guids: &[Guid]) -> impl Iterator<Item = (usize, usize)> + use<> {
    let mut places = Vec::new();
    if names.len() > 0 && !guids.is_empty() {
        let index = GuidIndex::new(guids);
        places = names.guids().par_iter().map(|&guid| index.position(guid)).collect();
    }
    places.into_iter().enumerate().filter_map(|(name, guid)| Some((name, guid?)))
}

/// Drops those of the sorted `guids` that belong to `names`, and says for each name if it had one.
fn drop_named(guids: &mut Vec<Guid>, names: &Names<'_>) -> Vec<bool> {
    let (mut had_guid, mut is_named) = (vec![false; names.len()], vec![false; guids.len()]);
    for (name, guid) in matches(names, guids) {
        (had_guid[name], is_named[guid]) = (true, true);
    }
    let mut is_named = is_named.into_iter();
    guids.retain(|_| is_named.next() == Some(false));
    had_guid
}

impl PartialEq<SymbolList<'_>> for SymbolList<'_> {
    fn eq(&self, other: &SymbolList<'_>) -> bool {
        self.guids == other.guids && self.names().eq(other.names())
    }
}

impl Eq for SymbolList<'_> {}

impl fmt::Debug for SymbolList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.names().map(|name| Printable(name).to_string());
        f.debug_set().entries(names).entries(self.guids.iter().map(Guid::to_string)).finish()
    }
}
