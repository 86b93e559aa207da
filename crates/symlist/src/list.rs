//! The set of functions, and the operations on two sets.

use std::borrow::Cow;
use std::fmt;

use profile_core::Guid;
use profile_core::text::Printable;
use rayon::prelude::*;

use crate::guids::{self, GuidIndex};
use crate::names::{Names, Pile};

/// A set of functions. A name and its GUID are one function, which is kept under its name.
///
/// A list borrows the bytes that it was read from; see [`SymbolList::into_owned`].
#[derive(Clone, Default)]
pub struct SymbolList<'data> {
    pub(crate) names: Names<'data>,
    /// Sorted, distinct, and of none of the names.
    pub(crate) guids: Vec<Guid>,
}

/// One function of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol<'a> {
    /// A linkage name.
    Name(Cow<'a, [u8]>),
    /// A function whose name is not known.
    Guid(Guid),
}

impl<'data> SymbolList<'data> {
    /// A list of copies of `names`, which may come in any order. An empty name is no function.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        SymbolList::from_names_and_guids(names, Vec::new())
    }

    /// A list of `guids`, which may come in any order.
    pub fn from_guids(guids: Vec<Guid>) -> Self {
        SymbolList::new(Names::default(), guids)
    }

    /// A list of copies of `names`, and of those `guids` that belong to none of them.
    pub fn from_names_and_guids(
        names: impl IntoIterator<Item = impl AsRef<[u8]>>,
        guids: Vec<Guid>,
    ) -> Self {
        let mut pile = Pile::default();
        names.into_iter().for_each(|name| pile.push_copy(name.as_ref()));
        SymbolList::new(pile.sort(), guids)
    }

    pub(crate) fn new(names: Names<'data>, mut guids: Vec<Guid>) -> Self {
        guids::normalize(&mut guids);
        let named = Matches::of(&names, &guids).guids;
        retain(&mut guids, &named, false);
        SymbolList { names, guids }
    }

    /// The same list, with a copy of the names that it holds.
    pub fn into_owned(self) -> SymbolList<'static> {
        SymbolList { names: self.names.copy(), guids: self.guids }
    }

    /// The same list, which borrows its names from this one.
    pub fn borrowed(&self) -> SymbolList<'_> {
        SymbolList { names: self.names.borrowed(), guids: self.guids.clone() }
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
    pub fn resolve(&mut self, known: &SymbolList<'_>) {
        if !self.guids.is_empty() {
            let matches = Matches::of(&known.names, &self.guids);
            self.names.absorb(known.names.copy_where(|index| matches.names[index]));
            retain(&mut self.guids, &matches.guids, false);
        }
    }

    /// Adds the functions of `other`. No name is copied; for many lists, [`Union`](crate::Union)
    /// takes less memory.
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
        self.resolve(other);
        self.retain_by_presence(other, true);
    }

    /// Drops the functions that `other` has.
    pub fn subtract(&mut self, other: &SymbolList<'_>) {
        let named = Matches::of(&other.names, &self.guids).guids;
        retain(&mut self.guids, &named, false);
        self.retain_by_presence(other, false);
    }

    /// None of our GUIDs may be that of a name in `other`.
    fn retain_by_presence(&mut self, other: &SymbolList<'_>, keep: bool) {
        let mut present = self.names.found_in(&other.names);
        let by_guid = Matches::of(&self.names, &other.guids).names;
        present.iter_mut().zip(by_guid).for_each(|(present, by_guid)| *present |= by_guid);
        self.names.retain(&present, keep);

        let mut theirs = other.guids.iter().peekable();
        self.guids.retain(|guid| {
            while theirs.next_if(|&other| other < guid).is_some() {}
            (theirs.peek() == Some(&guid)) == keep
        });
    }
}

/// Which of some names and some sorted GUIDs have a partner among the others.
struct Matches {
    names: Vec<bool>,
    guids: Vec<bool>,
}

impl Matches {
    fn of(names: &Names<'_>, guids: &[Guid]) -> Matches {
        let mut matches =
            Matches { names: vec![false; names.len()], guids: vec![false; guids.len()] };
        if names.len() > 0 && !guids.is_empty() {
            let index = GuidIndex::new(guids);
            let places: Vec<_> =
                names.guids().par_iter().map(|&guid| index.position(guid)).collect();
            for (matched, place) in matches.names.iter_mut().zip(places) {
                if let Some(place) = place {
                    (*matched, matches.guids[place]) = (true, true);
                }
            }
        }
        matches
    }
}

fn retain(guids: &mut Vec<Guid>, marks: &[bool], keep: bool) {
    let mut marks = marks.iter();
    guids.retain(|_| marks.next() == Some(&keep));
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
