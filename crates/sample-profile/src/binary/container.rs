//! The sections of an extensible binary file.

use std::borrow::Cow;

use profile_core::{Cursor, Located};
use symlist::{Form, Md5Table};

use super::{COMPOSITE_VERSION, EXTENSIBLE, expect_end, read_start, zlib};
use crate::Error;
use crate::error::{Fault, Result};
use crate::read::{SymbolPlace, Unread, trailer};

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionType(pub u64);

#[allow(missing_docs, reason = "`name` lists them")]
impl SectionType {
    pub const SUMMARY: SectionType = SectionType(1);
    pub const NAMES: SectionType = SectionType(2);
    pub const SYMBOL_LIST: SectionType = SectionType(3);
    pub const OFFSETS: SectionType = SectionType(4);
    pub const METADATA: SectionType = SectionType(5);
    pub const CONTEXTS: SectionType = SectionType(6);
    pub const COMPOSITE_OFFSETS: SectionType = SectionType(7);
    pub const RECORDS: SectionType = SectionType(32);
    pub const COMPOSITE_RECORDS: SectionType = SectionType(33);

    /// LLVM's name for it, if it is known.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            SectionType::SUMMARY => "ProfileSummarySection",
            SectionType::NAMES => "NameTableSection",
            SectionType::SYMBOL_LIST => "ProfileSymbolListSection",
            SectionType::OFFSETS => "FuncOffsetTableSection",
            SectionType::METADATA => "FunctionMetadata",
            SectionType::CONTEXTS => "CSNameTableSection",
            SectionType::COMPOSITE_OFFSETS => "CompositeFuncOffsetTableSection",
            SectionType::RECORDS => "LBRProfileSection",
            SectionType::COMPOSITE_RECORDS => "CompositeProfileSection",
            _ => return None,
        })
    }
}

/// The bits of [`Section::flags`]. Those from 32 on depend on the type.
pub(super) mod flag {
    pub(crate) const COMPRESSED: u64 = 1;
    pub(crate) const FLAT: u64 = 1 << 1;

    pub(crate) const PARTIAL: u64 = 1 << 32;
    pub(crate) const CONTEXTS: u64 = 1 << 33;
    pub(crate) const FLOW_SENSITIVE: u64 = 1 << 34;
    pub(crate) const PRE_INLINED: u64 = 1 << 36;
    pub(crate) const VTABLES: u64 = 1 << 37;

    pub(crate) const MD5_NAMES: u64 = 1 << 32;
    pub(crate) const FIXED_WIDTH: u64 = 1 << 33;
    pub(crate) const UNIQUE_SUFFIXES: u64 = 1 << 34;
    pub(crate) const INDEXED_NAMES: u64 = 1 << 35;

    pub(crate) const MD5_SYMBOLS: u64 = 1 << 32;

    pub(crate) const ORDERED: u64 = 1 << 32;
    pub(crate) const INDEXED_OFFSETS: u64 = 1 << 33;

    pub(crate) const CHECKSUMS: u64 = 1 << 32;
    pub(crate) const ATTRIBUTES: u64 = 1 << 33;
}

/// A row of the section table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// What it holds.
    pub section_type: SectionType,
    /// How it is encoded.
    pub flags: u64,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size in the file.
    pub size: u64,
}

impl Section {
    pub(super) fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// The flags as LLVM prints them.
    pub fn flag_names(&self) -> Vec<&'static str> {
        let own: &[_] = match self.section_type {
            SectionType::SUMMARY => &[
                (flag::PARTIAL, "partial"),
                (flag::CONTEXTS, "context"),
                (flag::PRE_INLINED, "preInlined"),
                (flag::FLOW_SENSITIVE, "fs-discriminator"),
            ],
            SectionType::NAMES => &[
                (flag::MD5_NAMES, if self.has(flag::FIXED_WIDTH) { "fixlenmd5" } else { "md5" }),
                (flag::UNIQUE_SUFFIXES, "uniq"),
                (flag::INDEXED_NAMES, "eytzinger"),
            ],
            SectionType::SYMBOL_LIST => &[(flag::MD5_SYMBOLS, "md5")],
            SectionType::OFFSETS | SectionType::COMPOSITE_OFFSETS => {
                &[(flag::ORDERED, "ordered"), (flag::INDEXED_OFFSETS, "eytzinger")]
            }
            SectionType::METADATA => &[(flag::CHECKSUMS, "probe"), (flag::ATTRIBUTES, "attr")],
            _ => &[],
        };
        let all = [(flag::COMPRESSED, "compressed"), (flag::FLAT, "flat")].iter().chain(own);
        all.filter(|&&(flag, _)| self.has(flag)).map(|&(_, name)| name).collect()
    }
}

/// The unpacked bytes of a symbol list, and their form.
type ListPayload<'data> = (Cow<'data, [u8]>, Form);

/// An extensible binary file, of which only the section table was read.
#[derive(Clone, Debug)]
pub struct Container<'data> {
    pub(super) data: &'data [u8],
    pub(super) version: u64,
    pub(super) sections: Vec<Section>,
    pub(super) trailer: Option<Unread>,
}

impl<'data> Container<'data> {
    /// `None` if `data` is in another format.
    pub fn new(data: &'data [u8]) -> std::result::Result<Option<Self>, Located<Error>> {
        Ok(super::is_extensible(data).then(|| Container::open(data)).transpose()?)
    }

    /// The section table, in its own order. Every section lies within the file.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// What follows the last section, unless that is only padding.
    pub fn trailer(&self) -> Option<Unread> {
        self.trailer
    }

    /// The form of the symbol list, if there is one. Writers leave an empty section where there is
    /// none, so an empty list is known only by the flag of [`Form::Md5`].
    pub fn symbol_list_form(&self) -> Option<Form> {
        let lists =
            self.sections.iter().filter(|list| list.section_type == SectionType::SYMBOL_LIST);
        let list = lists.max_by_key(|list| list.size)?;
        if list.has(flag::MD5_SYMBOLS) {
            Some(Form::Md5)
        } else {
            (list.size > 0).then_some(Form::Strings)
        }
    }

    /// The unpacked payload of the symbol list and its form, unless it is absent or empty.
    pub fn symbol_list(&self) -> std::result::Result<Option<ListPayload<'data>>, Located<Error>> {
        Ok(self.symbol_place(usize::MAX)?.map(|(place, form)| match place {
            SymbolPlace::InFile(range) => (Cow::Borrowed(&self.data[range]), form),
            SymbolPlace::Unpacked(bytes) => (Cow::Owned(bytes), form),
        }))
    }

    pub(crate) fn open(data: &'data [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(data);
        let version = read_start(&mut cursor, EXTENSIBLE)?;
        let mut sections: Vec<Section> = Vec::new();
        let mut total_size = 0u64;
        for _ in 0..cursor.u64_le()? {
            let row = cursor.offset();
            let section_type = SectionType(cursor.u64_le()?);
            let (flags, offset, size) = (cursor.u64_le()?, cursor.u64_le()?, cursor.u64_le()?);
            if size > 0 && offset.checked_add(size).is_none_or(|end| end > data.len() as u64) {
                return Err(Fault::at(row, Error::SectionOutside { offset, size }));
            }
            total_size += size;
            if total_size > data.len() as u64 {
                return Err(Fault::at(row, Error::Malformed("sections overlap")));
            }
            let is_composite = matches!(
                section_type,
                SectionType::COMPOSITE_RECORDS | SectionType::COMPOSITE_OFFSETS
            );
            if is_composite && version < COMPOSITE_VERSION {
                return Err(Fault::at(
                    row,
                    Error::Malformed("a composite section needs version 105"),
                ));
            }
            sections.push(Section { section_type, flags, offset, size });
        }
        let filled = sections.iter().filter(|section| section.size > 0);
        let end =
            filled.map(|section| section.offset + section.size).fold(cursor.offset(), u64::max);
        let trailer = trailer(&Cursor::at(&data[end as usize..], end))?;
        Ok(Container { data, version, sections, trailer })
    }

    /// The section of a type that a file has at most once. As for LLVM, an empty one is none.
    pub(super) fn only(&self, section_type: SectionType) -> Result<Option<Section>> {
        let mut found = self.filled().filter(|section| section.section_type == section_type);
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(Fault::at(
                second.offset,
                Error::RepeatedSection(section_type.name().unwrap_or("section")),
            )),
            (first, None) => Ok(first),
        }
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = Section> {
        self.sections.iter().copied().filter(|section| section.size > 0)
    }

    /// The unpacked section of a type that a file has at most once.
    pub(super) fn only_payload(&self, section_type: SectionType) -> Result<Option<Payload<'data>>> {
        self.only(section_type)?.map(|section| self.payload(section)).transpose()
    }

    /// A section's bytes as they lie in the file.
    pub(super) fn stored(&self, section: Section) -> &'data [u8] {
        match section.size {
            0 => &[],
            size => &self.data[section.offset as usize..][..size as usize],
        }
    }

    pub(super) fn payload(&self, section: Section) -> Result<Payload<'data>> {
        let bytes = if section.has(flag::COMPRESSED) {
            Cow::Owned(timing::task("unpack", || {
                zlib::unpack(Cursor::at(self.stored(section), section.offset))
            })?)
        } else {
            Cow::Borrowed(self.stored(section))
        };
        Ok(Payload { section, bytes })
    }

    /// Where the first `limit` entries of the symbol list are, after checking its end.
    pub(crate) fn symbol_place(&self, limit: usize) -> Result<Option<(SymbolPlace, Form)>> {
        if limit == 0 {
            return Ok(None);
        }
        let Some(Payload { section, bytes }) = self.only_payload(SectionType::SYMBOL_LIST)? else {
            return Ok(None);
        };
        let (form, len) = if section.has(flag::MD5_SYMBOLS) {
            Md5Table::new(&bytes).map_err(|error| Fault::at(section.offset, error.error))?;
            (Form::Md5, bytes.len().min(limit.saturating_mul(8)))
        } else if bytes.last().is_some_and(|&last| last != 0) {
            return Err(Fault::at(section.offset, symlist::Error::UnterminatedName));
        } else {
            let last = (limit < bytes.len()).then(|| memchr::memchr_iter(0, &bytes).nth(limit - 1));
            (Form::Strings, last.flatten().map_or(bytes.len(), |end| end + 1))
        };
        let place = match bytes {
            Cow::Borrowed(_) => {
                SymbolPlace::InFile(section.offset as usize..section.offset as usize + len)
            }
            Cow::Owned(mut bytes) => {
                bytes.truncate(len);
                SymbolPlace::Unpacked(bytes)
            }
        };
        Ok(Some((place, form)))
    }
}

/// A section's bytes, unpacked.
pub(super) struct Payload<'data> {
    pub(super) section: Section,
    pub(super) bytes: Cow<'data, [u8]>,
}

impl Payload<'_> {
    /// Has `read` read all of it.
    pub(super) fn read<'a, T>(
        &'a self,
        read: impl FnOnce(&mut Cursor<'a>) -> Result<T>,
    ) -> Result<T> {
        self.read_part(0..self.bytes.len(), |cursor| {
            let value = read(cursor)?;
            expect_end(cursor)?;
            Ok(value)
        })
    }

    /// Has `read` read from a part. Unpacked bytes have no place in the file, so an error in them
    /// is put at the section's start.
    #[inline]
    pub(super) fn read_part<'a, T>(
        &'a self,
        part: std::ops::Range<usize>,
        read: impl FnOnce(&mut Cursor<'a>) -> Result<T>,
    ) -> Result<T> {
        let offset = self.section.offset + part.start as u64;
        read(&mut Cursor::at(&self.bytes[part], offset)).map_err(|fault| match self.bytes {
            Cow::Borrowed(_) => fault,
            Cow::Owned(_) => fault.moved_to(self.section.offset),
        })
    }

    /// How far `cursor`, which is one of its own, has come.
    #[inline]
    pub(super) fn position(&self, cursor: &Cursor<'_>) -> usize {
        (cursor.offset() - self.section.offset) as usize
    }
}
