//! The name table, read and written.

use std::ops::Range;

use profile_core::{Cursor, CursorError, Guid};
use rayon::prelude::*;
use symlist::eytzinger;

use super::push_number;
use super::section::flag;
use crate::error::Result;
use crate::{Name, NameId, Profile};

/// A file's name table.
#[derive(Default)]
pub(super) struct NameList<'data> {
    pub(super) names: Vec<Name<'data>>,
    pub(super) top_level: TopLevel,
}

/// In a table in Eytzinger order: where the names of the top-level records are.
#[derive(Default)]
pub(super) struct TopLevel {
    /// Those of the first section of records.
    pub(super) first: Range<u64>,
    /// Those of the flat section, in the split layout.
    pub(super) flat: Range<u64>,
}

impl<'data> NameList<'data> {
    pub(super) fn read(cursor: &mut Cursor<'data>, flags: u64) -> Result<Self> {
        let mut list = NameList::default();
        let mut count = cursor.uleb128()?;
        if flags & flag::INDEXED_NAMES != 0 {
            let (flat, others) = (cursor.uleb128()?, cursor.uleb128()?);
            list.top_level = TopLevel { first: 0..count, flat: count..count.saturating_add(flat) };
            count = list.top_level.flat.end.saturating_add(others);
        }
        if count > cursor.rest().len() as u64 {
            return Err(cursor.error(CursorError::UnexpectedEnd).into());
        }
        list.names.reserve(count.min(1 << 20) as usize);
        for _ in 0..count {
            list.names.push(if flags & flag::FIXED_WIDTH != 0 {
                Name::Guid(Guid(cursor.u64_le()?))
            } else if flags & flag::MD5_NAMES != 0 {
                Name::Guid(Guid(cursor.uleb128()?))
            } else {
                let len = memchr::memchr(0, cursor.rest()).unwrap_or(cursor.rest().len());
                Name::parse(&cursor.bytes(len as u64 + 1)?[..len])
            });
        }
        Ok(list)
    }
}

/// A name table that was made for a profile.
pub(super) struct NameTable {
    pub(super) bytes: Vec<u8>,
    pub(super) flags: u64,
    /// Each used name's place.
    pub(super) indices: Vec<u32>,
}

impl NameTable {
    fn new(profile: &Profile, used: &[bool], flags: u64) -> NameTable {
        let mut names = profile.names().iter().zip(used);
        let is_unique = profile.kind.unique_suffixes
            || names.any(|(name, &used)| used && name.has_unique_suffix());
        let flags = flags | if is_unique { flag::UNIQUE_SUFFIXES } else { 0 };
        NameTable { bytes: Vec::new(), flags, indices: vec![0; used.len()] }
    }

    pub(super) fn plain(profile: &Profile, used: &[bool], md5_names: bool) -> NameTable {
        let flags = if md5_names { flag::MD5_NAMES | flag::FIXED_WIDTH } else { 0 };
        let mut table = NameTable::new(profile, used, flags);
        let guids = if md5_names { profile.names().guids() } else { Vec::new() };
        let names = || profile.names().iter().enumerate().filter(|&(id, _)| used[id]);
        let len = |(_, name): (_, Name<'_>)| {
            name.text().filter(|_| !md5_names).map_or(8, |text| text.len() + 1)
        };
        table.bytes.reserve_exact(names().map(len).sum::<usize>() + 10);
        push_number(&mut table.bytes, names().count() as u64);
        for (index, (id, name)) in (0..).zip(names()) {
            table.indices[id] = index;
            if md5_names {
                table.bytes.extend(guids[id].0.to_le_bytes());
            } else {
                name.push_to(&mut table.bytes);
                table.bytes.push(0);
            }
        }
        table
    }

    /// Three arrays in Eytzinger order: the top-level names of each group, and all other names.
    pub(super) fn indexed(profile: &Profile, used: &[bool], groups: &[Vec<usize>]) -> NameTable {
        const OTHERS: usize = 2;
        let flags = flag::MD5_NAMES | flag::FIXED_WIDTH | flag::INDEXED_NAMES;
        let mut table = NameTable::new(profile, used, flags);
        let mut array_of = vec![OTHERS; used.len()];
        for (number, group) in groups.iter().enumerate() {
            for &index in group {
                array_of[profile.functions()[index].name().index()] = number;
            }
        }
        let mut arrays: [Vec<(Guid, NameId)>; 3] = Default::default();
        for (guid, id) in profile.names().guids().into_iter().zip((0..).map(NameId)) {
            if used[id.index()] {
                arrays[array_of[id.index()]].push((guid, id));
            }
        }
        for array in &mut arrays {
            array.par_sort_unstable();
            push_number(&mut table.bytes, array.len() as u64);
        }
        let arranged = arrays.iter().flat_map(|array| eytzinger::arrange(array));
        for (index, (guid, id)) in (0..).zip(arranged) {
            table.indices[id.index()] = index;
            table.bytes.extend(guid.0.to_le_bytes());
        }
        table
    }
}
