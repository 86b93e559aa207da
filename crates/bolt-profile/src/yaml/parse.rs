//! The schema: which keys a profile has, and where their values go.

use std::collections::BTreeMap;
use std::ops::Deref;

use profile_core::Guid;
use profile_core::stream::Chunk;

use super::Error;
use super::model::*;
use super::scanner::{Collection, Ending, Result, Scanner};

/// What one chunk holds.
#[derive(Default)]
pub(super) struct Part {
    pub(super) header: Option<Header>,
    pub(super) functions: Vec<Function>,
    pub(super) descriptors: Option<Vec<Descriptor>>,
    /// The document's known keys that are in this chunk, each with its line.
    pub(super) keys: Vec<(&'static str, u64)>,
    /// Each with its first line.
    pub(super) unknown_keys: BTreeMap<Vec<u8>, u64>,
    pub(super) lines: u64,
    pub(super) ending: Ending,
}

/// `scratch` lends its buffers, so that each function is allocated once and at its exact size.
pub(super) fn parse(chunk: Chunk<'_>, scratch: &mut Function) -> Result<Part> {
    let mut parser =
        Parser { scanner: Scanner::new(chunk.text, chunk.is_last), part: Part::default() };
    let mut root = if chunk.is_first {
        parser.scanner.begin_document()?
    } else {
        let root = parser.scanner.resume_document();
        parser.functions(scratch)?;
        root
    };
    while let Some(key) = parser.scanner.next_key(&mut root)? {
        let line = parser.scanner.lines() + 1;
        let known = match key {
            b"header" => {
                parser.header().map(|header| parser.part.header = Some(header)).map(|()| "header")
            }
            b"functions" => parser.functions(scratch).map(|()| "functions"),
            b"pseudo_probe_desc" => parser.descriptors().map(|()| "pseudo_probe_desc"),
            _ => {
                parser.unknown(key)?;
                continue;
            }
        };
        parser.part.keys.push((known?, line));
    }
    Ok(Part {
        ending: parser.scanner.end_document(&root)?,
        lines: parser.scanner.lines(),
        ..parser.part
    })
}

/// Reads a map. Each arm is a key, or its spellings, and the expression that reads its value.
macro_rules! read_map {
    ($parser:ident, $record:literal,
     required { $($required:literal $(| $alias:literal)? => $read_required:expr,)* }
     optional { $($optional:literal => $read_optional:expr,)* }
    ) => {{
        const KEYS: &[&[u8]] = &[$($required,)* $($optional,)*];
        const REQUIRED: usize = <[&[u8]]>::len(&[$($required),*]);
        let mut map = $parser.scanner.map()?;
        let mut seen = 0u32;
        while let Some(key) = $parser.scanner.next_key(&mut map)? {
            match key {
                $($required $(| $alias)? => {
                    $parser.note_key(&mut seen, const { place_of($required, KEYS) }, key)?;
                    $read_required;
                })*
                $($optional => {
                    $parser.note_key(&mut seen, const { place_of($optional, KEYS) }, key)?;
                    $read_optional;
                })*
                _ => $parser.unknown(key)?,
            }
        }
        if let Some(missing) = KEYS[..REQUIRED].get(seen.trailing_ones() as usize) {
            return Err($parser.missing(&map, $record, missing));
        }
        map
    }};
}

const fn place_of(key: &[u8], keys: &[&[u8]]) -> u32 {
    const fn equal(a: &[u8], b: &[u8]) -> bool {
        match (a, b) {
            ([x, a @ ..], [y, b @ ..]) => *x == *y && equal(a, b),
            _ => a.len() == b.len(),
        }
    }
    let mut place = 0;
    while !equal(keys[place], key) {
        place += 1;
    }
    place as u32
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    part: Part,
}

impl Parser<'_> {
    fn header(&mut self) -> Result<Header> {
        let mut header = Header::default();
        read_map!(self, "header",
            required {
                b"profile-version" => match self.scanner.number()? {
                    1 => {}
                    version => return Err(self.scanner.error(Error::Version(version))),
                },
                b"binary-name" => header.binary_name = self.scanner.string()?.into(),
                b"profile-flags" => self.each(|parser| parser.flag(&mut header.flags))?,
            }
            optional {
                b"binary-build-id" => header.build_id = self.scanner.string()?.into(),
                b"profile-origin" => header.origin = self.scanner.string()?.into(),
                b"profile-events" => header.events = self.scanner.string()?.into(),
                b"dfs-order" => header.block_order =
                    if self.scanner.bool()? { BlockOrder::DepthFirst } else { BlockOrder::Address },
                b"hash-func" => header.hash_function = self.scanner.word("std-hash or xxh3", |word| match word {
                    b"std-hash" => Some(HashFunction::Std),
                    b"xxh3" => Some(HashFunction::Xxh3),
                    _ => None,
                })?,
            }
        );
        Ok(header)
    }

    fn flag(&mut self, flags: &mut Flags) -> Result<()> {
        *flags = self.scanner.word("lbr, sample or memevent", |word| match word {
            b"lbr" => Some(Flags { lbr: true, ..*flags }),
            b"sample" => Some(Flags { sample: true, ..*flags }),
            b"memevent" => Some(Flags { memevent: true, ..*flags }),
            _ => None,
        })?;
        Ok(())
    }

    fn functions(&mut self, scratch: &mut Function) -> Result<()> {
        self.each(|parser| {
            let function = parser.function(scratch)?;
            parser.part.functions.push(function);
            Ok(())
        })
    }

    fn function(&mut self, scratch: &mut Function) -> Result<Function> {
        let mut function = Function::default();
        let map = read_map!(self, "function",
            required {
                b"name" => function.name = self.scanner.string()?.into(),
                b"fid" => function.id = FunctionId(self.scanner.number()?),
                b"hash" => function.hash = self.scanner.number()?,
                b"exec" => function.executions = self.scanner.number()?,
                b"nblocks" => function.block_count = self.scanner.number()?,
            }
            optional {
                b"extern" => function.external_entries = self.scanner.number()?,
                b"blocks" => self.each(|parser| parser.block(scratch))?,
                b"inline_tree" => self.each(|parser| parser.inline_node(&mut scratch.inline_tree))?,
                b"guid" => function.llvm19.guid = Guid(self.scanner.number()?),
                b"pseudo_probe_desc_hash" => function.llvm19.checksum = self.scanner.number()?,
            }
        );
        function.blocks.append(&mut scratch.blocks);
        function.calls.append(&mut scratch.calls);
        function.successors.append(&mut scratch.successors);
        function.probes.append(&mut scratch.probes);
        function.inline_tree.append(&mut scratch.inline_tree);
        function.llvm19.probes.append(&mut scratch.llvm19.probes);
        sort_blocks(&mut function).map_err(|error| Box::new((map.line, error)))?;
        Ok(function)
    }

    fn block(&mut self, function: &mut Function) -> Result<()> {
        let Function { blocks, calls, successors, probes, llvm19, .. } = function;
        let starts = (calls.len(), successors.len(), probes.len(), llvm19.probes.len());
        let mut block = Block::default();
        read_map!(self, "block",
            required {
                b"bid" => block.id = BlockId(self.scanner.number()?),
                b"insns" => block.instructions = self.scanner.number()?,
            }
            optional {
                b"hash" => block.hash = self.scanner.number()?,
                b"exec" => block.executions = self.scanner.number()?,
                b"events" => block.events = self.scanner.number()?,
                b"calls" => self.extend(calls, Self::call)?,
                b"succ" => self.extend(successors, Self::successor)?,
                b"probes" => self.extend(probes, Self::probe_group)?,
                b"pseudo_probes" => self.extend(&mut llvm19.probes, Self::llvm19_probe)?,
            }
        );
        // `bid` need not have come before the lists.
        assign(&mut calls[starts.0..], block.id);
        assign(&mut successors[starts.1..], block.id);
        assign(&mut probes[starts.2..], block.id);
        assign(&mut llvm19.probes[starts.3..], block.id);
        blocks.push(block);
        Ok(())
    }

    #[inline]
    fn call(&mut self) -> Result<Call> {
        let mut call = Call::default();
        read_map!(self, "call",
            required {
                // YAML 1.1 libraries read the key `off` as a boolean, and write it back so.
                b"off" | b"false" => call.offset = self.scanner.number()?,
                b"fid" => call.callee = FunctionId(self.scanner.number()?),
                b"cnt" => call.count = self.scanner.number()?,
            }
            optional {
                b"disc" => call.entry = self.scanner.number()?,
                b"mis" => call.mispredicts = self.scanner.number()?,
                b"pp" => call.probe.index = self.scanner.number()?,
                b"ppn" => call.probe.node = self.scanner.number()?,
                b"ind" => call.probe.is_indirect = self.scanner.bool()?,
            }
        );
        Ok(call)
    }

    #[inline]
    fn successor(&mut self) -> Result<Successor> {
        let mut successor = Successor::default();
        read_map!(self, "successor",
            required {
                b"bid" => successor.target = BlockId(self.scanner.number()?),
                b"cnt" => successor.count = self.scanner.number()?,
            }
            optional {
                b"mis" => successor.mispredicts = self.scanner.number()?,
            }
        );
        Ok(successor)
    }

    fn probe_group(&mut self) -> Result<ProbeGroup> {
        let mut group = ProbeGroup::default();
        read_map!(self, "probe",
            required {}
            optional {
                b"blk" => self.extend(&mut group.indices, Self::number)?,
                b"ids" => self.extend(&mut group.nodes, Self::number)?,
                b"blx" => group.llvm20.get_or_insert_default().mask = self.number()?,
                b"call" => self.extend(&mut group.llvm20.get_or_insert_default().calls, Self::number)?,
                b"icall" => self.extend(&mut group.llvm20.get_or_insert_default().indirect_calls, Self::number)?,
                b"id" => group.llvm20.get_or_insert_default().node = self.number()?,
            }
        );
        // Defaults have one spelling, so that equal groups compare equal.
        if group.indices[..] == [1] {
            group.indices.clear();
        }
        if group.nodes[..] == [0] {
            group.nodes.clear();
        }
        group.llvm20.take_if(|keys| **keys == Llvm20Probes::default());
        Ok(group)
    }

    fn llvm19_probe(&mut self) -> Result<Llvm19Probe> {
        let mut probe = Llvm19Probe::default();
        read_map!(self, "probe",
            required {
                b"guid" => probe.guid = Guid(self.number()?),
                b"id" => probe.index = self.number()?,
                b"type" => probe.kind = self.number()?,
            }
            optional {}
        );
        Ok(probe)
    }

    fn inline_node(&mut self, tree: &mut Vec<InlineNode>) -> Result<()> {
        let mut node = InlineNode { call_site: 0, ..tree.last().copied().unwrap_or_default() };
        read_map!(self, "inline tree node",
            required {}
            optional {
                b"g" => node.descriptor = self.number()?,
                b"p" => node.parent = node.parent.wrapping_add(self.number()?),
                b"cs" => node.call_site = self.number()?,
            }
        );
        tree.push(node);
        Ok(())
    }

    fn descriptors(&mut self) -> Result<()> {
        let (mut guids, mut places, mut checksums) =
            (Vec::<u64>::new(), Vec::<u32>::new(), Vec::<u64>::new());
        let map = read_map!(self, "pseudo_probe_desc",
            required {
                b"gs" => self.extend(&mut guids, Self::number)?,
                b"gh" => self.extend(&mut places, Self::number)?,
                b"hs" => self.extend(&mut checksums, Self::number)?,
            }
            optional {}
        );
        let descriptor = |(&guid, &place): (&u64, &u32)| {
            Some(Descriptor { guid: Guid(guid), checksum: *checksums.get(place as usize)? })
        };
        let descriptors: Option<Vec<_>> = guids.iter().zip(&places).map(descriptor).collect();
        let descriptors = descriptors.filter(|_| guids.len() == places.len());
        self.part.descriptors =
            Some(descriptors.ok_or_else(|| Box::new((map.line, Error::BadDescriptors)))?);
        Ok(())
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.scanner.number()
    }

    /// Calls `read_item` for each item of a list.
    #[inline]
    fn each(&mut self, mut read_item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut list = self.scanner.list()?;
        while self.scanner.next_item(&mut list)? {
            read_item(self)?;
        }
        Ok(())
    }

    #[inline]
    fn extend<T, C: Extend<T> + Deref<Target = [T]>>(
        &mut self,
        items: &mut C,
        read_item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<()> {
        self.each(|parser| read_item(parser).map(|item| items.extend([item])))
    }

    #[inline(always)]
    fn note_key(&self, seen: &mut u32, place: u32, key: &[u8]) -> Result<()> {
        if *seen & 1 << place != 0 {
            return Err(self.scanner.error(Error::RepeatedKey(key.into())));
        }
        *seen |= 1 << place;
        Ok(())
    }

    #[cold]
    fn unknown(&mut self, key: &[u8]) -> Result<()> {
        if !self.part.unknown_keys.contains_key(key) {
            self.part.unknown_keys.insert(key.into(), self.scanner.lines() + 1);
        }
        self.scanner.skip_value(0)
    }

    #[cold]
    fn missing(
        &self,
        map: &Collection,
        record: &'static str,
        key: &'static [u8],
    ) -> Box<(u64, Error)> {
        if self.scanner.is_at_end_of_file() {
            return self.scanner.error(Error::Cut("the rest of a record"));
        }
        Box::new((
            map.line,
            Error::MissingKey { record, key: str::from_utf8(key).unwrap_or_default() },
        ))
    }
}

fn assign(rows: &mut [impl InBlock], block: BlockId) {
    rows.iter_mut().for_each(|row| row.set_block(block));
}

/// Puts blocks and their rows in the order of their ids, and checks the ids.
fn sort_blocks(function: &mut Function) -> std::result::Result<(), Error> {
    let bad = |function: &Function, block: &Block, problem| Error::BadBlock {
        function: function.name.clone(),
        block: block.id.0,
        problem,
    };
    if !function.blocks.is_sorted_by(|a, b| a.id < b.id) {
        function.blocks.sort_by_key(|block| block.id);
        function.calls.sort_by_key(InBlock::block);
        function.successors.sort_by_key(InBlock::block);
        function.probes.sort_by_key(InBlock::block);
        function.llvm19.probes.sort_by_key(InBlock::block);
        if let Some(pair) = function.blocks.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(bad(function, &pair[0], "is listed twice"));
        }
    }
    match function.blocks.last() {
        Some(last) if last.id.0 >= function.block_count => {
            Err(bad(function, last, "is not below nblocks"))
        }
        _ => Ok(()),
    }
}
