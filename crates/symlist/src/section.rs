//! The payload of a sample profile's symbol list section.

use std::io::{self, Write};
use std::ops::Range;

use profile_core::stream::MAX_LINE_LEN;
use profile_core::{Guid, Located, write_in_order};
use rayon::prelude::*;

use crate::names::Names;
use crate::pile::{Pile, cut_into_blocks};
use crate::{Error, SymbolList, eytzinger};

/// How a section holds its list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Names in bytewise order, each ended by a NUL. Every compiler reads this form.
    #[default]
    Strings,
    /// Little-endian GUIDs in [`eytzinger`] order. LLVM 23 and older cannot read this form.
    Md5,
}

impl<'data> SymbolList<'data> {
    /// Reads a section's payload, which need not be in order. Offsets count from its start.
    pub fn from_section(payload: &'data [u8], form: Form) -> Result<Self, Located<Error>> {
        Ok(match form {
            Form::Strings => {
                SymbolList { names: Names::of(read_strings(payload)?), guids: Vec::new() }
            }
            Form::Md5 => SymbolList::new(Names::default(), Md5Table::new(payload)?.in_order()),
        })
    }

    /// The list as a section's payload. [`Form::Strings`] cannot hold the functions that are
    /// [`unnamed`](SymbolList::unnamed): `None` if there are any.
    pub fn to_section(&self, form: Form) -> Option<Section<'_>> {
        match form {
            Form::Strings => self.guids.is_empty().then_some(Section(Payload::Strings(self))),
            Form::Md5 => Some(Section(Payload::Md5(eytzinger::arrange(&self.to_guids())))),
        }
    }

    /// Writes the names at `indices`, each followed by `end`.
    pub(crate) fn write_names(
        &self,
        out: &mut (impl Write + Send + ?Sized),
        indices: Range<usize>,
        end: u8,
    ) -> io::Result<()> {
        write_in_order(out, self.names.pieces(indices), |piece, buffer| {
            for name in self.names.range(piece) {
                buffer.extend_from_slice(name);
                buffer.push(end);
            }
        })
    }
}

/// A payload that is ready to be written, without a second copy of the names in memory.
pub struct Section<'list>(Payload<'list>);

enum Payload<'list> {
    Strings(&'list SymbolList<'list>),
    Md5(Vec<Guid>),
}

impl Section<'_> {
    /// How many bytes [`Section::write`] gives.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Payload::Strings(list) => list.names().map(|name| name.len() as u64 + 1).sum(),
            Payload::Md5(table) => size_of_val(&table[..]) as u64,
        }
    }

    /// Writes the payload.
    pub fn write(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        match &self.0 {
            Payload::Strings(list) => list.write_names(out, 0..list.names.len(), 0),
            Payload::Md5(table) => write_in_order(out, table.chunks(1 << 15), |guids, buffer| {
                buffer.extend(guids.iter().flat_map(|guid| guid.0.to_le_bytes()));
            }),
        }
    }
}

pub(crate) fn read_strings(payload: &[u8]) -> Result<Vec<Pile<'_>>, Located<Error>> {
    if payload.last().is_some_and(|&last| last != 0) {
        let start = memchr::memrchr(0, payload).map_or(0, |end| end + 1);
        return Err(Located::at_offset(start as u64, Error::UnterminatedName));
    }
    let piles = cut_into_blocks(payload, 0).into_par_iter().map(|block| {
        let (mut pile, mut start) = (Pile::over(block), 0);
        for end in memchr::memchr_iter(0, block) {
            if end - start > MAX_LINE_LEN {
                let offset = block[start..].as_ptr().addr() - payload.as_ptr().addr();
                return Err(Located::at_offset(offset as u64, Error::LongName));
            }
            pile.push_part(&block[start..end]);
            start = end + 1;
        }
        Ok(pile)
    });
    // In order, so that the error is the first.
    let piles: Vec<_> = piles.collect();
    piles.into_iter().collect()
}

/// A payload in [`Form::Md5`], searched where it lies.
#[derive(Clone, Copy, Debug)]
pub struct Md5Table<'data>(&'data [[u8; 8]]);

impl<'data> Md5Table<'data> {
    /// Takes no time. As in a compiler, the order is trusted.
    pub fn new(payload: &'data [u8]) -> Result<Self, Located<Error>> {
        match payload.as_chunks() {
            (slots, []) => Ok(Md5Table(slots)),
            (slots, _) => Err(Located::at_offset(
                size_of_val(slots) as u64,
                Error::PartialGuid(payload.len()),
            )),
        }
    }

    /// Whether a compiler would find `guid` in the table.
    #[inline]
    pub fn contains(&self, guid: Guid) -> bool {
        eytzinger::search_by(self.0, |&slot| u64::from_le_bytes(slot).cmp(&guid.0)).is_some()
    }

    fn in_order(&self) -> Vec<Guid> {
        let len = self.0.len();
        let guid = |rank| Guid(u64::from_le_bytes(self.0[eytzinger::slot(rank, len)]));
        (0..len).into_par_iter().with_min_len(1 << 14).map(guid).collect()
    }
}
