//! Laying out whole files, byte for byte as LLVM does.

use rayon::prelude::*;

use super::encode::{Encoder, encode_all};
use super::image::{Part, assemble};
use super::names::NameTable;
use super::section::flag;
use super::tables::push_summary;
use super::{COMPOSITE_VERSION, FIRST_VERSION, Image, RAW, SectionType, push_number, push_start};
use crate::{Function, Profile, WriteError, WriteOptions};

pub(crate) fn encode_raw(
    profile: &Profile,
    functions: &[&Function],
    used: &[bool],
) -> Image<'static> {
    let mut start = Vec::new();
    push_start(&mut start, RAW, FIRST_VERSION);
    push_summary(&mut start, &profile.summary());
    let table = NameTable::plain(profile, used, false);
    let encoder = Encoder { indices: &table.indices, ..Encoder::default() };
    let push = |function: &&Function, out: &mut _, scratch: &mut _| {
        encoder.push_record(out, table.indices[function.name().index()].into(), function, scratch);
    };
    let (records, _) = encode_all(functions, |function| function.size(), push);
    [start, table.bytes].into_iter().chain(records).collect()
}

/// `order` is that of the records, as places in the profile.
pub(crate) fn encode<'profile>(
    profile: &'profile Profile,
    order: &[usize],
    used: &[bool],
    options: &WriteOptions,
) -> Result<Image<'profile>, WriteError> {
    let (kind, functions) = (profile.kind, profile.functions());
    let md5_names = options.md5_names || kind.md5_names;
    let version = check(profile, md5_names, options)?;
    let groups: Vec<Vec<usize>> = if options.split_layout {
        let (nested, flat) = order.iter().partition(|&&index| functions[index].has_inlinees());
        vec![nested, flat]
    } else {
        vec![order.to_vec()]
    };
    let (summary, mut table) = rayon::join(
        || timing::task("summary", || profile.summary()),
        || match options.indexed_tables {
            true => NameTable::indexed(profile, used, &groups),
            false => NameTable::plain(profile, used, md5_names),
        },
    );
    let encoder = Encoder {
        indices: &table.indices,
        is_composite: options.composite,
        has_vtables: options.vtables
            || kind.vtables
            || functions.par_iter().any(Function::has_vtables),
        has_checksums: kind.probe_based,
        has_attributes: kind.context_sensitive
            || kind.pre_inlined
            || functions.par_iter().any(Function::has_attributes),
        has_contexts: kind.context_sensitive,
    };
    let sections = Sections { functions, encoder, options };

    let summary_flags = flags([
        (flag::PARTIAL, kind.partial || options.partial),
        (flag::CONTEXTS, kind.context_sensitive),
        (flag::FLOW_SENSITIVE, kind.flow_sensitive),
        (flag::PRE_INLINED, kind.pre_inlined),
        (flag::VTABLES, encoder.has_vtables),
    ]);
    let mut summary_bytes = Vec::new();
    push_summary(&mut summary_bytes, &summary);
    let mut parts = vec![
        Part::new(SectionType::SUMMARY, summary_flags, summary_bytes),
        Part::new(SectionType::NAMES, table.flags, std::mem::take(&mut table.bytes)),
    ];
    // LLVM's split layout has no table of contexts, so with contexts it cannot be read.
    if kind.context_sensitive || !options.split_layout {
        parts.push(sections.contexts());
    }
    let first_group = parts.len();
    for (number, group) in groups.iter().enumerate() {
        parts.extend(sections.records(group, number > 0)?);
    }
    parts.extend([Part::symbol_list(&profile.symbols, options.md5_symbols), sections.metadata()]);
    if options.compress {
        timing::task("compress", || parts.par_iter_mut().with_max_len(1).for_each(Part::compress));
    }

    // So far that is the order of the table. In the file, offsets follow their records, and in the
    // default layout the symbol list too.
    let mut parts: Vec<_> = parts.into_iter().enumerate().collect();
    let group_len = if options.split_layout { 2 } else { 3 };
    for number in 0..groups.len() {
        parts[first_group + 2 * number..][..group_len].rotate_left(1);
    }
    Ok(assemble(version, parts))
}

/// Returns the version number.
fn check(profile: &Profile, md5_names: bool, options: &WriteOptions) -> Result<u64, WriteError> {
    let lowest = if options.composite { COMPOSITE_VERSION } else { FIRST_VERSION };
    let version = options.version.unwrap_or(lowest);
    Err(WriteError::Options(if !(FIRST_VERSION..=COMPOSITE_VERSION).contains(&version) {
        "the format version must be 103, 104 or 105"
    } else if version < lowest {
        "composite sections need format version 105"
    } else if options.indexed_tables && !md5_names {
        "indexed tables need MD5 names; add --use-md5"
    } else if options.indexed_tables && profile.kind.context_sensitive {
        "indexed tables cannot hold contexts"
    } else {
        return Ok(version);
    }))
}

fn flags<const N: usize>(bits: [(u64, bool); N]) -> u64 {
    bits.into_iter().filter(|&(_, is_set)| is_set).map(|(bit, _)| bit).sum()
}

/// Makes the sections that hold records or refer to them.
struct Sections<'a> {
    /// By key, so that a context's place here is its place in the table of contexts.
    functions: &'a [Function],
    encoder: Encoder<'a>,
    options: &'a WriteOptions,
}

impl Sections<'_> {
    fn key(&self, index: usize) -> u64 {
        match self.encoder.has_contexts {
            true => index as u64,
            false => self.encoder.indices[self.functions[index].name().index()].into(),
        }
    }

    fn contexts(&self) -> Part<'static> {
        let contexts = if self.encoder.has_contexts { self.functions } else { &[] };
        let mut count = Vec::new();
        push_number(&mut count, contexts.len() as u64);
        let push = |context: &_, out: &mut _, _: &mut _| self.encoder.push_context(out, context);
        let (pieces, _) = encode_all(contexts, |context| context.callers().len() + 1, push);
        Part::new(SectionType::CONTEXTS, 0, Image::from_iter([count].into_iter().chain(pieces)))
    }

    /// The offset table of `group`, and its records.
    fn records(&self, group: &[usize], is_flat: bool) -> Result<[Part<'static>; 2], WriteError> {
        let push = |&index: &usize, out: &mut _, scratch: &mut _| {
            self.encoder.push_record(out, self.key(index), &self.functions[index], scratch);
        };
        let size = |&index: &usize| self.functions[index].size();
        let (pieces, offsets) = timing::task("records", || encode_all(group, size, push));
        let mut entries: Vec<_> = group.iter().map(|&index| self.key(index)).zip(offsets).collect();
        if self.encoder.has_contexts || self.options.indexed_tables {
            entries.par_sort_unstable();
        }
        let mut table = Vec::new();
        if self.options.indexed_tables {
            for (_, offset) in entries {
                let offset = u32::try_from(offset).ok().filter(|&offset| offset < u32::MAX);
                let too_large =
                    WriteError::Options("indexed tables cannot reach past 4 GiB of records");
                table.extend(offset.ok_or(too_large)?.to_le_bytes());
            }
        } else {
            push_number(&mut table, entries.len() as u64);
            for (key, offset) in entries {
                push_number(&mut table, key);
                push_number(&mut table, offset);
            }
        }
        let (table_type, records_type) = match self.options.composite {
            true => (SectionType::COMPOSITE_OFFSETS, SectionType::COMPOSITE_RECORDS),
            false => (SectionType::OFFSETS, SectionType::RECORDS),
        };
        let table_flags = flags([
            (flag::FLAT, is_flat),
            (flag::ORDERED, self.encoder.has_contexts),
            (flag::INDEXED_OFFSETS, self.options.indexed_tables),
        ]);
        let records =
            Part::new(records_type, flags([(flag::FLAT, is_flat)]), Image::from_iter(pieces));
        Ok([Part::new(table_type, table_flags, table), records])
    }

    fn metadata(&self) -> Part<'static> {
        let Encoder { has_checksums, has_attributes, .. } = self.encoder;
        let flags = flags([(flag::CHECKSUMS, has_checksums), (flag::ATTRIBUTES, has_attributes)]);
        let entries: Vec<usize> = (0..self.functions.len()).filter(|_| flags != 0).collect();
        let push = |&index: &usize, out: &mut _, scratch: &mut _| {
            self.encoder.push_metadata(out, self.key(index), &self.functions[index], scratch);
        };
        let size = |&index: &usize| 2 * self.functions[index].nodes().len();
        let (pieces, _) = timing::task("metadata", || encode_all(&entries, size, push));
        Part::new(SectionType::METADATA, flags, Image::from_iter(pieces))
    }
}
