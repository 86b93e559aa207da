//! The union of any number of lists.

use std::mem;

use profile_core::{Guid, Located};

use crate::names::{Names, Pile};
use crate::{Error, Form, SymbolList, guids, section};

/// Adds up lists, one at a time, keeping a copy of what is new. Memory follows the size of the
/// result, and time the size of the lists, whether they are few and large or many and small.
#[derive(Default)]
pub struct Union {
    drops_names: bool,
    names: Names<'static>,
    /// The names of lists too small to be worth a pass over `names` each.
    waiting: Pile<'static>,
    guids: Vec<Guid>,
    /// How many `guids` there were when duplicates were last dropped.
    distinct_guids: usize,
}

impl Union {
    /// A union that keeps only GUIDs; see [`Union::drop_names`].
    pub fn of_guids() -> Union {
        Union { drops_names: true, ..Union::default() }
    }

    /// From now on keeps only GUIDs, which take far less memory, for a result in [`Form::Md5`].
    pub fn drop_names(&mut self) {
        self.drops_names = true;
        let (names, waiting) = (mem::take(&mut self.names), mem::take(&mut self.waiting));
        self.add_guids(&names.guids());
        self.add_guids(&waiting.guids());
    }

    /// Adds the functions of `list`.
    pub fn add(&mut self, list: &SymbolList<'_>) {
        self.add_guids(&list.guids);
        if self.drops_names {
            self.add_guids(&list.names.guids());
        } else if self.is_worth_a_pass(list.names.len()) {
            self.names.add(&list.names);
        } else {
            self.waiting.append(list.names.copy().into_pile());
            if self.is_worth_a_pass(self.waiting.len()) {
                self.add_waiting();
            }
        }
    }

    /// Adds a profile's symbol list, as [`SymbolList::from_section`] reads it. A list in
    /// [`Form::Md5`] that is not empty makes the result one too: see [`Union::drop_names`].
    pub fn add_section(&mut self, payload: &[u8], form: Form) -> Result<(), Located<Error>> {
        if form == Form::Md5 && !payload.is_empty() {
            self.drop_names();
        }
        if form == Form::Strings && self.drops_names {
            self.add_guids(&Pile::join(section::read_strings(payload)?).guids());
        } else {
            self.add(&SymbolList::from_section(payload, form)?);
        }
        Ok(())
    }

    /// The functions of all lists.
    pub fn finish(mut self) -> SymbolList<'static> {
        self.add_waiting();
        SymbolList::new(self.names, self.guids)
    }

    fn is_worth_a_pass(&self, new_names: usize) -> bool {
        new_names >= self.names.len() / 16
    }

    fn add_waiting(&mut self) {
        self.names.add(&mem::take(&mut self.waiting).sort());
    }

    fn add_guids(&mut self, new: &[Guid]) {
        if self.guids.len() > 2 * self.distinct_guids.max(1 << 18) {
            guids::normalize(&mut self.guids);
            self.distinct_guids = self.guids.len();
        }
        self.guids.extend_from_slice(new);
    }
}
