//! Stage one for recordings: samples become counts of ranges and branches.

mod counter;
mod edges;
mod stacks;

use perf_input::unsymbolized::Counts;
use perf_input::{EXTERNAL, ReadError, Recording, Report, Target};
use profile_core::count::bump;
use profile_core::{InputError, Inputs};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::counter::{Counter, Undone};
use self::stacks::StackId;
use crate::code::Kind;
use crate::recursion::Shortening;
use crate::stats::SampleStats;
use crate::{Counters, Program};

/// How samples are counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountOptions {
    /// Count samples that have call stacks as if they had none.
    pub ignore_stacks: bool,
    /// What is done to each context of call addresses, if the program uses probes.
    pub shortening: Shortening,
}

/// Counts the ranges and branches of `program` in `recordings`, where `target` stands for it.
pub fn count_samples(
    program: &Program<'_>,
    target: &Target,
    recordings: &impl Inputs<Reader = Recording>,
    options: CountOptions,
) -> Result<(Counters, SampleStats, Vec<Report>), InputError<ReadError>> {
    let new_counter = || Counter::new(program, options.ignore_stacks);
    let read = || perf_input::read_samples(recordings, target, new_counter);
    let (counters, reports) = timing::phase("count samples", read)?;

    // Lines are shortened only once the inlined calls between the addresses are known.
    let shortening = program.uses_probes().then_some(options.shortening);
    let (counters, stats) = timing::phase("add up threads", || {
        let parts: Vec<_> = counters.into_par_iter().map(|it| finish(it, shortening)).collect();
        let mut stats = SampleStats::default();
        parts.iter().for_each(|(_, part)| stats.add(part));
        let contexts = parts.into_iter().flat_map(|(contexts, _)| contexts).collect();
        (Counters::of_calls(contexts, stats.unwound > 0), stats)
    });
    Ok((counters, stats, reports))
}

/// One thread's counts by context, at addresses in place of its own ids.
fn finish(
    counter: Counter<'_>,
    shortening: Option<Shortening>,
) -> (Vec<(Vec<u64>, Counts)>, SampleStats) {
    let Counter { edges, stacks, ranges, steps, mut stats, .. } = counter;
    let mut by_stack = vec![Counts::default(); stacks.len()];
    let range = |start, end| (edges.get(start).to, edges.get(end).from);
    for ((start, end), count) in ranges {
        by_stack[StackId::EMPTY.index()].ranges.push((range(start, end), count));
        bump(&mut stats.ranges, count);
    }
    let mut not_unwound: Vec<_> = edges.all().iter().map(|edge| edge.seen).collect();
    for ((id, after, range_end), Undone { count, before, lacked_frame }) in steps {
        if let Some(end) = range_end {
            by_stack[after.index()].ranges.push((range(id, end), count));
            bump(&mut stats.ranges, count);
        }
        bump(&mut stats.missing_frames, if lacked_frame { count } else { 0 });
        let edge = edges.get(id);
        if edge.from != EXTERNAL && edge.to != EXTERNAL {
            not_unwound[id.index()] = not_unwound[id.index()].saturating_sub(count);
            by_stack[before.index()].branches.push(((edge.from, edge.to), count));
        }
    }
    for (edge, count) in edges.all().iter().zip(not_unwound) {
        if edge.to != EXTERNAL && count > 0 {
            by_stack[StackId::EMPTY.index()].branches.push(((edge.from, edge.to), count));
        }
        let aligned = u64::from(edge.from != EXTERNAL) + u64::from(edge.to != EXTERNAL);
        stats.fit.add(aligned, edge.misaligned.into(), edge.seen);
        if aligned == 2 {
            bump(&mut stats.inner_branches, edge.seen);
            bump(
                &mut stats.from_no_branch,
                if edge.kind == Some(Kind::Plain) { edge.seen } else { 0 },
            );
        }
    }

    // Stacks that differ only outside the binary, or in their recursion, are one context.
    let mut contexts: FxHashMap<Vec<u64>, Counts> = FxHashMap::default();
    for (stack, counts) in stacks.ids().zip(by_stack).filter(|(_, counts)| !counts.is_empty()) {
        let mut context = stacks.context(stack);
        shortening.inspect(|shortening| shortening.apply(&mut context));
        contexts.entry(context).or_default().append(counts);
    }
    (contexts.into_iter().collect(), stats)
}
