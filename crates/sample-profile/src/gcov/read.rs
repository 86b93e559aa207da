//! Reading GCC's files.

use std::num::NonZeroU64;

use profile_core::Cursor;
use profile_core::count::Adder;

use super::{
    CALL_TARGETS, FUNCTIONS_TAG, GcovVersion, MAGIC, MODULES_TAG, NAMES_TAG, NO_FILE, SUMMARY_TAG,
    WORKING_SET_TAG, WORKING_SET_WORDS,
};
use crate::binary::entry;
use crate::builder::Sink;
use crate::error::{Fault, Result};
use crate::name::{Stored, intern_all};
use crate::read::Found;
use crate::{Draft, Error, Location, MAX_DEPTH, Name, NameId, NodeId, Unread};

pub(crate) fn read(data: &[u8], sink: Sink<'_>, keep_origins: bool) -> Result<Found> {
    let mut cursor = Cursor::new(data);
    let version = read_version(&mut cursor)?;
    let is_v3 = version == GcovVersion::V3;
    if is_v3 {
        expect_tag(&mut cursor, SUMMARY_TAG, "the summary is missing")?;
        cursor.bytes(5 * 8)?;
        let entries = cursor.u64_le()?;
        cursor.bytes(entries.saturating_mul(4 + 8 + 8))?;
    }

    expect_tag(&mut cursor, NAMES_TAG, "the table of names is missing")?;
    let _length = cursor.u32_le()?;
    let mut files = Vec::new();
    for _ in 0..if is_v3 { cursor.u32_le()? } else { 0 } {
        files.push(read_string(&mut cursor, version)?);
    }
    let mut table = Vec::new();
    for _ in 0..cursor.u32_le()? {
        let name = Name::parse(read_string(&mut cursor, version)?);
        let offset = cursor.offset();
        let file = match if is_v3 { cursor.u32_le()? } else { NO_FILE } {
            NO_FILE => None,
            index => Some(entry(&files, "source file", index.into(), offset)?),
        };
        table.push(Stored::new(name, file.filter(|_| keep_origins)));
    }
    let names = intern_all(sink.names, table.into_iter());

    expect_tag(&mut cursor, FUNCTIONS_TAG, "the functions are missing")?;
    let (_length, count) = (cursor.u32_le()?, cursor.u32_le()?);
    let (mut records, mut has_origins) = (0..count, !files.is_empty());
    let mut adder = Adder::default();
    sink.add_in_turns(|draft| {
        if records.next().is_none() {
            return Ok(false);
        }
        let head = cursor.u64_le()?;
        let timestamp = NonZeroU64::new(if is_v3 { cursor.u64_le()? } else { 0 });
        has_origins |= timestamp.is_some();
        draft.start(read_name(&mut cursor, &names, Cursor::u32_le)?);
        (draft.head, draft.timestamp) = (head, timestamp.filter(|_| keep_origins));
        read_tree(&mut cursor, &names, draft, &mut adder).map(|()| true)
    })?;
    sink.records.note_saturation(adder.saturated());
    let unread =
        (has_origins && !keep_origins).then_some(Unread::GcovOrigins).into_iter().collect();
    let mut found = Found { has_records: count > 0, unread, ..Found::default() };
    skip_section(&mut cursor, MODULES_TAG, 1);
    skip_section(&mut cursor, WORKING_SET_TAG, WORKING_SET_WORDS);
    found.unread.extend(crate::read::trailer(&cursor)?);
    Ok(found)
}

/// Passes over one of the last sections. They hold no samples, so they may be absent or cut short.
fn skip_section(cursor: &mut Cursor<'_>, tag: u32, words: u32) {
    if cursor.rest().starts_with(&tag.to_le_bytes()) {
        let len = cursor.rest().len().min(4 * (2 + words as usize));
        *cursor = Cursor::at(&cursor.rest()[len..], cursor.offset() + len as u64);
    }
}

fn read_version(cursor: &mut Cursor<'_>) -> Result<GcovVersion> {
    cursor.bytes(MAGIC.len() as u64)?;
    let (offset, number, _stamp) = (cursor.offset(), cursor.u32_le()?, cursor.u32_le()?);
    let known = [GcovVersion::Legacy, GcovVersion::V1, GcovVersion::V2, GcovVersion::V3];
    let version = known.into_iter().find(|&version| version as u32 == number);
    version.ok_or_else(|| Fault::at(offset, Error::UnknownGcovVersion(number)))
}

fn read_tree(
    cursor: &mut Cursor<'_>,
    names: &[NameId],
    draft: &mut Draft,
    adder: &mut Adder,
) -> Result<()> {
    let (mut open, mut node) = (Vec::new(), NodeId::ROOT);
    loop {
        let (lines, mut inlinees) = (cursor.u32_le()?, cursor.u32_le()?);
        for _ in 0..lines {
            let (location, calls, count) =
                (read_position(cursor)?, cursor.u32_le()?, cursor.u64_le()?);
            draft.add_line(node, location, count);
            adder.add(&mut draft.node(node).total, count);
            for _ in 0..calls {
                expect_tag(cursor, CALL_TARGETS, "a histogram is not one of call targets")?;
                let name = read_name(cursor, names, Cursor::u64_le)?;
                draft.add_call(node, location, name, cursor.u64_le()?);
            }
        }
        while inlinees == 0 {
            let total = draft.node(node).total;
            let Some(parent) = open.pop() else { return Ok(()) };
            (node, inlinees) = parent;
            adder.add(&mut draft.node(node).total, total);
        }
        if open.len() == MAX_DEPTH {
            return Err(cursor.error(Error::TooDeep).into());
        }
        open.push((node, inlinees - 1));
        let site = read_position(cursor)?;
        node = draft.add_inlinee(node, site, read_name(cursor, names, Cursor::u32_le)?);
    }
}

fn read_position(cursor: &mut Cursor<'_>) -> Result<Location> {
    let position = cursor.u32_le()?;
    Ok(Location::new(position >> 16, position & 0xffff))
}

fn read_name<'data, N: Into<u64>, E: Into<Fault>>(
    cursor: &mut Cursor<'data>,
    names: &[NameId],
    read_index: impl FnOnce(&mut Cursor<'data>) -> std::result::Result<N, E>,
) -> Result<NameId> {
    let offset = cursor.offset();
    entry(names, "name", read_index(cursor).map_err(Into::into)?.into(), offset)
}

fn read_string<'data>(cursor: &mut Cursor<'data>, version: GcovVersion) -> Result<&'data [u8]> {
    let len = u64::from(cursor.u32_le()?) * if version.pads_strings() { 4 } else { 1 };
    let bytes = cursor.bytes(len)?;
    Ok(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())])
}

fn expect_tag(cursor: &mut Cursor<'_>, tag: u32, otherwise: &'static str) -> Result<()> {
    let offset = cursor.offset();
    if cursor.u32_le()? != tag {
        return Err(Fault::at(offset, Error::Malformed(otherwise)));
    }
    Ok(())
}
