//! A binary file in pieces, ready to be written.

use std::borrow::Cow;
use std::io::{self, Write};

use symlist::{Form, SymbolList};

use super::section::flag;
use super::{Container, EXTENSIBLE, SectionType, push_start, zlib};

/// Bytes in the pieces that they were made in, so that none is copied to join them.
#[derive(Default)]
pub(crate) struct Image<'a>(Vec<Piece<'a>>);

enum Piece<'a> {
    Bytes(Cow<'a, [u8]>),
    Symbols(symlist::Section<'a>),
}

impl FromIterator<Vec<u8>> for Image<'_> {
    fn from_iter<I: IntoIterator<Item = Vec<u8>>>(pieces: I) -> Self {
        Image(pieces.into_iter().map(|bytes| Piece::Bytes(bytes.into())).collect())
    }
}

impl From<Vec<u8>> for Image<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Image::from_iter([bytes])
    }
}

impl Image<'_> {
    pub(crate) fn write(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Bytes(bytes) => out.write_all(bytes),
            Piece::Symbols(section) => section.write(out),
        })
    }

    fn size(&self) -> u64 {
        let size = |piece: &Piece<'_>| match piece {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::Symbols(section) => section.size(),
        };
        self.0.iter().map(size).sum()
    }
}

/// A section that is yet to get its place.
pub(super) struct Part<'a> {
    pub(super) section_type: SectionType,
    pub(super) flags: u64,
    pub(super) payload: Image<'a>,
}

impl<'a> Part<'a> {
    pub(super) fn new(
        section_type: SectionType,
        flags: u64,
        payload: impl Into<Image<'a>>,
    ) -> Self {
        Part { section_type, flags, payload: payload.into() }
    }

    /// The list as strings, unless GUIDs are asked for or are all that is known of some names.
    pub(super) fn symbol_list(list: &'a SymbolList<'_>, as_guids: bool) -> Self {
        let strings = if as_guids { None } else { list.to_section(Form::Strings) };
        let flags = if strings.is_some() { 0 } else { flag::MD5_SYMBOLS };
        let section = strings.or_else(|| list.to_section(Form::Md5));
        Part::new(
            SectionType::SYMBOL_LIST,
            flags,
            Image(section.into_iter().map(Piece::Symbols).collect()),
        )
    }

    pub(super) fn compress(&mut self) {
        self.flags |= flag::COMPRESSED;
        let size = self.payload.size();
        if size == 0 {
            return;
        }
        let mut plain = Vec::with_capacity(size as usize);
        std::mem::take(&mut self.payload).write(&mut plain).expect("writing to memory cannot fail");
        self.payload = Image::from_iter(zlib::pack(&plain));
    }
}

/// The file of `parts`, which come in the order of the file, each with its row in the table.
pub(super) fn assemble(version: u64, parts: Vec<(usize, Part<'_>)>) -> Image<'_> {
    const ROW_LEN: usize = 4 * size_of::<u64>();
    let mut header = Vec::new();
    push_start(&mut header, EXTENSIBLE, version);
    header.extend((parts.len() as u64).to_le_bytes());
    let table = header.len();
    header.resize(table + parts.len() * ROW_LEN, 0);
    let (mut offset, mut pieces) = (header.len() as u64, Vec::new());
    for (row, Part { section_type, flags, payload }) in parts {
        let size = payload.size();
        let fields = [section_type.0, flags, offset, size].map(u64::to_le_bytes);
        header[table + row * ROW_LEN..][..ROW_LEN].copy_from_slice(fields.as_flattened());
        offset += size;
        pieces.extend(payload.0);
    }
    pieces.insert(0, Piece::Bytes(header.into()));
    Image(pieces)
}

impl Container<'_> {
    /// Writes the file with `list` as its symbol list, which is compressed if the old one was. All
    /// other sections are copied as they are. The list is written as GUIDs if `as_guids`, or if
    /// some of its names are unknown.
    pub fn write_with_symbols(
        &self,
        out: &mut (impl Write + Send + ?Sized),
        list: &SymbolList<'_>,
        as_guids: bool,
    ) -> io::Result<()> {
        let mut rows: Vec<_> = self.sections.iter().copied().enumerate().collect();
        // An empty section lies before the one that starts where it does.
        rows.sort_by_key(|&(_, section)| (section.offset, section.size));
        let (mut parts, mut new_list) = (Vec::new(), Some(Part::symbol_list(list, as_guids)));
        for (row, section) in rows {
            let mut part = Part::new(section.section_type, section.flags, Image::default());
            if section.section_type != SectionType::SYMBOL_LIST {
                part.payload.0.push(Piece::Bytes(self.stored(section).into()));
            } else if let Some(new_list) = new_list.take() {
                part = new_list;
                if section.has(flag::COMPRESSED) {
                    part.compress();
                }
            }
            parts.push((row, part));
        }
        parts.extend(new_list.map(|part| (self.sections.len(), part)));
        assemble(self.version, parts).write(out)
    }
}
