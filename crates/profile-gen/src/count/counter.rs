//! One thread's counts of ranges and branches.
//!
//! The code between the target of one branch record and the source of the next newer one has run
//! once: that is a range. A sample with a call stack is also unwound virtually. Its records are
//! undone from the newest to the oldest, where undoing a call pops a frame and undoing a return
//! pushes one, so that each range and branch is counted under the calls that led to it.

use perf_input::{EXTERNAL, Sample, Sink};
use rustc_hash::FxHashMap;

use super::edges::{Edge, EdgeId, Edges};
use super::stacks::{StackId, Stacks};
use crate::Program;
use crate::code::Kind;
use crate::stats::{SampleStats, bump};

pub(super) struct Counter<'a> {
    program: &'a Program<'a>,
    ignore_stacks: bool,
    pub(super) edges: Edges,
    pub(super) stacks: Stacks,
    /// Keyed by the branch that starts the range, and the one that ends it.
    pub(super) ranges: FxHashMap<(StackId, EdgeId, EdgeId), u64>,
    /// Of the samples that were unwound; the edges count those of all samples.
    pub(super) branches: FxHashMap<(StackId, EdgeId), u64>,
    pub(super) stats: SampleStats,
}

impl Sink for Counter<'_> {
    fn add(&mut self, sample: Sample<'_>) {
        let Some((&leaf, returns)) = sample.stack.split_first() else {
            return self.add_flat(sample);
        };
        // There the frame pointer is not yet or no longer this function's, so a caller is missing.
        // llvm-profgen drops such a sample even when it is told to ignore the stacks.
        if self.program.is_in_prolog_or_epilog(leaf) {
            bump(&mut self.stats.in_prolog_or_epilog, sample.count);
        } else if self.ignore_stacks {
            self.add_flat(sample);
        } else {
            self.unwind(leaf, returns, sample);
        }
    }
}

impl<'a> Counter<'a> {
    pub(super) fn new(program: &'a Program<'a>, ignore_stacks: bool) -> Counter<'a> {
        let (edges, stacks, ranges, branches, stats) = Default::default();
        Counter { program, ignore_stacks, edges, stacks, ranges, branches, stats }
    }

    fn add_flat(&mut self, Sample { count, branches, .. }: Sample<'_>) {
        let mut newer: Option<(EdgeId, u64)> = None;
        for &branch in branches {
            let (id, edge) = self.edges.see(branch, count, &self.program.code);
            if edge.is_external() {
                continue;
            }
            if let Some((newer, last)) = newer {
                if edge.runs_to(last) {
                    bump(self.ranges.entry((StackId::EMPTY, id, newer)).or_default(), count);
                } else if edge.to != EXTERNAL && last != EXTERNAL {
                    bump(&mut self.stats.impossible_ranges, count);
                }
            }
            newer = Some((id, edge.from));
        }
        let stats = &mut self.stats;
        bump(if newer.is_some() { &mut stats.used } else { &mut stats.outside_code }, count);
    }

    fn unwind(&mut self, leaf: u64, returns: &[u64], Sample { count, branches, .. }: Sample<'_>) {
        let code = &self.program.code;
        let leaf_is_external = code.at(leaf).is_none();
        let (mut stack, is_cut) = self.stacks.intern(leaf_is_external, returns, code);
        let (mut newer, mut is_lost): (Option<(EdgeId, u64)>, _) = (None, false);
        for &branch in branches {
            let (id, &edge) = self.edges.see(branch, count, code);
            if edge.is_external() {
                continue;
            }
            match newer {
                Some((newer, last)) if edge.runs_to(last) => {
                    bump(self.ranges.entry((stack, id, newer)).or_default(), count);
                }
                // Control left the binary and came back.
                Some((_, EXTERNAL)) if edge.to == EXTERNAL => {}
                Some((_, last)) => {
                    is_lost = true;
                    if edge.to != EXTERNAL && last != EXTERNAL {
                        bump(&mut self.stats.impossible_ranges, count);
                    }
                }
                None if leaf_is_external && edge.to != EXTERNAL => {
                    bump(&mut self.stats.leaves_elsewhere, count);
                }
                None => {}
            }
            stack = if is_lost { StackId::EMPTY } else { self.undo(&edge, stack, count) };
            let context = if edge.from == EXTERNAL { StackId::EMPTY } else { stack };
            bump(self.branches.entry((context, id)).or_default(), count);
            newer = Some((id, edge.from));
        }
        let stats = &mut self.stats;
        if newer.is_none() {
            return bump(&mut stats.outside_code, count);
        }
        bump(&mut stats.used, count);
        bump(&mut stats.unwound, count);
        bump(&mut stats.cut_stacks, if is_cut { count } else { 0 });
        bump(&mut stats.lost_track, if is_lost { count } else { 0 });
    }

    /// The stack before `edge` was taken, given the one after.
    #[inline]
    fn undo(&mut self, edge: &Edge, stack: StackId, count: u64) -> StackId {
        let returned_from = match edge.kind {
            Some(Kind::Call) => None,
            // A return that follows no call, as from `longjmp`, leaves nothing of the stack known.
            Some(Kind::Return) => {
                Some(self.stacks.call_of(edge.to, &self.program.code).unwrap_or(EXTERNAL))
            }
            Some(_) => return stack,
            // From outside comes a return if it lands after a call, and else a callback.
            None => self.stacks.call_of(edge.to, &self.program.code),
        };
        match (returned_from, self.stacks.pop(stack)) {
            (Some(call), _) => self.stacks.push(stack, call),
            (None, Some((outer, call))) if call == edge.from => outer,
            (None, None) => stack,
            (None, Some(_)) => {
                bump(&mut self.stats.missing_frames, count);
                stack
            }
        }
    }
}
