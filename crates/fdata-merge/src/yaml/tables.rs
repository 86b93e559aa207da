//! Adding up functions whose blocks have the same numbers, as joins of sorted tables.

use std::cmp::Ordering;
use std::mem::take;

use bolt_profile::yaml::{
    Block, Call, CallProbe, Function, FunctionId, Llvm19Probe, ProbeGroup, Successor,
};
use profile_core::count::{Adder, Weight};

/// A row of a table that is kept sorted.
trait Row: Default {
    /// Rows that compare equal are the same thing.
    fn compare(&self, other: &Self) -> Ordering;

    /// Takes in an equal row.
    fn absorb(&mut self, _other: &Self, _adder: &mut Adder) {}
}

impl Row for Block {
    fn compare(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }

    fn absorb(&mut self, other: &Self, adder: &mut Adder) {
        // Where these differ, one is 0 for "not known".
        self.instructions = self.instructions.max(other.instructions);
        self.hash = self.hash.max(other.hash);
        adder.add(&mut self.executions, other.executions);
        adder.add(&mut self.events, other.events);
    }
}

impl Row for Call {
    fn compare(&self, other: &Self) -> Ordering {
        let key = |call: &Call| (call.block, call.offset, call.callee, call.entry);
        key(self).cmp(&key(other))
    }

    fn absorb(&mut self, other: &Self, adder: &mut Adder) {
        adder.add(&mut self.count, other.count);
        adder.add(&mut self.mispredicts, other.mispredicts);
        self.probe = self.probe.max(other.probe);
    }
}

impl Row for Successor {
    fn compare(&self, other: &Self) -> Ordering {
        (self.block, self.target).cmp(&(other.block, other.target))
    }

    fn absorb(&mut self, other: &Self, adder: &mut Adder) {
        adder.add(&mut self.count, other.count);
        adder.add(&mut self.mispredicts, other.mispredicts);
    }
}

impl Row for ProbeGroup {
    fn compare(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

impl Row for Llvm19Probe {
    fn compare(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

/// Sorts the tables, and adds up rows that are the same thing. Probes may rightly repeat.
pub(super) fn normalize(function: &mut Function, adder: &mut Adder) {
    coalesce(&mut function.blocks, adder);
    coalesce(&mut function.calls, adder);
    coalesce(&mut function.successors, adder);
    sort(&mut function.probes);
    sort(&mut function.llvm19.probes);
}

fn coalesce<R: Row>(rows: &mut Vec<R>, adder: &mut Adder) {
    sort(rows);
    rows.dedup_by(|later, kept| {
        let is_same = kept.compare(later).is_eq();
        if is_same {
            kept.absorb(later, adder);
        }
        is_same
    });
}

/// Rows are out of order only within their blocks, and a stable sort is quick on such runs.
fn sort<R: Row>(rows: &mut [R]) {
    rows.sort_by(R::compare);
}

/// Adds `other` to `total`. Both are normalized.
pub(super) fn add(total: &mut Function, mut other: Function, adder: &mut Adder) {
    adder.add(&mut total.executions, other.executions);
    adder.add(&mut total.external_entries, other.external_entries);
    join(&mut total.blocks, &mut other.blocks, adder);
    join(&mut total.calls, &mut other.calls, adder);
    join(&mut total.successors, &mut other.successors, adder);
    join(&mut total.probes, &mut other.probes, adder);
    join(&mut total.llvm19.probes, &mut other.llvm19.probes, adder);
    total.llvm19.guid = total.llvm19.guid.max(other.llvm19.guid);
    total.llvm19.checksum = total.llvm19.checksum.max(other.llvm19.checksum);
}

/// Adds one sorted table of edges to another.
pub(super) fn add_edges(total: &mut Vec<Successor>, other: &mut [Successor], adder: &mut Adder) {
    join(total, other, adder);
}

/// Works in place, since after the first few inputs there is seldom a new row.
fn join<R: Row>(total: &mut Vec<R>, other: &mut [R], adder: &mut Adder) {
    let (mut place, mut new) = (0, 0);
    for index in 0..other.len() {
        let row = &other[index];
        place += total[place..].iter().take_while(|known| known.compare(row).is_lt()).count();
        match total.get_mut(place).filter(|known| known.compare(row).is_eq()) {
            Some(known) => {
                known.absorb(row, adder);
                place += 1;
            }
            None => {
                other.swap(new, index);
                new += 1;
            }
        }
    }
    // Merge the new rows in from the back.
    let mut old = total.len();
    total.reserve_exact(new);
    total.resize_with(old + new, R::default);
    while new > 0 {
        if old > 0 && total[old - 1].compare(&other[new - 1]).is_gt() {
            total.swap(old - 1, old + new - 1);
            old -= 1;
        } else {
            total[old + new - 1] = take(&mut other[new - 1]);
            new -= 1;
        }
    }
}

/// Multiplies every count.
pub(super) fn scale(function: &mut Function, weight: Weight, adder: &mut Adder) {
    let Function { executions, external_entries, blocks, calls, successors, .. } = function;
    [[executions, external_entries]]
        .into_iter()
        .chain(blocks.iter_mut().map(|block| [&mut block.executions, &mut block.events]))
        .chain(calls.iter_mut().map(|call| [&mut call.count, &mut call.mispredicts]))
        .chain(successors.iter_mut().map(|edge| [&mut edge.count, &mut edge.mispredicts]))
        .flatten()
        .for_each(|count| *count = adder.scale(*count, weight));
}

/// The sum of the counts that show how hot a function is.
pub(super) fn heat(function: &Function) -> u128 {
    let events = function.blocks.iter().map(|block| block.events);
    let calls = function.calls.iter().map(|call| call.count);
    let edges = function.successors.iter().map(|edge| edge.count);
    events.chain(calls).chain(edges).chain([function.executions]).map(u128::from).sum()
}

/// Removes all that points into the inline tree, and says whether there was any.
pub(super) fn strip_probes(function: &mut Function) -> bool {
    let mut had_probes = !take(&mut function.probes).is_empty();
    for call in &mut function.calls {
        had_probes |= take(&mut call.probe) != CallProbe::default();
    }
    had_probes
}

/// Sorts calls by their final callees, and gives all targets of an instruction its probe. llvm-bolt
/// lists a call that never ran only to carry the probe, so that item goes once there is a real target.
pub(super) fn settle_calls(calls: &mut Vec<Call>, adder: &mut Adder) {
    coalesce(calls, adder);
    let same_site = |a: &Call, b: &Call| (a.block, a.offset) == (b.block, b.offset);
    for site in calls.chunk_by_mut(same_site) {
        let probe = site.iter().map(|call| call.probe).max().unwrap_or_default();
        site.iter_mut().for_each(|call| call.probe = probe);
    }
    calls.dedup_by(|next, kept| {
        let never_ran = (kept.callee, kept.entry, kept.count, kept.mispredicts)
            == (FunctionId::UNKNOWN, 0, 0, 0);
        let is_replaced = never_ran && same_site(kept, next);
        if is_replaced {
            *kept = *next;
        }
        is_replaced
    });
}
