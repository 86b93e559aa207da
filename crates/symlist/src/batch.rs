//! Text that is read where it lies.

use std::borrow::Cow;

use profile_core::{Guid, Located};
use rayon::prelude::*;

use crate::names::Names;
use crate::pile::{Pile, cut_into_blocks};
use crate::text::Lines;
use crate::{Error, Symbol, SymbolList};

/// Adds up a few texts without copying a name. That is quicker than a [`Union`](crate::Union), but
/// every line takes memory, duplicates too.
#[derive(Default)]
pub struct Batch<'data> {
    /// The texts that are in order are merged, and all others are sorted at once.
    sorted: Names<'data>,
    unsorted: Vec<Pile<'data>>,
    guids: Vec<Guid>,
}

impl<'data> Batch<'data> {
    /// Adds a list, in any order.
    pub fn add_text(&mut self, text: &'data [u8]) -> Result<(), Located<Error>> {
        let blocks: Vec<_> = cut_into_blocks(text, b'\n').into_par_iter().map(read_block).collect();
        let (mut piles, mut lines_before) = (Vec::new(), 0);
        for (names, guids, lines) in blocks {
            lines_before = lines.check(lines_before)?;
            piles.push(names);
            self.guids.extend(guids);
        }
        match Names::of_ascending(piles) {
            Ok(names) => self.sorted.absorb(names),
            Err(piles) => self.unsorted.extend(piles),
        }
        Ok(())
    }

    /// The functions of all lists.
    pub fn finish(mut self) -> SymbolList<'data> {
        self.sorted.absorb(Names::of(self.unsorted));
        SymbolList::new(self.sorted, self.guids)
    }
}

fn read_block(text: &[u8]) -> (Pile<'_>, Vec<Guid>, Lines) {
    let (mut names, mut guids) = (Pile::over(text), Vec::new());
    let lines = Lines::parse(text, |symbol| match symbol {
        Symbol::Name(Cow::Borrowed(name)) => names.push_part(name),
        Symbol::Name(Cow::Owned(name)) => names.push_copy(&name),
        Symbol::Guid(guid) => guids.push(guid),
    });
    names.may_need_escaping = lines.may_need_escaping;
    (names, guids, lines)
}
