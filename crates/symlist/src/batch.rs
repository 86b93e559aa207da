//! The union of lists that are in memory together.

use profile_core::{Guid, Located};

use crate::names::{Names, Pile};
use crate::{Error, SymbolList, text};

/// Adds up a few lists without copying a name. Those that are in order are merged, and all others
/// are sorted at once, which is quicker than sorting each and merging.
#[derive(Default)]
pub struct Batch<'data> {
    sorted: Names<'data>,
    unsorted: Vec<Pile<'data>>,
    guids: Vec<Guid>,
}

impl<'data> Batch<'data> {
    /// Adds the functions of `list`.
    pub fn add(&mut self, list: SymbolList<'data>) {
        self.sorted.absorb(list.names);
        self.add_guids(list.guids);
    }

    /// Adds a list as [`SymbolList::from_text`] reads it.
    pub fn add_text(&mut self, text: &'data [u8]) -> Result<(), Located<Error>> {
        let (names, guids) = text::read(text)?;
        match Names::of_ascending(names) {
            Ok(names) => self.sorted.absorb(names),
            Err(names) => self.unsorted.extend(names),
        }
        self.add_guids(guids);
        Ok(())
    }

    /// The functions of all lists.
    pub fn finish(mut self) -> SymbolList<'data> {
        self.sorted.absorb(Names::of(self.unsorted));
        SymbolList::new(self.sorted, self.guids)
    }

    fn add_guids(&mut self, guids: Vec<Guid>) {
        if self.guids.is_empty() { self.guids = guids } else { self.guids.extend(guids) }
    }
}
