//! Which function holds the code of each record.
//!
//! Since clang 16 a record counts its addresses from a symbol, which it names by hash. Before
//! that, and after llvm-bolt, an absolute address starts a *chain*: each record goes on from the
//! last probe of the one before. What is not certain is dropped, since a probe at a wrong address
//! is worse than none.

mod by_symbol;
mod chain;

use std::ops::Range;

use elf_image::FunctionId;
use profile_core::large_vec;

use crate::Error;
use crate::hosts::Hosts;
use crate::layout::Layout;
use crate::scan::{Reach, Record};

/// Where a record's probes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// All are in one function. The first delta counts from `offset` in it, which may wrap.
    Within {
        function: FunctionId,
        offset: u32,
    },
    /// They may be in several functions; only reading the record tells. The first delta counts
    /// from the position `start`.
    Scattered {
        start: u64,
    },
    Dropped,
}

/// The placement of each of `records`.
pub(crate) fn place(
    records: &[Record<'_>],
    hosts: &Hosts,
    layout: &Layout<'_>,
) -> Result<Vec<Placement>, Error> {
    let mut placer = Placer { records, hosts, layout, placements: large_vec(records.len()) };
    placer.placements.resize(records.len(), Placement::Dropped);
    let (mut runs, mut first) = (large_vec(records.len()), 0);
    let continues =
        |a: &Record<'_>, b: &Record<'_>| a.section.id == b.section.id && b.reach != Reach::Anchored;
    // A compiler writes the records of one function together, sorted by GUID.
    let same_function = |a: &Record<'_>, b: &Record<'_>| a.host == b.host && a.guid < b.guid;
    for stretch in records.chunk_by(continues) {
        let (chain, others) = stretch.split_at(placer.chain_len(stretch));
        placer.place_chain(first, chain)?;
        first += chain.len();
        for run in others.chunk_by(same_function) {
            runs.push(first..first + run.len());
            first += run.len();
        }
    }
    placer.place_by_symbol(runs);
    Ok(placer.placements)
}

struct Placer<'a> {
    records: &'a [Record<'a>],
    hosts: &'a Hosts,
    layout: &'a Layout<'a>,
    placements: Vec<Placement>,
}

/// The records of one function: its own and those of inlinees that lost their call site.
type Run = Range<usize>;
