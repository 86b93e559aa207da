//! One thread's counts of ranges and branches.
//!
//! The code between the target of one branch record and the source of the next newer one has run
//! once: that is a range. A sample with a call stack is also unwound virtually. Its records are
//! undone from the newest to the oldest, where undoing a call pops a frame and undoing a return
//! pushes one, so that each range and branch is counted under the calls that led to it.

use perf_input::{EXTERNAL, Sample, Sink};
use profile_core::count::bump;
use rustc_hash::FxHashMap;

use super::edges::{Edge, EdgeId, Edges};
use super::stacks::Stacks;
use crate::Program;
use crate::code::{Code, Kind};
use crate::stats::{Fit, SampleStats};
use crate::trie::ContextId;

pub(super) struct Counter<'a> {
    program: &'a Program<'a>,
    ignore_stacks: bool,
    pub(super) edges: Edges,
    pub(super) stacks: Stacks,
    /// Those without a context, by their first and last instruction.
    pub(super) ranges: FxHashMap<(u64, u64), u64>,
    /// The branches that were undone. The others are counted by the edges alone.
    pub(super) steps: FxHashMap<Step, Undone>,
    pub(super) stats: SampleStats,
}

/// A branch, the stack that it led to, and the last instruction of the range that it started, or
/// [`EXTERNAL`] if that is unknown.
pub(super) type Step = (EdgeId, ContextId, u64);

/// What undoing a [`Step`] gave. That is worked out once, so a record costs one look-up.
pub(super) struct Undone {
    pub(super) count: u64,
    /// The stack that the branch was taken from.
    pub(super) before: ContextId,
    /// Whether the branch is a call whose frame was not on the stack.
    pub(super) lacked_frame: bool,
}

impl Sink for Counter<'_> {
    fn add(&mut self, sample: Sample<'_>) -> bool {
        let before = self.edges.misses;
        self.count(sample);
        let addresses = 2 * sample.branches.len();
        ((self.edges.misses - before) as f64) < Fit::WRONG_BUILD * addresses as f64
    }
}

impl<'a> Counter<'a> {
    pub(super) fn new(program: &'a Program<'a>, ignore_stacks: bool) -> Counter<'a> {
        let (edges, stacks, ranges, steps, stats) = Default::default();
        Counter { program, ignore_stacks, edges, stacks, ranges, steps, stats }
    }

    fn count(&mut self, sample: Sample<'_>) {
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

    fn add_flat(&mut self, Sample { count, branches, .. }: Sample<'_>) {
        // The source of the next newer branch.
        let mut newer = None;
        for &branch in branches {
            let (_, edge) = self.edges.see(branch, count, &self.program.code);
            if edge.is_external() {
                continue;
            }
            if let Some(last) = newer.replace(edge.from) {
                if edge.runs_to(last) {
                    bump(self.ranges.entry((edge.to, last)).or_default(), count);
                } else if edge.to != EXTERNAL && last != EXTERNAL {
                    bump(&mut self.stats.impossible_ranges, count);
                }
            }
        }
        let stats = &mut self.stats;
        bump(if newer.is_some() { &mut stats.used } else { &mut stats.outside_code }, count);
    }

    fn unwind(&mut self, leaf: u64, returns: &[u64], Sample { count, branches, .. }: Sample<'_>) {
        let code = &self.program.code;
        let leaf_is_external = code.at(leaf).is_none();
        let (mut stack, is_cut) = self.stacks.intern(leaf_is_external, returns, code);
        let (mut newer, mut is_lost) = (None, false);
        for &branch in branches {
            let (id, edge) = self.edges.see(branch, count, code);
            if edge.is_external() {
                continue;
            }
            let range_end = match newer.replace(edge.from) {
                Some(last) if edge.runs_to(last) => Some(last),
                // Control left the binary and came back.
                Some(EXTERNAL) if edge.to == EXTERNAL => None,
                Some(last) => {
                    is_lost = true;
                    if edge.to != EXTERNAL && last != EXTERNAL {
                        bump(&mut self.stats.impossible_ranges, count);
                    }
                    None
                }
                None if edge.to == EXTERNAL => None,
                None => {
                    let SampleStats { leaves_elsewhere, leaves_inside, .. } = &mut self.stats;
                    bump(if leaf_is_external { leaves_elsewhere } else { leaves_inside }, count);
                    None
                }
            };
            if !is_lost {
                let step = self.steps.entry((id, stack, range_end.unwrap_or(EXTERNAL)));
                let undone = step.or_insert_with(|| undo(edge, stack, &mut self.stacks, code));
                bump(&mut undone.count, count);
                stack = undone.before;
            } else if let Some(last) = range_end {
                bump(self.ranges.entry((edge.to, last)).or_default(), count);
            }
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
}

/// Takes back `edge`, which led to `stack`.
fn undo(edge: &Edge, stack: ContextId, stacks: &mut Stacks, code: &Code<'_>) -> Undone {
    let undone = |before| Undone { count: 0, before, lacked_frame: false };
    let returned_from = match edge.kind {
        Some(Kind::Call) => None,
        // A return that follows no call, as from `longjmp`, leaves nothing of the stack known.
        Some(Kind::Return) => Some(stacks.call_of(edge.to, code).unwrap_or(EXTERNAL)),
        Some(_) => return undone(stack),
        // From outside comes a return if it lands after a call, and else a callback.
        None => stacks.call_of(edge.to, code),
    };
    match (returned_from, stacks.innermost(stack)) {
        (Some(call), _) => undone(stacks.push(stack, call)),
        (None, Some(call)) if call.address == edge.from => undone(call.caller),
        (None, innermost) => Undone { lacked_frame: innermost.is_some(), ..undone(stack) },
    }
}
