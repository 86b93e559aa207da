//! Contexts from pseudo probes.

use perf_input::unsymbolized::Counts;
use probe_decode::{Probe, ProbeKind};
use profile_core::count::bump;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Attributes, Frame, Location};
use symbolize::ScopeId;

use super::batches::{Batch, in_batches};
use super::record::LineCounts;
use super::tail_calls::TailCalls;
use super::{GrowingRecords, Record, Records};
use crate::coverage::Coverage;
use crate::functions::Functions;
use crate::probes::{ENTRY_PROBE, Host, ProbeMap, location_of};
use crate::scopes::ScopeKey;
use crate::trie::{Call, ContextId};
use crate::{ContextOptions, Counters, Program};

/// The record of each context that `counters` lead to.
pub(crate) fn records_by_probes(
    program: &Program<'_>,
    functions: &Functions,
    probes: &ProbeMap<'_>,
    counters: Counters,
    options: &ContextOptions,
) -> Records {
    let find_tail_calls = |depth| TailCalls::new(program, functions, &counters, depth);
    let by_scope = probes.hosts.par_iter().map(|it| (it.probes.address, ProbesByScope::of(it)));
    let (tail_calls, by_scope) =
        rayon::join(|| options.max_tail_calls.map(find_tail_calls), || by_scope.collect());
    let mut calls = FxHashMap::default();
    for host in &probes.hosts {
        for probe in host.all().filter(|probe| probe.kind() != ProbeKind::Block) {
            calls.entry(host.probes.address_of(probe)).or_insert((host, probe));
        }
    }
    let expander = Expander { functions, probes, calls, tail_calls, by_scope, options };
    let mut records = GrowingRecords::default();
    in_batches(
        counters.by_calls,
        |calls, counts, batch| expander.expand(calls, counts, batch),
        |frames, record| {
            let context = records.insert(frames);
            add(&mut records, context, record);
        },
    );
    records.finish()
}

/// Adds `record` to that of `context`.
fn add(records: &mut Records, context: ContextId, record: Record) {
    // An inlined call has no probe of its own, so the callee's entries stand in for it.
    let Call { caller, site, callee } = records.call(context);
    if record.attributes == Attributes::WAS_INLINED && record.head > 0 && caller != ContextId::ROOT
    {
        let caller = records[caller].get_or_insert_default();
        caller.add_samples(site, record.head);
        caller.add_call(site, callee, record.head);
    }
    match &mut records[context] {
        Some(sum) => {
            sum.add(&record);
            sum.attributes |= record.attributes;
        }
        vacant => *vacant = Some(record),
    }
}

/// The locations of all probes of a host, sorted by scope and location.
struct ProbesByScope(Vec<(ScopeId, Location)>);

impl ProbesByScope {
    fn of(host: &Host<'_>) -> ProbesByScope {
        let mut all: Vec<_> =
            host.all().map(|it| (host.place(it).scope, location_of(it))).collect();
        all.sort_unstable();
        all.dedup();
        ProbesByScope(all)
    }

    /// A line without samples for each probe of `scope`.
    fn zeros(&self, scope: ScopeId) -> LineCounts {
        let from = &self.0[self.0.partition_point(|&(other, _)| other < scope)..];
        let own = &from[..from.iter().take_while(|&&(other, _)| other == scope).count()];
        own.iter().map(|&(_, location)| (location, 0)).collect()
    }
}

struct Expander<'a> {
    functions: &'a Functions,
    probes: &'a ProbeMap<'a>,
    /// The first call probe at each address. Every frame of every context is looked up here.
    calls: FxHashMap<u64, (&'a Host<'a>, &'a Probe)>,
    tail_calls: Option<TailCalls<'a>>,
    /// By the address of the host.
    by_scope: FxHashMap<u64, ProbesByScope>,
    options: &'a ContextOptions,
}

/// The counts of one scope, with one of its probes.
struct Leaf<'a> {
    host: &'a Host<'a>,
    probe: &'a Probe,
    record: Record,
}

impl<'a> Expander<'a> {
    /// Adds the record of each scope that has counts under `calls` to `batch`.
    fn expand(&self, calls: &[u64], counts: &Counts, batch: &mut Batch<Record>) {
        let mut leaves = self.count(counts);
        leaves.sort_by_cached_key(|leaf| (leaf.host.probes.address, leaf.probe.node()));
        let (mut callers, mut callers_of, mut frames) = (Vec::new(), None, Vec::new());
        for Leaf { host, probe, record } in leaves {
            if callers_of.replace(host.probes.address) != Some(host.probes.address) {
                callers = self.callers(calls, host.probes.address);
            }
            frames.clone_from(&callers);
            push_frames(host, probe, &mut frames);
            frames.pop();
            self.options.shortening.apply(&mut frames);
            frames.push(host.place(probe).leaf_frame());
            batch.push(&frames, record);
        }
    }

    /// Ranges count the probes of blocks, and branches those of calls. A scope with a block that
    /// ran gets zeros for its other probes, since a missing probe means unknown.
    fn count(&self, counts: &Counts) -> Vec<Leaf<'a>> {
        let mut leaves: FxHashMap<ScopeKey, Leaf<'a>> = FxHashMap::default();
        let new_leaf = |host: &'a Host<'a>, probe: &'a Probe, lines| {
            let was_inlined = host.probes.node(probe.node()).parent().is_some();
            let attributes =
                if was_inlined { Attributes::WAS_INLINED } else { Attributes::default() };
            Leaf { host, probe, record: Record { attributes, lines, ..Record::default() } }
        };
        let coverage = Coverage::new(counts.ranges.iter().copied());
        for (piece, count) in coverage.pieces().filter(|&(_, count)| count > 0) {
            let blocks = self.probes.within(piece).filter(|(_, it)| it.kind() == ProbeKind::Block);
            for (host, probe) in blocks {
                let zeros = || self.by_scope[&host.probes.address].zeros(host.place(probe).scope);
                let leaf = leaves.entry(host.place(probe).scope_key());
                let record = &mut leaf.or_insert_with(|| new_leaf(host, probe, zeros())).record;
                record.add_samples(location_of(probe), count);
                if probe.index() == ENTRY_PROBE {
                    bump(&mut record.head, count);
                }
            }
        }
        for &((from, to), count) in &counts.branches {
            let Some(&(host, probe)) = self.calls.get(&from) else { continue };
            let leaf = leaves.entry(host.place(probe).scope_key());
            let record =
                &mut leaf.or_insert_with(|| new_leaf(host, probe, LineCounts::new())).record;
            record.add_samples(host.place(probe).location, count);
            if let Some(callee) = self.functions.callee_at(to) {
                record.add_call(location_of(probe), callee, count);
            }
        }
        leaves.into_values().collect()
    }

    /// The frames of `calls` on the way to the code at `leaf`. They start after the innermost call
    /// without a probe, since the compiler could not find a context that leads through that.
    fn callers(&self, calls: &[u64], leaf: u64) -> Vec<Frame> {
        let completed = self.tail_calls.as_ref().map(|tail_calls| tail_calls.complete(calls, leaf));
        let mut frames = Vec::with_capacity(4 * calls.len());
        for &call in completed.as_deref().unwrap_or(calls) {
            match self.calls.get(&call) {
                Some(&(host, probe)) => push_frames(host, probe, &mut frames),
                None => frames.clear(),
            }
        }
        frames
    }
}

/// Appends the frames of `probe`. If one of its call sites is unknown, they are all that is left.
fn push_frames(host: &Host<'_>, probe: &Probe, frames: &mut Vec<Frame>) {
    let start = frames.len();
    host.place(probe).push_frames(frames);
    if frames.len() - start <= host.probes.inline_path(probe.node()).count() {
        frames.drain(..start);
    }
}
