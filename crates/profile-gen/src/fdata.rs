//! Stage one for BOLT's branch profiles: counts of edges become counts of ranges.
//!
//! fdata has the edges of each function's control flow graph, fall-throughs included, and its
//! calls. The code is cut into pieces that end at a branch or call, or before a branch's target.
//! A piece has run as often as control came in: by the records that lead to it, and from a call
//! just before it. But a call may throw or never return, so after a call the records that lead out
//! of the piece are trusted, where it has any way out that fdata would show.

use std::collections::BTreeSet;

use bolt_profile::fdata::{Location, Record, unescape};
use bstr::{BString, ByteSlice};
use elf_image::BoltNames;
use elf_image::code::{Flow, Instruction};
use perf_input::EXTERNAL;
use perf_input::unsymbolized::{Counted, Counts};
use rayon::prelude::*;

use crate::code::Kind;
use crate::stats::{Fit, bump};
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
    /// The jumps into the middle of a function that are recorded as going to its start. BOLT's
    /// instrumentation does that where the compiler has split a function, and also loses edges there.
    pub misdirected: u64,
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
    let (mut by_source, stats) = resolve(program, records);
    by_source.par_sort_unstable();
    let mut by_target: Vec<_> = by_source.iter().map(|&((from, to), n)| ((to, from), n)).collect();
    by_target.par_sort_unstable();

    let code = &program.code;
    let calls =
        || by_source.iter().filter(|((from, _), _)| kind_at(program, *from) == Some(Kind::Call));
    let is_continuation = |&((from, to), _): &Counted| code.call_before(to) == Some(from);
    let graph = Graph {
        by_source: &by_source,
        by_target: &by_target,
        // The translation moves the source of a fall-through to the start of its block.
        has_exact_sources: !is_translated,
        has_calls: !calls().all(is_continuation),
        has_continuations: !is_translated && calls().any(is_continuation),
    };

    let ends = by_source.iter().flat_map(|&((from, to), _)| [from, to]);
    let mut stretches: Vec<_> = ends.filter_map(|address| code.stretch_at(address)).collect();
    stretches.par_sort_unstable_by_key(|&(start, _)| start);
    stretches.dedup_by_key(|&mut (start, _)| start);
    let ranges = stretches.into_par_iter().flat_map_iter(|(start, bytes)| {
        graph.ranges(&code.instruction_set().decode(bytes, start).collect::<Vec<_>>())
    });
    let is_taken = |&&((from, to), _): &&Counted| {
        to != EXTERNAL && kind_at(program, from) != Some(Kind::Plain)
    };
    let branches = by_source.iter().filter(is_taken).copied().collect();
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
        if to.offset == 0 && jumps_past(program, source, target) {
            bump(&mut stats.misdirected, count);
            continue;
        }
        bump(&mut stats.used, count);
        // perf2bolt keeps the returns from other files, but the call has been counted already.
        let may_be_return = source == EXTERNAL || kind_at(program, source) == Some(Kind::Return);
        if !(may_be_return && to.offset > 0 && code.call_before(target).is_some()) {
            edges.push(((source, target), count));
        }
    }
    (edges, stats)
}

/// Whether the instruction at `source` jumps into the function at `start`, but not to its start.
fn jumps_past(program: &Program<'_>, source: u64, start: u64) -> bool {
    let code = &program.code;
    let Some((own_start, bytes)) = code.stretch_at(source).filter(|it| it.0 != start) else {
        return false;
    };
    let rest = &bytes[(source - own_start) as usize..];
    match code.instruction_set().decode(rest, source).next().map(|it| it.flow) {
        Some(Flow::Jump(target) | Flow::ConditionalJump(target)) => {
            target != start && code.stretch_at(target).is_some_and(|(other, _)| other == start)
        }
        _ => false,
    }
}

/// Whether BOLT has made `name` up, for code that has no symbol.
fn is_stub(name: &[u8]) -> bool {
    name.contains_str("@PLT") || name.starts_with(b"__BOLT_")
}

struct Graph<'a> {
    by_source: &'a [Counted],
    /// With the two addresses swapped.
    by_target: &'a [Counted],
    has_exact_sources: bool,
    /// Not so after `--instrument-calls=0`.
    has_calls: bool,
    /// Whether a call that ends a block has a record for going on to the next. Instrumentation
    /// writes these and perf2bolt does not.
    has_continuations: bool,
}

impl Graph<'_> {
    /// The pieces of one function that have run.
    fn ranges(&self, instructions: &[Instruction]) -> Vec<Counted> {
        let (Some(first), Some(last)) = (instructions.first(), instructions.last()) else {
            return Vec::new();
        };
        let recorded = starting_at(self.by_target, first.address, last.address).iter();
        let mut targets: Vec<_> = (instructions.iter())
            .filter_map(|instruction| match instruction.flow {
                Flow::Jump(target) | Flow::ConditionalJump(target) => Some(target),
                _ => None,
            })
            .chain(recorded.map(|&((to, _), _)| to))
            .collect();
        targets.sort_unstable();
        let starts_block = |address: u64| targets.binary_search(&address).is_ok();

        let mut ranges = Vec::new();
        let (mut block_start, mut before): (_, Option<(&Instruction, u64)>) = (first.address, None);
        for piece in instructions.chunk_by(|a, b| a.flow == Flow::Next && !starts_block(b.address))
        {
            let (start, end) = (piece[0].address, &piece[piece.len() - 1]);
            let entries = starting_at(self.by_target, start, start);
            let (incoming, outgoing) = (sum(entries.iter()), self.outgoing(end, last.end()));
            let count = match before {
                Some((call, called)) if matches!(call.flow, Flow::Call(_) | Flow::IndirectCall) => {
                    let is_from_block =
                        |&((_, from), _): &Counted| (block_start..start).contains(&from);
                    let is_recorded = (self.has_continuations && starts_block(start))
                        || entries.iter().any(is_from_block);
                    if is_recorded {
                        incoming
                    } else {
                        outgoing.unwrap_or(incoming.saturating_add(called))
                    }
                }
                // For BOLT, a conditional jump and the plain one after it end one block.
                Some((branch, _))
                    if incoming == 0
                        && piece.len() == 1
                        && matches!(
                            (branch.flow, end.flow),
                            (Flow::ConditionalJump(_), Flow::Jump(_))
                        ) =>
                {
                    self.second_jump(branch, end)
                }
                // No record leads to a landing pad.
                Some(_) if incoming == 0 => outgoing.unwrap_or(0),
                // Code that BOLT could not instrument leaves no record of its calls.
                None => incoming.max(outgoing.unwrap_or(0)),
                _ => incoming,
            };
            if count > 0 {
                ranges.push(((start, end.address), count));
            }
            block_start = if starts_block(start) { start } else { block_start };
            before = Some((end, count));
        }
        ranges
    }

    /// How often the piece that ends with `end` was left, if the records show that.
    fn outgoing(&self, end: &Instruction, function_end: u64) -> Option<u64> {
        let records = starting_at(self.by_source, end.address, end.address).iter();
        let goes_on = |&&((_, to), _): &&Counted| to == end.end() && to != function_end;
        match end.flow {
            _ if !self.has_exact_sources => None,
            Flow::Call(_) | Flow::IndirectCall if self.has_calls => {
                Some(sum(records.filter(|record| !goes_on(record))))
            }
            Flow::Next | Flow::ConditionalJump(_) => Some(sum(records)),
            // It may be a tail call.
            Flow::Jump(_) | Flow::IndirectJump if self.has_calls => Some(sum(records)),
            _ => None,
        }
    }

    /// How often `jump` ran, if it is a plain jump that follows the conditional jump `branch`.
    fn second_jump(&self, branch: &Instruction, jump: &Instruction) -> u64 {
        let (Flow::ConditionalJump(taken), Flow::Jump(target)) = (branch.flow, jump.flow) else {
            return 0;
        };
        let records = starting_at(self.by_source, branch.address, jump.address).iter();
        sum(records
            .filter(|&&((from, to), _)| to != taken && (to == target || from == jump.address)))
    }
}

/// The entries of a sorted table whose first address is from `first` to `last`.
fn starting_at(table: &[Counted], first: u64, last: u64) -> &[Counted] {
    let from = &table[table.partition_point(|&((address, _), _)| address < first)..];
    &from[..from.iter().take_while(|&&((address, _), _)| address <= last).count()]
}

fn sum<'a>(records: impl Iterator<Item = &'a Counted>) -> u64 {
    records.fold(0, |sum, &(_, count)| sum.saturating_add(count))
}
