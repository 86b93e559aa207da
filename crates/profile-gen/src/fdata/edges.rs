//! The records of a BOLT profile, at addresses.

use elf_image::code::{Flow, Instruction};
use perf_input::unsymbolized::{Counted, Counts};
use rayon::prelude::*;

/// Edges, which can be looked up by either end.
pub(super) struct Edges {
    pub(super) by_source: Vec<Counted>,
    /// With the two addresses swapped.
    by_target: Vec<Counted>,
}

impl Edges {
    /// Adds up the edges that have the same ends.
    pub(super) fn new(branches: Vec<Counted>) -> Edges {
        let mut counts = Counts { ranges: Vec::new(), branches };
        counts.settle();
        let by_source = counts.branches;
        let mut by_target: Vec<_> =
            by_source.iter().map(|&((from, to), count)| ((to, from), count)).collect();
        by_target.par_sort_unstable();
        Edges { by_source, by_target }
    }

    /// Those whose source is from `first` to `last`.
    pub(super) fn leaving(&self, first: u64, last: u64) -> &[Counted] {
        starting_at(&self.by_source, first, last)
    }

    /// Those that lead to `address`, each with its target first.
    pub(super) fn entering(&self, address: u64) -> &[Counted] {
        starting_at(&self.by_target, address, address)
    }

    /// Tells whether a jump or a record leads to an address within `function`.
    pub(super) fn block_starts(&self, function: &[Instruction]) -> impl Fn(u64) -> bool + use<> {
        let ends = function.first().zip(function.last());
        let recorded = ends
            .into_iter()
            .flat_map(|(first, last)| starting_at(&self.by_target, first.address, last.address));
        let jumps = function.iter().filter_map(|instruction| jump_target(instruction.flow));
        let mut targets: Vec<_> = jumps.chain(recorded.map(|&((to, _), _)| to)).collect();
        targets.sort_unstable();
        move |address| targets.binary_search(&address).is_ok()
    }
}

/// Where a direct jump goes.
pub(super) fn jump_target(flow: Flow) -> Option<u64> {
    match flow {
        Flow::Jump(target) | Flow::ConditionalJump(target) => Some(target),
        _ => None,
    }
}

pub(super) fn is_call(flow: Flow) -> bool {
    matches!(flow, Flow::Call(_) | Flow::IndirectCall)
}

/// The entries of a sorted table whose first address is from `first` to `last`.
fn starting_at(table: &[Counted], first: u64, last: u64) -> &[Counted] {
    let from = &table[table.partition_point(|&((address, _), _)| address < first)..];
    &from[..from.iter().take_while(|&&((address, _), _)| address <= last).count()]
}

pub(super) fn sum<'a>(records: impl Iterator<Item = &'a Counted>) -> u64 {
    records.fold(0, |sum, &(_, count)| sum.saturating_add(count))
}
