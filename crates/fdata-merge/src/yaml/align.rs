//! Adds up layouts of one function whose blocks were split, and so numbered, differently.
//!
//! A block's hash holds its offset, so blocks are the same if their offsets are. The result takes
//! the numbering with the most blocks, and among those, for each id, the lowest offset. Profiles
//! list only the blocks that ran, so that numbering is known only in part:
//!
//! 1. Blocks of the layouts with the most blocks keep their ids.
//! 2. Any other offset is shifted as far as the block before it was. That is certain if the next
//!    known block is shifted by the same amount, and is a guess otherwise.
//! 3. Where no id is free, the offset lies inside a block of the result, and is folded into it.
//!
//! Each step looks at the set of blocks over all layouts, so their order cannot show.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bolt_profile::yaml::{Block, BlockId, BlockOrder, Function, InBlock, Successor};
use profile_core::count::Adder;

use super::layout::Layout;
use super::tables;

/// What could not be lined up for certain.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Doubts {
    pub(super) has_guesses: bool,
    /// The sum of the counts that have no place in the result.
    pub(super) unplaced: u64,
}

/// A distance from the start of the function.
type Offset = u64;

/// Whether each block has an offset of its own. LLVM 16 writes none.
pub(super) fn has_offsets(function: &Function, order: BlockOrder) -> bool {
    let mut seen = BTreeSet::new();
    function.blocks.iter().all(|block| block.offset().is_some())
        && offsets(function, order).all(|offset| seen.insert(offset))
}

/// The offsets of the listed blocks. A hash has only their low 16 bits; in address order, a step
/// back shows where those wrapped.
fn offsets(function: &Function, order: BlockOrder) -> impl Iterator<Item = Offset> {
    let mut last: Offset = 0;
    function.blocks.iter().map(move |block| {
        let offset = last & !0xffff | Offset::from(block.offset().unwrap_or_default());
        last =
            if order == BlockOrder::Address && offset < last { offset + 0x10000 } else { offset };
        last
    })
}

pub(super) fn add_up(
    layouts: Vec<Layout>,
    order: BlockOrder,
    adder: &mut Adder,
) -> (Function, Doubts) {
    let mut numbering = Numbering::new(&layouts, order);
    let mut total = Function {
        hash: layouts[0].function.hash,
        block_count: numbering.block_count,
        ..Function::default()
    };
    for layout in layouts {
        let mut function = numbering.renumber(layout);
        tables::normalize(&mut function, adder);
        tables::add(&mut total, function, adder);
    }
    (total, numbering.doubts)
}

/// A block as one layout has it. The order is that of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sighting {
    block_count: Reverse<u32>,
    id: BlockId,
    offset: Offset,
    instructions: u32,
    hash: u64,
}

struct Numbering {
    order: BlockOrder,
    block_count: u32,
    /// The blocks of the result, without counts.
    blocks: BTreeMap<Offset, Block>,
    used: BTreeSet<BlockId>,
    doubts: Doubts,
}

impl Numbering {
    fn new(layouts: &[Layout], order: BlockOrder) -> Numbering {
        let mut sightings = Vec::new();
        for Layout { function: layout, .. } in layouts {
            sightings.extend(layout.blocks.iter().zip(offsets(layout, order)).map(
                |(block, offset)| {
                    let Block { id, instructions, hash, .. } = *block;
                    Sighting {
                        block_count: Reverse(layout.block_count),
                        id,
                        offset,
                        instructions,
                        hash,
                    }
                },
            ));
        }
        sightings.sort_unstable();
        let block_count =
            layouts.iter().map(|layout| layout.function.block_count).max().unwrap_or_default();
        let mut numbering = Numbering {
            order,
            block_count,
            blocks: BTreeMap::new(),
            used: BTreeSet::new(),
            doubts: Doubts::default(),
        };

        for sighting in
            sightings.iter().take_while(|sighting| sighting.block_count.0 == block_count)
        {
            let fits = numbering.free_ids(sighting.offset).contains(&sighting.id.0);
            if fits
                && !numbering.used.contains(&sighting.id)
                && !numbering.blocks.contains_key(&sighting.offset)
            {
                numbering.place(sighting, sighting.id);
            }
        }
        sightings
            .chunk_by(|a, b| a.block_count == b.block_count)
            .for_each(|alike| numbering.place_shifted(alike));
        numbering
    }

    /// Places the new offsets among `sightings`, which have one block count.
    fn place_shifted(&mut self, sightings: &[Sighting]) {
        let (mut shift, mut is_unproven) = (0, false);
        for sighting in sightings {
            let own_id = i64::from(sighting.id.0);
            if let Some(known) = self.blocks.get(&sighting.offset) {
                let known_shift = i64::from(known.id.0) - own_id;
                self.doubts.has_guesses |= is_unproven && known_shift != shift;
                (shift, is_unproven) = (known_shift, false);
                continue;
            }
            let free = self.free_ids(sighting.offset);
            let wanted =
                (own_id + shift).min(i64::from(free.end) - 1).max(free.start.into()) as u32;
            let mut ids = (wanted..free.end).chain(free.start..wanted).map(BlockId);
            if let Some(id) = ids.find(|id| !self.used.contains(id)) {
                self.place(sighting, id);
                is_unproven |= free.len() > 1;
            }
        }
        let final_shift = i64::from(self.block_count - sightings[0].block_count.0);
        self.doubts.has_guesses |= is_unproven && final_shift != shift;
    }

    /// The ids that the order of blocks leaves for a new offset.
    fn free_ids(&self, offset: Offset) -> std::ops::Range<u32> {
        if self.order == BlockOrder::DepthFirst {
            return 0..self.block_count;
        }
        let before = self.blocks.range(..offset).next_back().map_or(0, |(_, block)| block.id.0 + 1);
        before..self.blocks.range(offset..).next().map_or(self.block_count, |(_, block)| block.id.0)
    }

    fn place(&mut self, sighting: &Sighting, id: BlockId) {
        let Sighting { offset, instructions, hash, .. } = *sighting;
        self.blocks.insert(offset, Block { id, instructions, hash, ..Block::default() });
        self.used.insert(id);
    }

    /// The block of the result that holds `offset`, and where it starts.
    fn holder(&self, offset: Offset) -> (Offset, Block) {
        let found = self.blocks.range(..=offset).next_back().or(self.blocks.first_key_value());
        found.map(|(&start, &block)| (start, block)).unwrap_or_default()
    }

    /// The last of the blocks into which the result splits the one at `offset`.
    fn last_piece(&self, offset: Offset, instructions: u32) -> (Offset, Block) {
        let (start, first) = self.holder(offset);
        let (mut last, mut covered) = ((start, first), u64::from(first.instructions));
        for (&start, &piece) in self.blocks.range(start + 1..) {
            covered += u64::from(piece.instructions);
            if piece.id.0 != last.1.id.0 + 1
                || piece.instructions == 0
                || covered > u64::from(instructions)
            {
                break;
            }
            last = (start, piece);
        }
        last
    }

    /// Moves the rows of `layout` to the blocks of the result.
    fn renumber(&mut self, Layout { function: mut layout, loose_edges, .. }: Layout) -> Function {
        let own: BTreeMap<BlockId, (Offset, Block)> = offsets(&layout, self.order)
            .zip(&layout.blocks)
            .map(|(offset, block)| (block.id, (offset, *block)))
            .collect();
        let moved = |id: BlockId| self.holder(own[&id].0).1;

        for block in &mut layout.blocks {
            *block =
                Block { executions: block.executions, events: block.events, ..moved(block.id) };
        }
        layout.probes.iter_mut().for_each(|group| group.set_block(moved(group.block).id));
        layout.llvm19.probes.iter_mut().for_each(|probe| probe.set_block(moved(probe.block).id));
        for call in &mut layout.calls {
            let (start, block) = own[&call.block];
            let offset = start + Offset::from(call.offset);
            let (start, piece) =
                self.holder(offset.min(self.last_piece(start, block.instructions).0));
            (call.block, call.offset) = (piece.id, offset.saturating_sub(start) as u32);
        }

        let mut unplaced = 0u64;
        let has_most_blocks = layout.block_count == self.block_count;
        layout.successors.retain_mut(|edge| {
            let (start, block) = own[&edge.block];
            if (edge.count, edge.mispredicts) == (0, 0) {
                // It says nothing, and its target is mostly not listed, so it cannot be renumbered.
                return has_most_blocks
                    && (moved(block.id).id, moved(block.id).hash) == (block.id, block.hash);
            }
            edge.block = self.last_piece(start, block.instructions).1.id;
            // An edge into the middle of a block does not exist in the result.
            let Some(target) = self.blocks.get(&own[&edge.target].0) else {
                unplaced = unplaced.saturating_add(edge.count);
                return false;
            };
            edge.target = target.id;
            true
        });
        // Nothing says where their targets lie, so those are shifted as far as their sources.
        let has_loose_edges = !loose_edges.is_empty();
        layout.successors.extend(loose_edges.into_iter().map(|edge| {
            let (start, block) = own[&edge.block];
            let source = self.last_piece(start, block.instructions).1.id;
            let target = source.0.saturating_add(edge.target.0).saturating_sub(edge.block.0);
            Successor { block: source, target: BlockId(target.min(self.block_count - 1)), ..edge }
        }));
        self.doubts.has_guesses |= has_loose_edges;
        self.doubts.unplaced = self.doubts.unplaced.saturating_add(unplaced);
        layout
    }
}
