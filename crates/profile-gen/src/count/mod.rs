//! Stage one for recordings: samples become counts of ranges and branches.

mod counter;
mod edges;
mod stacks;

use perf_input::unsymbolized::Counts;
use perf_input::{EXTERNAL, ReadError, Recording, Report, Target};
use profile_core::count::bump;
use profile_core::{InputError, Inputs};
use rayon::prelude::*;

use self::counter::{Counter, Undone};
use crate::code::Kind;
use crate::counters::ByCalls;
use crate::recursion::Shortening;
use crate::stats::SampleStats;
use crate::trie::ContextId;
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
        let parts = counters.into_par_iter().map(|counter| finish(counter, shortening));
        let add = |a: (Counters, SampleStats), b: (Counters, _)| (a.0.plus(b.0), a.1.plus(&b.1));
        parts.reduce_with(add).unwrap_or_default()
    });
    Ok((counters, stats, reports))
}

/// One thread's counts by context, at addresses in place of its own ids.
fn finish(counter: Counter<'_>, shortening: Option<Shortening>) -> (Counters, SampleStats) {
    let Counter { edges, stacks, ranges, steps, mut stats, .. } = counter;
    let mut by_stack: Vec<_> = stacks.ids().map(|_| Counts::default()).collect();
    by_stack[ContextId::ROOT.index()].ranges.extend(ranges);
    let mut not_unwound: Vec<_> = edges.all().iter().map(|edge| edge.seen).collect();
    for ((id, after, last), Undone { count, before, lacked_frame }) in steps {
        let edge = edges.get(id);
        if last != EXTERNAL {
            by_stack[after.index()].ranges.push(((edge.to, last), count));
        }
        if lacked_frame {
            bump(&mut stats.missing_frames, count);
        }
        if edge.from != EXTERNAL && edge.to != EXTERNAL {
            not_unwound[id.index()] = not_unwound[id.index()].saturating_sub(count);
            by_stack[before.index()].branches.push(((edge.from, edge.to), count));
        }
    }
    for (edge, count) in edges.all().iter().zip(not_unwound) {
        if edge.to != EXTERNAL && count > 0 {
            by_stack[ContextId::ROOT.index()].branches.push(((edge.from, edge.to), count));
        }
        let aligned = u64::from(edge.from != EXTERNAL) + u64::from(edge.to != EXTERNAL);
        stats.fit.add(aligned, edge.misaligned.into(), edge.seen);
        if aligned == 2 {
            bump(&mut stats.inner_branches, edge.seen);
            if edge.kind == Some(Kind::Plain) {
                bump(&mut stats.from_no_branch, edge.seen);
            }
        }
    }

    // Stacks that differ only outside the binary, or in their recursion, are one context.
    let mut contexts = ByCalls::default();
    for (stack, counts) in stacks.ids().zip(by_stack).filter(|(_, counts)| !counts.is_empty()) {
        counts.ranges.iter().for_each(|&(_, count)| bump(&mut stats.ranges, count));
        let mut calls = stacks.context(stack);
        shortening.inspect(|shortening| shortening.apply(&mut calls));
        let context = contexts.insert(&calls);
        contexts[context].append(counts);
    }
    (Counters::of_calls(contexts, stats.unwound > 0), stats)
}
