//! The sum of those inputs that seem to split a function's blocks in one way.
//!
//! Inputs list only the blocks that ran, so one may fit several layouts, and which it joins depends
//! on the order of arrival. That must not show: what becomes of a row may depend only on blocks that
//! its own input lists.

use bolt_profile::yaml::{Block, BlockId, BlockOrder, Function, Successor};
use profile_core::InputId;
use profile_core::count::Adder;

use super::tables;

/// Blocks whose ids are at most this far apart are taken to lie within 32 KiB of each other.
const NEAR: u32 = 16;

pub(super) struct Layout {
    pub(super) first_input: InputId,
    /// The target of each edge that has a count is listed.
    pub(super) function: Function,
    /// Edges with counts whose own input did not list their targets.
    pub(super) loose_edges: Vec<Successor>,
}

impl Layout {
    /// The layout of one input's normalized function.
    pub(super) fn new(input: InputId, mut function: Function) -> Layout {
        let is_loose = |edge: &mut Successor| {
            (edge.count, edge.mispredicts) != (0, 0)
                && find(&function.blocks, edge.target).is_none()
        };
        let loose_edges = function.successors.extract_if(.., is_loose).collect();
        Layout { first_input: input, function, loose_edges }
    }

    /// Whether a block id means the same in both, as far as their listed blocks show.
    pub(super) fn fits(&self, other: &Layout, order: BlockOrder) -> bool {
        let agree = |a: u64, b: u64| a == b || a == 0 || b == 0;
        let ours = &self.function.blocks[..];
        let mut place = 0;
        self.function.block_count == other.function.block_count
            && other.function.blocks.iter().all(|theirs| {
                place += ours[place..].iter().take_while(|block| block.id < theirs.id).count();
                if let Some(same) = ours.get(place).filter(|block| block.id == theirs.id) {
                    return agree(same.hash, theirs.hash)
                        && agree(same.instructions.into(), theirs.instructions.into());
                }
                let is_near = |block: &&Block| block.id.0.abs_diff(theirs.id.0) <= NEAR;
                let before = ours[..place].iter().rev().take_while(is_near);
                let mut near = before.chain(ours[place..].iter().take_while(is_near));
                // Two blocks that `other` lists itself are no evidence against it.
                near.all(|block| {
                    can_coexist(block, theirs, order)
                        || find(&other.function.blocks, block.id).is_some()
                })
            })
    }

    /// Adds a layout that fits.
    pub(super) fn add(&mut self, mut other: Layout, adder: &mut Adder) {
        self.first_input = self.first_input.min(other.first_input);
        tables::add(&mut self.function, other.function, adder);
        tables::add_edges(&mut self.loose_edges, &mut other.loose_edges, adder);
    }

    /// The function, with all its edges.
    pub(super) fn into_function(mut self, adder: &mut Adder) -> Function {
        tables::add_edges(&mut self.function.successors, &mut self.loose_edges, adder);
        self.function
    }
}

fn find(blocks: &[Block], id: BlockId) -> Option<&Block> {
    // Where no block before it is missing, a block's id is its place.
    let guess = blocks.get(id.0 as usize).filter(|block| block.id == id);
    guess.or_else(|| Some(&blocks[blocks.binary_search_by_key(&id, |block| block.id).ok()?]))
}

/// Whether one numbering can have two blocks that are near each other.
fn can_coexist(a: &Block, b: &Block, order: BlockOrder) -> bool {
    let Some((ours, theirs)) = a.offset().zip(b.offset()) else { return true };
    match order {
        BlockOrder::Address => ours.wrapping_sub(theirs).cast_signed().cmp(&0) == a.id.cmp(&b.id),
        BlockOrder::DepthFirst => ours != theirs,
    }
}
