//! Stage one for BOLT's branch profiles: counts of edges become counts of ranges.
//!
//! fdata has the edges of each function's control flow graph, fall-throughs included, and its
//! calls. They are moved to addresses, mended where instrumentation gets them wrong, and followed.

mod edges;
mod ranges;
mod repair;
mod resolve;

use bolt_profile::fdata::Record;
use elf_image::code::{Flow, Instruction};
use perf_input::EXTERNAL;
use perf_input::unsymbolized::{Counted, Counts};
use rayon::prelude::*;

use self::edges::Edges;
use self::ranges::Graph;
use self::repair::{Changes, Repair};
pub use self::resolve::FdataStats;
use self::resolve::resolve;
use crate::code::Kind;
use crate::{Counters, Program};

/// The counts for the branch `records` of a BOLT profile of `program`. `is_translated` says that
/// they were taken on the binary that BOLT made of it.
pub fn count_fdata<'a>(
    program: &Program<'_>,
    records: impl Iterator<Item = Record<'a>>,
    is_translated: bool,
) -> (Counters, FdataStats) {
    let (resolved, mut stats) = resolve(program, records);
    let edges = Edges::new(resolved);

    let code = &program.code;
    let is_call = |((from, _), _): &&Counted| code.kind_at(*from) == Some(Kind::Call);
    let calls = || edges.by_source.iter().filter(is_call);
    let is_continuation = |&((from, to), _): &Counted| code.call_before(to) == Some(from);
    let has_calls = !calls().all(is_continuation);
    let has_continuations = !is_translated && calls().any(is_continuation);

    let ends = edges.by_source.iter().flat_map(|&((from, to), _)| [from, to]);
    let mut stretches: Vec<_> = ends.filter_map(|address| code.stretch_at(address)).collect();
    stretches.par_sort_unstable_by_key(|&(start, _)| start);
    stretches.dedup_by_key(|&mut (start, _)| start);
    let functions = stretches
        .par_iter()
        .map(|&(start, bytes)| code.instruction_set().decode(bytes, start).collect::<Vec<_>>());

    let edges = if is_translated || passes_conditional_tail_call(program, &edges) {
        edges
    } else {
        let repair = Repair { edges: &edges, has_calls };
        let changes = functions.clone().map(|function| repair.function(&function));
        let changes = changes.reduce(Changes::default, Changes::plus);
        stats.restored = changes.added();
        changes.apply(edges, |address| code.at(address).is_some())
    };
    // The translation moves the source of a fall-through to the start of its block.
    let graph =
        Graph { edges: &edges, has_exact_sources: !is_translated, has_calls, has_continuations };
    let ranges = functions.flat_map_iter(|function| graph.ranges(&function));
    let is_taken =
        |&&((from, to), _): &&Counted| to != EXTERNAL && code.kind_at(from) != Some(Kind::Plain);
    let branches = edges.by_source.iter().filter(is_taken).copied().collect();
    let counts = Counts { ranges: ranges.collect(), branches };
    (Counters::flat(counts), stats)
}

/// Whether any record goes on past a conditional jump to another function. Those of samples do,
/// and those of instrumentation never.
fn passes_conditional_tail_call(program: &Program<'_>, edges: &Edges) -> bool {
    edges.by_source.par_iter().any(|&((from, to), _)| match program.code.decode_at(from) {
        Some(jump @ Instruction { flow: Flow::ConditionalJump(target), .. }) => {
            let starts_function =
                || program.symbols_within(target..target.saturating_add(1)).any(|it| it.size > 0);
            let leaves = || program.code.stretch_at(from).is_some_and(|(own, _)| own != target);
            to == jump.end() && leaves() && starts_function()
        }
        _ => false,
    })
}
