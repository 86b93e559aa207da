//! A function's code, and as much of its blocks as a sweep from front to back shows.

use std::ops::Range;

use elf_image::code::{Flow, Instruction, InstructionSet};

use crate::Obstacle;

/// The bytes of one function. All places in it are offsets.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub(crate) instruction_set: InstructionSet,
    pub(crate) bytes: &'a [u8],
}

impl Code<'_> {
    pub(crate) fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Where `count` instructions from `start` end, counted as LLVM does.
    pub(crate) fn end_of(&self, start: u64, count: u32) -> Result<u64, Obstacle> {
        let rest = self.bytes.get(start as usize..).ok_or(Obstacle::Misfit)?;
        let mut instructions = self.instruction_set.decode(rest, start);
        let (mut end, mut counted) = (start, 0);
        while counted < u64::from(count) {
            let instruction = known(instructions.next().ok_or(Obstacle::Misfit)?)?;
            counted += 1 + u64::from(instruction.starts_with_lock);
            end = instruction.end();
        }
        Ok(end)
    }
}

fn known(instruction: Instruction) -> Result<Instruction, Obstacle> {
    match instruction.flow {
        Flow::Invalid => Err(Obstacle::UnknownInstruction),
        _ => Ok(instruction),
    }
}

/// Where instructions start, and where blocks must.
///
/// BOLT has further blocks where only a jump table or an exception leads, and code falls into them.
pub(crate) struct Outline {
    /// For each offset, up to and including the function's length.
    is_boundary: Vec<bool>,
    /// The start, the targets of direct jumps, and what follows a jump or return. Sorted.
    leaders: Vec<u64>,
}

impl Outline {
    pub(crate) fn of(code: Code<'_>) -> Result<Outline, Obstacle> {
        let (mut is_boundary, mut leaders) = (vec![false; code.bytes.len() + 1], vec![0]);
        let is_inside = |target| target < code.len();
        let mut previous = Flow::Next;
        for instruction in code.instruction_set.decode(code.bytes, 0) {
            let Instruction { address, flow, .. } = known(instruction)?;
            is_boundary[address as usize] = true;
            let starts_block = match (previous, flow) {
                // BOLT keeps both ways of a branch in one block, unless one is a tail call.
                (Flow::ConditionalJump(a), Flow::Jump(b)) => !is_inside(a) || !is_inside(b),
                (Flow::ConditionalJump(_) | Flow::Jump(_), _) => true,
                (Flow::IndirectJump | Flow::Return, _) => true,
                _ => false,
            };
            leaders.extend(starts_block.then_some(address));
            if let Flow::Jump(target) | Flow::ConditionalJump(target) = flow {
                leaders.extend(is_inside(target).then_some(target));
            }
            previous = flow;
        }
        is_boundary[code.bytes.len()] = true;
        leaders.sort_unstable();
        leaders.dedup();
        Ok(Outline { is_boundary, leaders })
    }

    pub(crate) fn is_boundary(&self, offset: u64) -> bool {
        self.is_boundary.get(offset as usize) == Some(&true)
    }

    /// The first place after `offset` where a block must start.
    pub(crate) fn next_leader(&self, offset: u64) -> Option<u64> {
        self.leaders.get(self.leaders.partition_point(|&leader| leader <= offset)).copied()
    }

    /// The numbers that a block at `start` can have, if `block_count` blocks are numbered by address.
    pub(crate) fn block_numbers(&self, start: u64, block_count: u32) -> Range<usize> {
        let unseen = (block_count as usize).saturating_sub(self.leaders.len());
        let imagined = self.leaders.len().saturating_sub(block_count as usize);
        match self.leaders.binary_search(&start) {
            Ok(before) => before.saturating_sub(imagined)..before + unseen + 1,
            // This block is itself one of the unseen.
            Err(before) => before.saturating_sub(imagined)..before + unseen,
        }
    }
}
