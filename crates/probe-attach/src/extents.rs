//! Which bytes each listed block covers, found without a control-flow graph.
//!
//! - A block's hash holds the low 16 bits of its start. In a longer function that leaves a few
//!   candidates, of which the code and the block's number rule out all but one.
//! - It ends after `insns` instructions. A profile that came through BOLT's address translation has
//!   no `insns`; there a block ends where the next one must start.

use std::ops::Range;

use bolt_profile::yaml::{Block, BlockOrder, Function};

use crate::Obstacle;
use crate::outline::{Code, Outline};

/// The distance between the offsets that one block hash stands for.
const WRAP: u64 = 1 << 16;

/// The offsets that each of `function`'s listed blocks covers.
pub(crate) fn of_blocks(
    function: &Function,
    order: BlockOrder,
    code: Code<'_>,
) -> Result<Vec<Range<u64>>, Obstacle> {
    let blocks = &function.blocks;
    let starts = blocks.iter().map(|block| block.offset().map(u64::from));
    let mut starts = starts.collect::<Option<Vec<_>>>().ok_or(Obstacle::NoBlockHash)?;
    let is_long = code.len() > WRAP && !blocks.is_empty();
    let needs_outline = is_long || blocks.iter().any(|block| block.instructions == 0);
    let outline = needs_outline.then(|| Outline::of(code)).transpose()?;
    match (&outline, order) {
        (Some(outline), BlockOrder::Address) if is_long => {
            unwrap_starts(&mut starts, function, outline, code)?;
        }
        _ if is_long => return Err(Obstacle::Ambiguous),
        _ => {}
    }

    let mut sorted = starts.clone();
    sorted.sort_unstable();
    let extent = |(nth, (block, &start)): (usize, (&Block, &u64))| {
        let is_adjacent =
            |next: &Block| order == BlockOrder::Address && next.id.0 - 1 == block.id.0;
        let adjacent = blocks.get(nth + 1).is_some_and(is_adjacent).then(|| starts[nth + 1]);
        let later = sorted.get(sorted.partition_point(|&other| other <= start));
        let limit = adjacent.or(later.copied()).unwrap_or(code.len());
        let end = match &outline {
            Some(outline) if !outline.is_boundary(start) => return Err(Obstacle::Misfit),
            Some(outline) if block.instructions == 0 => {
                outline.next_leader(start).map_or(limit, |leader| leader.min(limit))
            }
            _ => code.end_of(start, block.instructions)?,
        };
        let fits = (start..=limit).contains(&end) && adjacent.is_none_or(|next| next == end);
        if fits { Ok(start..end) } else { Err(Obstacle::Misfit) }
    };
    blocks.iter().zip(&starts).enumerate().map(extent).collect()
}

/// Adds to `starts`, which rise with the blocks' numbers, the multiples of [`WRAP`] that they lost.
///
/// The lowest choice for all blocks and the highest one must be the same.
fn unwrap_starts(
    starts: &mut [u64],
    function: &Function,
    outline: &Outline,
    code: Code<'_>,
) -> Result<(), Obstacle> {
    // What the block covers at least, if it can start at `start`.
    let extent_at = |block: &Block, start| {
        let numbers = || outline.block_numbers(start, function.block_count);
        (outline.is_boundary(start) && numbers().contains(&(block.id.0 as usize))).then_some(())?;
        let end = code.end_of(start, block.instructions).ok()?;
        outline.next_leader(start).is_none_or(|leader| end <= leader).then_some(start..end)
    };
    let candidates = |low_bits: u64, from: u64, to: u64| {
        let wraps = from.saturating_sub(low_bits).div_ceil(WRAP)..(to + WRAP - low_bits) / WRAP;
        wraps.map(move |wraps| wraps * WRAP + low_bits)
    };

    let mut floor = 0;
    for (block, start) in function.blocks.iter().zip(&mut *starts) {
        let lowest = candidates(*start, floor, code.len()).find_map(|at| extent_at(block, at));
        Range { start: *start, end: floor } = lowest.ok_or(Obstacle::Misfit)?;
    }
    let mut ceiling = code.len();
    for (block, &start) in function.blocks.iter().zip(&*starts).rev() {
        let higher = candidates(start % WRAP, start + 1, ceiling);
        if higher.filter_map(|at| extent_at(block, at)).any(|extent| extent.end <= ceiling) {
            return Err(Obstacle::Ambiguous);
        }
        ceiling = start;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use bolt_profile::yaml::BlockId;
    use elf_image::code::InstructionSet;

    use super::*;

    const NOP: u8 = 0x90;
    const RET: u8 = 0xc3;

    /// The starts and ends of `blocks`, given as `bid`, offset and `insns`, in x86 code.
    fn extents(
        bytes: &[u8],
        (order, block_count): (BlockOrder, u32),
        blocks: &[(u32, u64, u32)],
    ) -> Result<Vec<(u64, u64)>, Obstacle> {
        let blocks = blocks.iter().map(|&(id, offset, instructions)| Block {
            id: BlockId(id),
            instructions,
            hash: 1 << 32 | (offset % WRAP),
            ..Block::default()
        });
        let function = Function { block_count, blocks: blocks.collect(), ..Function::default() };
        let code = Code { instruction_set: InstructionSet::X86_64, bytes };
        let extents = of_blocks(&function, order, code)?;
        Ok(extents.into_iter().map(|extent| (extent.start, extent.end)).collect())
    }

    fn by_address(block_count: u32) -> (BlockOrder, u32) {
        (BlockOrder::Address, block_count)
    }

    /// Four blocks.
    const BRANCHES: &[u8] = &[
        0xf0, 0xff, 0x07, // 0: lock incl (%rdi)
        0x74, 0x03, //       3: je 8
        0xeb, 0x02, //       5: jmp 9
        NOP,  //             7
        NOP,  //             8
        RET,  //             9
    ];

    #[test]
    fn a_lock_prefix_counts_as_an_instruction() {
        let found = extents(BRANCHES, by_address(4), &[(0, 0, 4), (2, 8, 1)]);
        assert_eq!(found, Ok(vec![(0, 7), (8, 9)]));
    }

    #[test]
    fn without_a_count_a_block_ends_where_another_must_start() {
        let found = extents(BRANCHES, by_address(4), &[(0, 0, 0), (2, 8, 0)]);
        assert_eq!(found, Ok(vec![(0, 7), (8, 9)]));
        // Only the profile knows of the landing pad at 2.
        let found = extents(&[NOP, NOP, NOP, RET], by_address(2), &[(0, 0, 0), (1, 2, 0)]);
        assert_eq!(found, Ok(vec![(0, 2), (2, 4)]));
    }

    #[test]
    fn depth_first_numbers_say_nothing_of_neighbours() {
        let found = extents(BRANCHES, (BlockOrder::DepthFirst, 4), &[(1, 9, 1), (2, 8, 1)]);
        assert_eq!(found, Ok(vec![(9, 10), (8, 9)]));
    }

    #[test]
    fn blocks_of_other_code_do_not_fit() {
        let misfits: &[&[_]] = &[
            &[(0, 0, 3), (1, 7, 1)],
            &[(0, 0, 6), (2, 8, 1)],
            &[(3, 9, 2)],
            &[(3, 11, 1)],
            &[(1, 1, 0)],
            &[(1, 8, 0), (2, 7, 0)],
        ];
        for blocks in misfits {
            assert_eq!(
                extents(BRANCHES, by_address(4), blocks),
                Err(Obstacle::Misfit),
                "{blocks:?}"
            );
        }
        assert_eq!(
            extents(&[0x06], by_address(1), &[(0, 0, 1)]),
            Err(Obstacle::UnknownInstruction)
        );
    }

    #[test]
    fn in_a_long_function_a_blocks_number_tells_its_place() {
        // Every candidate looks the same, and more than 64 KiB are not listed.
        let code = [NOP, NOP, NOP, RET].repeat(50_000);
        for count in [4, 0] {
            let blocks = [(1, 4, count), (40_000, 160_000, count)];
            let found = extents(&code, by_address(50_000), &blocks);
            assert_eq!(found, Ok(vec![(4, 8), (160_000, 160_004)]));
        }
    }

    #[test]
    fn in_a_long_function_nothing_is_guessed() {
        // A jump table leads to every other instruction.
        let (code, layout) = (vec![NOP; 100_000], by_address(50_000));
        assert_eq!(extents(&code, layout, &[(5, 10, 2)]), Err(Obstacle::Ambiguous));
        let found = extents(&code, layout, &[(5, 10, 2), (20_000, 40_000, 2), (33_000, 66_000, 2)]);
        assert_eq!(found, Ok(vec![(10, 12), (40_000, 40_002), (66_000, 66_002)]));
        let depth_first = (BlockOrder::DepthFirst, 50_000);
        assert_eq!(extents(&code, depth_first, &[(0, 0, 2)]), Err(Obstacle::Ambiguous));
    }
}
