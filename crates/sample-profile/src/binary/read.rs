//! Reading whole files.

use std::collections::BTreeSet;
use std::ops::Range;

use profile_core::{Cursor, Located};
use rayon::prelude::*;

use super::decode::{Decoder, Keyed, Tables};
use super::names::{NameList, TopLevel};
use super::section::{Payload, flag};
use super::tables::{index_contexts, index_metadata, read_offsets, read_summary};
use super::{Container, MAGIC, RAW, Section, SectionType, read_start};
use crate::builder::Sink;
use crate::error::{Fault, Result};
use crate::name::{Stored, intern_all};
use crate::read::Found;
use crate::{Error, Kind, Name, NameId, ReadOptions, Summary, Unread};

/// The summary that a binary file carries, which is the one that a compiler goes by.
pub fn stored_summary(data: &[u8]) -> std::result::Result<Option<Summary>, Located<Error>> {
    if let Some(container) = Container::new(data)? {
        let section = container.only_payload(SectionType::SUMMARY)?;
        return Ok(section.map(|section| section.read(read_summary)).transpose()?);
    }
    let mut cursor = Cursor::new(data);
    Ok(read_start(&mut cursor, RAW).ok().map(|_| read_summary(&mut cursor)).transpose()?)
}

pub(crate) fn read_raw(data: &[u8], sink: Sink<'_>) -> Result<Found> {
    let mut cursor = Cursor::new(data);
    read_start(&mut cursor, RAW)?;
    let expected = read_summary(&mut cursor)?.count_of_functions;
    let names = intern(&NameList::read(&mut cursor, 0)?.names, sink);
    let (tables, mut decoder) = (Tables { names, ..Tables::default() }, Decoder::default());
    let found = sink.add_in_turns(|draft| {
        if cursor.is_empty() {
            return Ok(false);
        }
        if cursor.clone().uleb128().is_ok_and(|head| head >> 8 == MAGIC >> 8) {
            return Err(cursor.error(Error::SecondProfile).into());
        }
        decoder.read_record(&mut cursor, &tables, false)?;
        std::mem::swap(draft, &mut decoder.draft);
        Ok(true)
    })?;
    // Nothing else marks the end, so a cut between two records would pass.
    if found < expected {
        return Err(cursor.error(Error::FunctionsMissing { expected, found }).into());
    }
    Ok(Found { has_records: found > 0, ..Found::default() })
}

fn intern(names: &[Name<'_>], sink: Sink<'_>) -> Vec<NameId> {
    intern_all(sink.names, names.iter().map(|&name| Stored::new(name, None)))
}

/// The sections that records refer to, unpacked.
pub(super) struct Shared<'data> {
    pub(super) kind: Kind,
    names: Option<Payload<'data>>,
    contexts: Option<Payload<'data>>,
    metadata: Option<Payload<'data>>,
}

impl Shared<'_> {
    pub(super) fn name_list(&self) -> Result<NameList<'_>> {
        let Some(table) = &self.names else { return Ok(NameList::default()) };
        table.read(|cursor| NameList::read(cursor, table.section.flags))
    }

    /// The table of contexts, if keys are contexts.
    pub(super) fn contexts(&self) -> Result<Option<Keyed<'_>>> {
        let table = self.contexts.as_ref().filter(|_| self.kind.context_sensitive);
        table.map(|payload| Ok(Keyed { payload, starts: index_contexts(payload)? })).transpose()
    }

    /// The tables, as yet without names. Metadata is indexed only as far as `wanted`.
    pub(super) fn tables<'a>(
        &'a self,
        contexts: Option<Keyed<'a>>,
        name_count: usize,
        wanted: Option<usize>,
    ) -> Result<Tables<'a>> {
        let key_count = contexts.as_ref().map_or(name_count, |contexts| contexts.starts.len());
        let metadata = self.metadata.as_ref().map(|payload| {
            let starts = index_metadata(payload, key_count, contexts.is_none(), wanted);
            starts.map(|starts| Keyed { payload, starts })
        });
        let metadata = metadata.transpose()?;
        Ok(Tables { names: Vec::new(), contexts, metadata, has_vtables: self.kind.vtables })
    }
}

impl<'data> Container<'data> {
    pub(crate) fn read_records(&self, sink: Sink<'_>, options: &ReadOptions) -> Result<Found> {
        let shared = self.shared()?;
        let sink = sink.masked(options, shared.kind.flow_sensitive);
        let list = shared.name_list()?;
        let index =
            || timing::task("index", || shared.tables(shared.contexts()?, list.names.len(), None));
        let (names, tables) = rayon::join(|| intern(&list.names, sink), index);
        let tables = Tables { names, ..tables? };

        let unknown = self.filled().filter(|section| section.section_type.name().is_none());
        let unread = unknown.map(|section| Unread::Section(section.section_type.0)).collect();
        let mut found = Found { kind: shared.kind, has_records: false, unread };
        found.unread.extend(self.trailer);
        for (section, table) in self.record_sections() {
            if shared.kind.context_sensitive && tables.contexts.is_none() {
                return Err(Fault::new(None, Error::Malformed("the table of contexts is missing")));
            }
            let records = self.payload(section)?;
            let table = table.map(|table| self.payload(table)).transpose()?;
            let pieces = cut(&records, table.as_ref(), &list.top_level)?;
            found.has_records |= !records.bytes.is_empty();
            let unknown_blocks = read_pieces(&records, pieces, &tables, sink)?;
            found.unread.extend(unknown_blocks.into_iter().map(Unread::Block));
        }
        Ok(found)
    }

    pub(super) fn shared(&self) -> Result<Shared<'data>> {
        let summary = self.only_payload(SectionType::SUMMARY)?;
        summary.as_ref().map(|summary| summary.read(read_summary)).transpose()?;
        let names = self.only_payload(SectionType::NAMES)?;
        let metadata = self.only_payload(SectionType::METADATA)?;
        let has = |part: &Option<Payload<'_>>, flag| {
            part.as_ref().is_some_and(|part| part.section.has(flag))
        };
        let md5_names = has(&names, flag::MD5_NAMES);
        let kind = Kind {
            probe_based: has(&metadata, flag::CHECKSUMS),
            context_sensitive: has(&summary, flag::CONTEXTS),
            pre_inlined: has(&summary, flag::PRE_INLINED),
            flow_sensitive: has(&summary, flag::FLOW_SENSITIVE),
            partial: has(&summary, flag::PARTIAL),
            md5_names,
            unique_suffixes: md5_names && has(&names, flag::UNIQUE_SUFFIXES),
            vtables: has(&summary, flag::VTABLES),
        };
        Ok(Shared { kind, names, contexts: self.only_payload(SectionType::CONTEXTS)?, metadata })
    }

    /// Each section of records with its offset table, which is the last one before it.
    pub(super) fn record_sections(&self) -> impl Iterator<Item = (Section, Option<Section>)> {
        let mut table = None;
        self.sections.iter().filter_map(move |&section| match section.section_type {
            SectionType::OFFSETS | SectionType::COMPOSITE_OFFSETS => {
                table = Some(section).filter(|table| table.size > 0);
                None
            }
            SectionType::RECORDS | SectionType::COMPOSITE_RECORDS => {
                Some((section, table.take())).filter(|_| section.size > 0)
            }
            _ => None,
        })
    }
}

pub(super) fn start_of(offset: u64, records: &Payload<'_>) -> Result<usize> {
    let start = usize::try_from(offset).ok().filter(|&start| start < records.bytes.len());
    let outside = Error::Malformed("the offset table points outside the records");
    start.ok_or_else(|| Fault::at(records.section.offset, outside))
}

/// Cuts the records into pieces, at places that the offset table gives.
fn cut(
    records: &Payload<'_>,
    table: Option<&Payload<'_>>,
    top_level: &TopLevel,
) -> Result<Vec<Range<usize>>> {
    const PIECE_LEN: usize = 32 << 10;
    let len = records.bytes.len();
    // The first record that starts in each stretch.
    let (mut starts, mut largest) = (vec![len; len.div_ceil(PIECE_LEN) + 1], None);
    if let Some(table) = table {
        read_offsets(table, top_level, |_, offset| {
            largest = largest.max(Some(offset));
            if let Some(start) = starts.get_mut(offset as usize / PIECE_LEN) {
                *start = (*start).min(offset as usize);
            }
        })?;
    }
    largest.map(|offset| start_of(offset, records)).transpose()?;
    starts[0] = 0;
    starts.retain(|&start| start < len);
    starts.push(len);
    Ok(starts.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

/// Returns the unknown types of block. The error is that of the first piece that has one.
fn read_pieces(
    records: &Payload<'_>,
    pieces: Vec<Range<usize>>,
    tables: &Tables<'_>,
    sink: Sink<'_>,
) -> Result<BTreeSet<u64>> {
    let is_composite = records.section.is_composite();
    let results: Vec<Result<_>> = (pieces.into_par_iter())
        .map_init(
            || (Decoder::default(), sink.worker()),
            |(decoder, worker), piece| {
                records.read_part(piece, |cursor| {
                    while !cursor.is_empty() {
                        decoder.read_record(cursor, tables, is_composite)?;
                        worker.add(&mut decoder.draft);
                    }
                    Ok(std::mem::take(&mut decoder.unknown_blocks))
                })
            },
        )
        .collect();
    results.into_iter().try_fold(BTreeSet::new(), |mut all, unknown| {
        all.append(&mut unknown?);
        Ok(all)
    })
}
