//! The sections of an extensible binary file.

use std::borrow::Cow;

use profile_core::{Cursor, Located};
use symlist::{Form, Md5Table};

use super::section::{Payload, flag};
use super::{COMPOSITE_VERSION, EXTENSIBLE, Section, SectionType, read_start, zlib};
use crate::Error;
use crate::error::{Fault, Result};
use crate::read::{SymbolPlace, Unread, trailer};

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
            let section = Section { section_type, flags, offset, size };
            if section.is_composite() && version < COMPOSITE_VERSION {
                let error = Error::Malformed("a composite section needs version 105");
                return Err(Fault::at(row, error));
            }
            sections.push(section);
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
