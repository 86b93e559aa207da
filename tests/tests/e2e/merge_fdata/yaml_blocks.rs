//! One function, with its blocks split in different ways.

use super::{assert_same, merge, profile};

/// `blocks` are id, offset, instructions and further keys.
fn layout(block_count: u32, blocks: &[(u32, u64, u32, &str)]) -> String {
    let blocks = blocks.iter().map(|(id, offset, instructions, keys)| {
        let hash = (offset + 1) << 16 | offset & 0xffff;
        format!("{{ bid: {id}, insns: {instructions}, hash: {hash:#x}, {keys} }}")
    });
    let blocks = blocks.collect::<Vec<_>>().join(", ");
    let keys = format!("nblocks: {block_count}, blocks: [ {blocks} ]");
    profile(&[&format!("name: f, fid: 1, hash: 0x1, exec: 0, {keys}")], "")
}

/// Both orders must give `expected`, with a warning if there are `words` for one.
#[track_caller]
fn check(a: &str, b: &str, expected: &str, words: &[&str]) {
    for run in [merge("", &[a, b]), merge("", &[b, a])] {
        assert_same(&if words.is_empty() { run.succeeds() } else { run.warns(words) }, expected);
    }
}

#[test]
fn blocks_are_lined_up_by_offset() {
    check(
        &layout(3, &[(0, 0, 2, "succ: [ { bid: 2, cnt: 1 } ]"), (2, 0x40, 1, "exec: 1")]),
        &layout(4, &[(0, 0, 2, "succ: [ { bid: 3, cnt: 10 } ]"), (3, 0x40, 1, "exec: 10")]),
        &layout(4, &[(0, 0, 2, "succ: [ { bid: 3, cnt: 11 } ]"), (3, 0x40, 1, "exec: 11")]),
        &[],
    );
}

#[test]
fn an_input_whose_offsets_step_back_fits_one_that_lists_fewer_blocks() {
    let (first, last) = ((0, 0, 1, ""), (2, 0x10, 1, ""));
    let all = layout(3, &[first, (1, 0x20, 1, "exec: 1"), last]);
    check(&all, &layout(3, &[first, last]), &all, &[]);
}

#[test]
fn of_equally_many_blocks_the_lowest_offsets_win() {
    check(
        &layout(4, &[(0, 0, 1, ""), (1, 0x20, 1, "exec: 1")]),
        &layout(4, &[(0, 0, 1, ""), (1, 0x10, 1, "exec: 5"), (2, 0x20, 1, "exec: 10")]),
        &layout(4, &[(0, 0, 1, ""), (1, 0x10, 1, "exec: 5"), (2, 0x20, 1, "exec: 11")]),
        &[],
    );
}

#[test]
fn calls_and_edges_of_a_split_block_go_to_their_piece() {
    let lists = |offset, target, count| {
        format!(
            "calls: [ {{ off: {offset}, fid: 1, cnt: {count} }} ], succ: [ {{ bid: {target}, cnt: {count} }} ]"
        )
    };
    let split =
        |count| layout(3, &[(0, 0, 2, ""), (1, 0x10, 3, &lists(4, 2, count)), (2, 0x30, 1, "")]);
    check(
        &layout(2, &[(0, 0, 5, &lists(0x14, 1, 1)), (1, 0x30, 1, "")]),
        &split(10),
        &split(11),
        &[],
    );
}

#[test]
fn a_block_that_only_the_other_numbering_lists_is_shifted_like_its_neighbours() {
    let (first, last) = ((0, 0, 1, ""), |id| (id, 0x80, 1, ""));
    check(
        &layout(8, &[first, (2, 0x20, 1, ""), (4, 0x40, 1, "exec: 7"), last(7)]),
        &layout(9, &[first, (3, 0x20, 1, ""), last(8)]),
        &layout(9, &[first, (3, 0x20, 1, ""), (5, 0x40, 1, "exec: 7"), last(8)]),
        &[],
    );
    check(
        &layout(8, &[first, (4, 0x40, 1, "exec: 7"), last(7)]),
        &layout(9, &[first, last(8)]),
        &layout(9, &[first, (4, 0x40, 1, "exec: 7"), last(8)]),
        &["guesses", ": f"],
    );
}

#[test]
fn an_edge_into_the_middle_of_a_block_is_reported() {
    let most = layout(3, &[(0, 0, 1, ""), (1, 0x10, 1, ""), (2, 0x20, 1, "")]);
    let other = layout(2, &[(0, 0, 1, "succ: [ { bid: 1, cnt: 7 } ]"), (1, 0x18, 1, "")]);
    check(&most, &other, &most, &["counts of 7", "could not be placed", ": f"]);
}

#[test]
fn offsets_wrap_in_functions_over_64_kib() {
    let large = |count, last, executions| {
        layout(count, &[(0, 0, 1, ""), (1, 0xfff0, 1, ""), (last, 0x1_0000, 1, executions)])
    };
    check(&large(3, 2, "exec: 1"), &large(4, 3, "exec: 10"), &large(4, 3, "exec: 11"), &[]);
}

#[test]
fn without_block_hashes_other_numberings_are_a_conflict() {
    let old = |count: u32| {
        let keys = format!("nblocks: {count}, blocks: [ {{ bid: 0, insns: 2 }} ]");
        profile(&[&format!("name: f, fid: 1, hash: 0x1, exec: 0, {keys}")], "")
    };
    merge("", &[old(2), old(3)]).fails(1, &["function f", "3 blocks", "2 blocks"]);
}
