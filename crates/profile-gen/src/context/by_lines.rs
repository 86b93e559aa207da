//! Contexts from DWARF lines.

use std::ops::Range;

use perf_input::unsymbolized::{Counted, Counts};
use profile_core::count::bump;
use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Attributes, Frame, Location};

use super::batches::{Batch, in_batches};
use super::{GrowingRecords, Record, Records};
use crate::coverage::Coverage;
use crate::functions::Functions;
use crate::scopes::{Place, ScopeKey, Span};
use crate::trie::{Call, ContextId, Trie};
use crate::{Counters, Program, Shortening};

/// The counts of a function's own code under one chain of callers.
#[derive(Debug, Default)]
pub(crate) struct Inlined {
    pub(crate) counts: Counts,
    was_inlined: bool,
}

impl Inlined {
    pub(crate) fn append(&mut self, other: Inlined) {
        self.counts.append(other.counts);
        self.was_inlined |= other.was_inlined;
    }
}

/// Takes all contexts out of `counters`, with the inlined calls between their addresses spelled
/// out. A context starts after the innermost call without DWARF, where llvm-profgen drops its
/// counts. Those of code without DWARF go to the root.
pub(crate) fn by_frames(
    program: &Program<'_>,
    functions: &Functions,
    counters: &mut Counters,
    shortening: Shortening,
) -> Trie<Inlined> {
    let mut trie = counters.by_frames.take().unwrap_or_default();
    let expand = |calls: &[u64], counts: &Counts, batch: &mut Batch<Inlined>| {
        let (mut callers, mut frames) = (Vec::new(), Vec::new());
        for &call in calls {
            match functions.place_at(call) {
                Some(place) => push_frames(program, place, &mut callers),
                None => callers.clear(),
            }
        }
        for (leaf, counts) in split_by_scope(program, functions, counts) {
            let Some(leaf) = leaf else {
                batch.push(&[], Inlined { counts, was_inlined: false });
                continue;
            };
            frames.clone_from(&callers);
            if let Some(site) = leaf.caller() {
                push_frames(program, site, &mut frames);
            }
            shortening.apply(&mut frames);
            frames.push(leaf.leaf_frame());
            batch.push(&frames, Inlined { counts, was_inlined: leaf.caller().is_some() });
        }
    };
    in_batches(std::mem::take(&mut counters.by_calls), expand, |frames, inlined| {
        let context = trie.insert(frames);
        trie[context].append(inlined);
    });
    trie.values.par_iter_mut().for_each(|value| value.counts.settle());
    trie
}

/// Appends the frames of `site` from the outside in, as a profile has them.
fn push_frames(program: &Program<'_>, site: Place<'_>, frames: &mut Vec<Frame>) {
    let start = frames.len();
    site.push_frames(frames);
    frames[start..]
        .iter_mut()
        .for_each(|it| it.location = program.discriminators.base(it.location));
}

/// Cuts the ranges wherever the inlined calls change, and sorts them and the branches by scope.
fn split_by_scope<'a>(
    program: &Program<'_>,
    functions: &'a Functions,
    counts: &Counts,
) -> impl Iterator<Item = (Option<Place<'a>>, Counts)> + use<'a> {
    type Scopes<'a> = FxHashMap<Option<ScopeKey>, (Option<Place<'a>>, Counts)>;
    fn counts_of<'a, 's>(scopes: &'s mut Scopes<'a>, place: Option<Place<'a>>) -> &'s mut Counts {
        let key = place.map(|place| place.scope_key());
        &mut scopes.entry(key).or_insert_with(|| (place, Counts::default())).1
    }
    let mut scopes = Scopes::default();
    for &((first, last), count) in &counts.ranges {
        let mut instructions = places(program, functions, first..last.saturating_add(1)).peekable();
        while let Some((start, place)) = instructions.next() {
            let mut end = start;
            while let Some((next, _)) =
                instructions.next_if(|&(_, next)| have_same_callers(place, next))
            {
                end = next;
            }
            counts_of(&mut scopes, place).ranges.push(((start, end), count));
        }
    }
    for &branch @ ((from, _), _) in &counts.branches {
        counts_of(&mut scopes, functions.place_at(from)).branches.push(branch);
    }
    scopes.into_values()
}

/// Each instruction within `addresses`, and where it came from.
fn places<'a>(
    program: &Program<'_>,
    functions: &'a Functions,
    addresses: Range<u64>,
) -> impl Iterator<Item = (u64, Option<Place<'a>>)> {
    let (mut lines, mut spans): (_, &[Span]) = (None, &[]);
    program.code.within(addresses).map(move |instruction| {
        let address = instruction.address;
        while spans.first().is_some_and(|span| span.addresses.end <= address) {
            spans = &spans[1..];
        }
        if spans.first().is_none_or(|span| span.addresses.start > address) {
            lines = functions.part_at(address).and_then(|part| functions.lines_of(part));
            spans = lines.map_or(&[], |lines| lines.spans_from(address));
        }
        let span = spans.first().filter(|span| span.addresses.start <= address);
        (address, lines.zip(span).map(|(lines, span)| lines.place(span)))
    })
}

fn have_same_callers(a: Option<Place<'_>>, b: Option<Place<'_>>) -> bool {
    a.zip(b).is_some_and(|(a, b)| {
        a.scope_key() == b.scope_key() || a.frames().skip(1).eq(b.frames().skip(1))
    })
}

/// The record of each context of `trie`.
pub(crate) fn records_by_lines(
    program: &Program<'_>,
    functions: &Functions,
    mut trie: Trie<Inlined>,
    totals_from_lines: bool,
) -> Records {
    let values = std::mem::take(&mut trie.values).into_par_iter().enumerate();
    let count = |(index, inlined): (usize, Inlined)| {
        let has_record = index != ContextId::ROOT.index() && !inlined.counts.is_empty();
        let mut record = has_record.then(|| own_record(program, functions, &inlined));
        let calls = calls(program, functions, &inlined.counts, record.as_mut());
        (record, calls)
    };
    let (records, calls): (Vec<_>, Vec<_>) = values.map(count).unzip();
    let mut records = trie.with_values(records);
    for (caller, calls) in records.ids().zip(calls) {
        for (site, callee, count) in calls {
            let context = records.step(Call { caller, site, callee });
            bump(&mut records[context].get_or_insert_default().head, count);
        }
    }
    infer_calls(&mut records);
    records.values.par_iter_mut().flatten().for_each(|record| {
        if totals_from_lines {
            record.total = record.lines.iter().fold(0, |sum, line| sum.saturating_add(line.1));
        }
        record.raise_lines_to_calls();
    });
    records.finish()
}

/// Here the total counts each instruction, not each byte, and nothing is filled with zeros.
fn own_record(program: &Program<'_>, functions: &Functions, inlined: &Inlined) -> Record {
    let mut record = Record::default();
    if inlined.was_inlined {
        record.attributes = Attributes::WAS_INLINED;
    }
    let coverage = Coverage::new(inlined.counts.ranges.iter().copied());
    for (piece, count) in coverage.pieces().filter(|&(_, count)| count > 0) {
        for Place { location, .. } in places(program, functions, piece).filter_map(|(_, it)| it) {
            let runs = count.saturating_mul(program.discriminators.duplication_factor(location));
            let line = record.line(program.discriminators.base(location));
            *line = runs.max(*line);
            bump(&mut record.total, count);
        }
    }
    record
}

/// The branches that are calls, which also become targets in `caller`. Their sites keep their raw
/// discriminators, as in llvm-profgen 22.
fn calls(
    program: &Program<'_>,
    functions: &Functions,
    counts: &Counts,
    mut caller: Option<&mut Record>,
) -> Vec<(Location, NameId, u64)> {
    let call = |&((from, to), count): &Counted| {
        let callee = functions.callee_at(to)?;
        let Some((caller, site)) = caller.as_deref_mut().zip(functions.place_at(from)) else {
            return Some((Location::default(), callee, count));
        };
        caller.add_call(program.discriminators.base(site.location), callee, count);
        Some((site.location, callee, count))
    };
    counts.branches.iter().filter_map(call).collect()
}

/// No branch leads into an inlined function, so its caller gets a call for each of its entries.
fn infer_calls(records: &mut GrowingRecords) {
    // Callees come first, since this changes the entries of their callers.
    for context in records.ids().rev() {
        let Call { caller, site, callee } = records.call(context);
        if let Some(record) = records[context].as_ref().filter(|record| record.head == 0)
            && caller != ContextId::ROOT
        {
            let entries = if record.lines.is_empty() { 1 } else { record.entries() };
            let caller = records[caller].get_or_insert_default();
            caller.add_call(site, callee, entries);
            caller.add_samples(site, entries);
        }
    }
}
