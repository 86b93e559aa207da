//! Stage one for BOLT's branch profiles: counts of edges become counts of ranges.
//!
//! fdata has the edges of each function's control flow graph, fall-throughs included, and its
//! calls. They are moved to addresses, mended where instrumentation gets them wrong, and followed.

mod edges;
mod ranges;
mod repair;

use std::collections::BTreeSet;

use bolt_profile::fdata::{Location, Record, unescape};
use bstr::{BString, ByteSlice};
use elf_image::BoltNames;
use elf_image::code::{Flow, Instruction};
use perf_input::EXTERNAL;
use perf_input::unsymbolized::{Counted, Counts};
use profile_core::count::bump;
use rayon::prelude::*;

use self::edges::{Edges, jump_target};
use self::ranges::Graph;
use self::repair::{Changes, Repair};
use crate::code::Kind;
use crate::stats::Fit;
use crate::{Counters, Program};

/// What became of a BOLT profile. Each figure is a sum of the records' counts.
#[derive(Clone, Debug, Default)]
pub struct FdataStats {
    /// The records that were used.
    pub used: u64,
    /// The records between functions of other files.
    pub outside_code: u64,
    /// The records that name a symbol which the binary lacks.
    pub unknown_symbol: u64,
    /// Those symbols.
    pub unknown_names: BTreeSet<BString>,
    /// The records with an end at which no instruction starts.
    pub misaligned: u64,
    /// What was added to the edges that instrumentation had counted too low.
    pub restored: u64,
    /// How well the ends of the records fit.
    pub fit: Fit,
}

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
    let is_call = |((from, _), _): &&Counted| kind_at(program, *from) == Some(Kind::Call);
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
    let is_taken = |&&((from, to), _): &&Counted| {
        to != EXTERNAL && kind_at(program, from) != Some(Kind::Plain)
    };
    let branches = edges.by_source.iter().filter(is_taken).copied().collect();
    let counts = Counts { ranges: ranges.collect(), branches };
    (Counters::of_calls(vec![(Vec::new(), counts)], false), stats)
}

fn kind_at(program: &Program<'_>, address: u64) -> Option<Kind> {
    program.code.at(address).map(|instruction| instruction.kind)
}

/// The records as pairs of addresses, without returns.
fn resolve<'a>(
    program: &Program<'_>,
    records: impl Iterator<Item = Record<'a>>,
) -> (Vec<Counted>, FdataStats) {
    let (code, names) = (&program.code, BoltNames::new(&program.symbols));
    let (mut edges, mut stats) = (Vec::new(), FdataStats::default());
    // Consecutive records mostly share their function.
    let mut last: (&[u8], Option<u64>) = (b"", None);
    for record in records {
        let Record::Branch { from, to, count: count @ 1.., .. } = record else { continue };
        let [source, target] = [from, to].map(|location: Location<'a>| {
            if !location.is_symbol() || is_stub(location.name) {
                return Some(EXTERNAL);
            }
            if last.0 != location.name {
                last = (location.name, names.find(&unescape(location.name)).map(|it| it.address));
            }
            if last.1.is_none() && !stats.unknown_names.contains(location.name.as_bstr()) {
                stats.unknown_names.insert(location.name.into());
            }
            last.1.map(|start| start.saturating_add(location.offset))
        });
        let Some((source, target)) = source.zip(target) else {
            bump(&mut stats.unknown_symbol, count);
            continue;
        };
        let inside = [source, target].into_iter().filter(|&address| address != EXTERNAL);
        let aligned = inside.clone().filter(|&address| code.at(address).is_some()).count() as u64;
        let misaligned = inside.count() as u64 - aligned;
        stats.fit.add(aligned, misaligned, count);
        if aligned == 0 || misaligned > 0 {
            bump(
                if misaligned > 0 { &mut stats.misaligned } else { &mut stats.outside_code },
                count,
            );
            continue;
        }
        bump(&mut stats.used, count);
        // perf2bolt keeps the returns from other files, but the call has been counted already.
        let may_be_return = source == EXTERNAL || kind_at(program, source) == Some(Kind::Return);
        if !(may_be_return && to.offset > 0 && code.call_before(target).is_some()) {
            let target = if to.offset == 0 { true_target(program, source, target) } else { target };
            edges.push(((source, target), count));
        }
    }
    (edges, stats)
}

/// Instrumentation records a jump into the middle of another function, as between the parts of a
/// split one, as going to its `start`.
fn true_target(program: &Program<'_>, source: u64, start: u64) -> u64 {
    let is_within = |address| program.code.stretch_at(address).is_some_and(|it| it.0 == start);
    let target = decode_at(program, source).and_then(|it| jump_target(it.flow));
    let is_inside = |&target: &u64| is_within(target) && program.code.at(target).is_some();
    target.filter(is_inside).filter(|_| !is_within(source)).unwrap_or(start)
}

/// Whether any record goes on past a conditional jump to another function. Those of samples do,
/// and those of instrumentation never.
fn passes_conditional_tail_call(program: &Program<'_>, edges: &Edges) -> bool {
    edges.by_source.par_iter().any(|&((from, to), _)| match decode_at(program, from) {
        Some(jump @ Instruction { flow: Flow::ConditionalJump(target), .. }) => {
            let starts_function =
                || program.symbols_within(target..target.saturating_add(1)).any(|it| it.size > 0);
            let leaves = || program.code.stretch_at(from).is_some_and(|(own, _)| own != target);
            to == jump.end() && leaves() && starts_function()
        }
        _ => false,
    })
}

fn decode_at(program: &Program<'_>, address: u64) -> Option<Instruction> {
    let (start, bytes) = program.code.stretch_at(address)?;
    program.code.instruction_set().decode(&bytes[(address - start) as usize..], address).next()
}

/// Whether BOLT has made `name` up, for code that has no symbol.
fn is_stub(name: &[u8]) -> bool {
    name.contains_str("@PLT") || name.starts_with(b"__BOLT_")
}
