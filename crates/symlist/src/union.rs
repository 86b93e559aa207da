//! The union of any number of lists.

use std::io::Read;
use std::mem;

use parking_lot::Mutex;
use profile_core::Located;

use crate::chunk::Chunk;
use crate::distinct::Distinct;
use crate::guids::GuidSet;
use crate::names::Names;
use crate::pile::Pile;
use crate::{Error, Form, ReadError, SymbolList, section, stream};

/// Adds up lists, one at a time, keeping a copy of what is new. Memory follows the size of the
/// result, and time the size of the lists, whether they are few and large or many and small.
#[derive(Default)]
pub struct Union {
    /// The names of the long lists that came in order, which are merged.
    sorted: Names<'static>,
    rest: Rest,
}

/// What needs no order, so that threads can add to it side by side.
#[derive(Default)]
struct Rest {
    drops_names: bool,
    /// They are sorted once, at the end.
    names: Distinct,
    guids: Mutex<GuidSet>,
}

impl Union {
    /// A union that keeps only GUIDs; see [`Union::drop_names`].
    pub fn of_guids() -> Union {
        Union { sorted: Names::default(), rest: Rest { drops_names: true, ..Rest::default() } }
    }

    /// From now on keeps only GUIDs, which take far less memory, for a result in [`Form::Md5`].
    pub fn drop_names(&mut self) {
        self.rest.drops_names = true;
        let (sorted, unsorted) = (mem::take(&mut self.sorted), mem::take(&mut self.rest.names));
        self.rest.add(sorted.as_pile());
        unsorted.into_piles().iter().for_each(|pile| self.rest.add(pile));
    }

    /// Adds the functions of `list`.
    pub fn add(&mut self, list: &SymbolList<'_>) {
        self.rest.guids.get_mut().add(&list.guids);
        if self.rest.takes(&list.names, &self.sorted) {
            self.rest.add(list.names.as_pile());
        } else {
            self.sorted.add(&list.names);
        }
    }

    /// Like [`Union::add`], and often without a copy.
    pub fn absorb(&mut self, list: SymbolList<'static>) {
        self.rest.guids.get_mut().add(&list.guids);
        absorb(&mut self.sorted, &self.rest, list.names);
    }

    /// Adds a profile's symbol list, as [`SymbolList::from_section`] reads it. A list in
    /// [`Form::Md5`] that is not empty makes the result one too: see [`Union::drop_names`].
    pub fn add_section(&mut self, payload: &[u8], form: Form) -> Result<(), Located<Error>> {
        if form == Form::Md5 && !payload.is_empty() {
            self.drop_names();
        }
        if form == Form::Strings && self.rest.drops_names {
            self.rest.add(&Pile::join(section::read_strings(payload)?));
        } else {
            self.add(&SymbolList::from_section(payload, form)?);
        }
        Ok(())
    }

    /// Adds a list that is text, in any order and with any number of duplicates.
    pub fn read_text(&mut self, text: impl Read + Send) -> Result<(), ReadError> {
        let Union { sorted, rest } = self;
        // The latest names that came in order.
        let mut run = Pile::default();
        let mut end = |run: &mut _| absorb(sorted, rest, Names::of_run(mem::take(run)));
        let extend_run = |chunk: &Chunk| {
            let Some(first) = chunk.names().next() else { return };
            if chunk.ascends && !rest.drops_names {
                if run.last().is_some_and(|last| last >= first) {
                    end(&mut run);
                }
                run.may_need_escaping |= chunk.lines.may_need_escaping;
                chunk.names().for_each(|name| run.push_copy(name));
            }
        };
        stream::read_all(text, extend_run, |chunk| rest.add_chunk(chunk))?;
        end(&mut run);
        Ok(())
    }

    /// The functions of all lists.
    pub fn finish(mut self) -> SymbolList<'static> {
        self.sorted.absorb(Names::of(self.rest.names.into_piles()));
        SymbolList::new(self.sorted, self.rest.guids.into_inner().into_sorted())
    }
}

fn absorb(sorted: &mut Names<'static>, rest: &Rest, names: Names<'static>) {
    if rest.takes(&names, sorted) { rest.add(names.as_pile()) } else { sorted.absorb(names) }
}

impl Rest {
    /// Whether `names` are not worth the pass over all `sorted` ones that merging takes.
    fn takes(&self, names: &Names<'_>, sorted: &Names<'_>) -> bool {
        self.drops_names || names.len() <= sorted.len() / 16
    }

    fn add(&self, pile: &Pile<'_>) {
        if self.drops_names {
            let guids = pile.guids();
            return self.guids.lock().add(&guids);
        }
        for spans in pile.spans.chunks(1 << 12) {
            self.names.add(pile.blocks.names(spans), pile.may_need_escaping);
        }
    }

    /// Adds all of `chunk` but the names that join a run.
    fn add_chunk(&self, chunk: &Chunk) {
        self.guids.lock().add(&chunk.guids);
        if self.drops_names {
            let guids = chunk.guids_of_names();
            self.guids.lock().add(&guids);
        } else if !chunk.ascends {
            self.names.add(chunk.names(), chunk.lines.may_need_escaping);
        }
    }
}
