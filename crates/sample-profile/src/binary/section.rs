//! One section of an extensible binary file: its row in the table, and its bytes.

use std::borrow::Cow;

use profile_core::Cursor;

use super::expect_end;
use crate::error::Result;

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

    pub(super) fn is_composite(&self) -> bool {
        matches!(self.section_type, SectionType::COMPOSITE_RECORDS | SectionType::COMPOSITE_OFFSETS)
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
