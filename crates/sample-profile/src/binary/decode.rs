//! Decoding one record.
//!
//! ```text
//! record    = head, key, counts, tail          composite: key, blocks, tail
//! counts    = total, n × { location, count, m × { name, count } }
//! blocks    = n × { type, size, bytes }        type 0: [head], counts
//! tail      = n × { location, name, counts or blocks, tail }, [n × { location, m × { name, count } }]
//! metadata  = key, values, n × { location, metadata }
//! ```

use std::collections::BTreeSet;

use profile_core::Cursor;
use rustc_hash::FxHashMap;

use super::section::{Payload, flag};
use super::tables::{NO_METADATA, skip_numbers};
use super::{COUNTS_BLOCK, entry, expect_end};
use crate::error::{Fault, Result};
use crate::{Attributes, Draft, Error, Frame, Location, MAX_DEPTH, NameId, NodeId};

/// A section, and where in it each key has its entry.
pub(super) struct Keyed<'a> {
    pub(super) payload: &'a Payload<'a>,
    pub(super) starts: Vec<usize>,
}

impl Keyed<'_> {
    /// In a table of contexts: the place in the name table of the last frame of `key`.
    pub(super) fn leaf(&self, key: u64) -> Option<u64> {
        let mut cursor = Cursor::new(&self.payload.bytes[*self.starts.get(key as usize)?..]);
        let callers = cursor.uleb128().ok()? - 1;
        skip_numbers(&mut cursor, 3 * callers).ok()?;
        cursor.uleb128().ok()
    }
}

/// All that the records of one file refer to.
#[derive(Default)]
pub(super) struct Tables<'a> {
    pub(super) names: Vec<NameId>,
    /// Present if keys are contexts.
    pub(super) contexts: Option<Keyed<'a>>,
    pub(super) metadata: Option<Keyed<'a>>,
    pub(super) has_vtables: bool,
}

/// A part of a composite record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// What it holds; 0 for counts.
    pub block_type: u64,
    /// Its size in bytes.
    pub size: u64,
}

/// One thread's state.
#[derive(Default)]
pub(super) struct Decoder {
    pub(super) draft: Draft,
    pub(super) unknown_blocks: BTreeSet<u64>,
    /// If it is there, it gets every composite block.
    pub(super) blocks: Option<Vec<Block>>,
    /// The nodes on the way to the current one, each with how many of its inlinees are to come.
    open: Vec<(NodeId, u64)>,
}

impl Decoder {
    /// Reads a record and its metadata into the draft, and returns its key.
    pub(super) fn read_record(
        &mut self,
        cursor: &mut Cursor<'_>,
        tables: &Tables<'_>,
        is_composite: bool,
    ) -> Result<u64> {
        let head = if is_composite { 0 } else { cursor.uleb128()? };
        let (offset, key) = (cursor.offset(), cursor.uleb128()?);
        match &tables.contexts {
            Some(Keyed { payload, starts }) => {
                let start = entry(starts, "context", key, offset)?;
                payload.read_part(start..payload.bytes.len(), |cursor| {
                    self.start_context(cursor, tables)
                })?;
            }
            None => self.draft.start(entry(&tables.names, "name", key, offset)?),
        }
        self.draft.head = head;
        // A copy that nothing else can see stays in registers.
        let mut local = cursor.clone();
        self.read_tree(&mut local, tables, is_composite)?;
        *cursor = local;
        if let Some(Keyed { payload, starts }) = &tables.metadata
            && let start = starts[key as usize]
            && start != NO_METADATA
        {
            let flags = payload.section.flags;
            payload.read_part(start..payload.bytes.len(), |cursor| {
                self.read_metadata(cursor.clone(), tables, flags)
            })?;
        }
        Ok(key)
    }

    fn start_context(&mut self, cursor: &mut Cursor<'_>, tables: &Tables<'_>) -> Result<()> {
        let mut cursor = cursor.clone();
        self.draft.start(NameId::default());
        for _ in 1..cursor.uleb128()? {
            let name = read_name(&mut cursor, tables)?;
            self.draft.callers.push(Frame { name, location: read_line(&mut cursor)? });
        }
        self.draft.node(NodeId::ROOT).name = read_name(&mut cursor, tables)?;
        Ok(())
    }

    #[inline(always)]
    fn read_tree(
        &mut self,
        cursor: &mut Cursor<'_>,
        tables: &Tables<'_>,
        is_composite: bool,
    ) -> Result<()> {
        self.open.clear();
        let mut node = NodeId::ROOT;
        loop {
            if is_composite {
                *cursor = self.read_blocks(cursor.clone(), tables, node)?;
            } else {
                read_counts(cursor, tables, &mut self.draft, node)?;
            }
            let mut inlinees = cursor.uleb128()?;
            while inlinees == 0 {
                if tables.has_vtables {
                    *cursor = read_vtables(cursor.clone(), tables, &mut self.draft, node)?;
                }
                let Some(parent) = self.open.pop() else { return Ok(()) };
                (node, inlinees) = parent;
            }
            if self.open.len() == MAX_DEPTH {
                return Err(Fault::at(cursor.offset(), Error::TooDeep));
            }
            self.open.push((node, inlinees - 1));
            let site = read_location(cursor)?;
            node = self.draft.add_inlinee(node, site, read_name(cursor, tables)?);
        }
    }

    #[inline(never)]
    fn read_blocks<'data>(
        &mut self,
        mut cursor: Cursor<'data>,
        tables: &Tables<'_>,
        node: NodeId,
    ) -> Result<Cursor<'data>> {
        let mut has_counts = false;
        for _ in 0..cursor.uleb128()? {
            let (block_type, size) = (cursor.uleb128()?, cursor.uleb128()?);
            let start = cursor.offset();
            let mut block = Cursor::at(cursor.bytes(size)?, start);
            if let Some(blocks) = &mut self.blocks {
                blocks.push(Block { block_type, size });
            }
            if block_type != COUNTS_BLOCK {
                self.unknown_blocks.insert(block_type);
                continue;
            }
            if std::mem::replace(&mut has_counts, true) {
                return Err(Fault::at(
                    start,
                    Error::Malformed("a record has two blocks of counts"),
                ));
            }
            if node == NodeId::ROOT {
                self.draft.head = block.uleb128()?;
            }
            read_counts(&mut block, tables, &mut self.draft, node)?;
            expect_end(&block)?;
        }
        Ok(cursor)
    }

    /// Metadata is a second tree. LLVM writes it in the order of the first, which saves looking
    /// its nodes up.
    fn read_metadata(
        &mut self,
        mut cursor: Cursor<'_>,
        tables: &Tables<'_>,
        flags: u64,
    ) -> Result<()> {
        let mut by_site: Option<FxHashMap<_, _>> = None;
        let mut open = Vec::new();
        let (mut node, mut last) = (Some(NodeId::ROOT), NodeId::ROOT);
        loop {
            let checksum = if flags & flag::CHECKSUMS != 0 { cursor.uleb128()? } else { 0 };
            let attributes = if flags & flag::ATTRIBUTES != 0 { cursor.uleb128_u32()? } else { 0 };
            if let Some(node) = node {
                last = node;
                let node = self.draft.node(node);
                (node.checksum, node.attributes) = (checksum, Attributes(attributes));
            }
            let mut inlinees = if tables.contexts.is_some() { 0 } else { cursor.uleb128()? };
            while inlinees == 0 {
                let Some(parent) = open.pop() else { return Ok(()) };
                (node, inlinees) = parent;
            }
            if inlinees > 1 {
                open.push((node, inlinees - 1));
            }
            let (site, name) = (read_location(&mut cursor)?, read_name(&mut cursor, tables)?);
            node = node.and_then(|parent| {
                self.draft.next_node_if(last, parent, (site, name)).or_else(|| {
                    let by_site = by_site.get_or_insert_with(|| self.draft.inlinees().collect());
                    by_site.get(&(parent, site, name)).copied()
                })
            });
        }
    }
}

#[inline(always)]
fn read_counts(
    cursor: &mut Cursor<'_>,
    tables: &Tables<'_>,
    draft: &mut Draft,
    node: NodeId,
) -> Result<()> {
    draft.node(node).total = cursor.uleb128()?;
    for _ in 0..cursor.uleb128()? {
        let location = read_line(cursor)?;
        draft.add_line(node, location, cursor.uleb128()?);
        for _ in 0..cursor.uleb128()? {
            draft.add_call(node, location, read_name(cursor, tables)?, cursor.uleb128()?);
        }
    }
    Ok(())
}

#[inline(never)]
fn read_vtables<'data>(
    mut cursor: Cursor<'data>,
    tables: &Tables<'_>,
    draft: &mut Draft,
    node: NodeId,
) -> Result<Cursor<'data>> {
    for _ in 0..cursor.uleb128()? {
        let location = read_line(&mut cursor)?;
        for _ in 0..cursor.uleb128()? {
            draft.add_vtable(node, location, read_name(&mut cursor, tables)?, cursor.uleb128()?);
        }
    }
    Ok(cursor)
}

#[inline(always)]
fn read_name(cursor: &mut Cursor<'_>, tables: &Tables<'_>) -> Result<NameId> {
    let offset = cursor.offset();
    entry(&tables.names, "name", cursor.uleb128()?, offset)
}

#[inline(always)]
fn read_location(cursor: &mut Cursor<'_>) -> Result<Location> {
    Ok(Location::new(cursor.uleb128_u32()?, cursor.uleb128_u32()?))
}

/// A location that is not an inlinee's, and so has a limit.
#[inline(always)]
fn read_line(cursor: &mut Cursor<'_>) -> Result<Location> {
    let offset = cursor.offset();
    read_location(cursor)?.checked().map_err(|error| Fault::at(offset, error))
}
