//! Which function holds the code of each record.
//!
//! Since clang 16 a record counts its addresses from a symbol, which it names by hash. Before
//! that, and after llvm-bolt, an absolute address starts a *chain*: each record goes on from the
//! last probe of the one before. What is not certain is dropped, since a probe at a wrong address
//! is worse than none.

use std::collections::BTreeMap;

use elf_image::FunctionId;
use profile_core::Guid;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::Layout;
use crate::names::{Host, Hosts};
use crate::scan::Record;

/// Where a record's probes are. `start` is the position from which its first delta counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// All are in one function.
    Within {
        function: FunctionId,
        start: u64,
    },
    /// They may be in several functions; only reading the record tells.
    Scattered {
        start: u64,
    },
    Dropped,
}

/// The placement of each of `records`.
pub(crate) fn place(records: &[Record<'_>], hosts: &Hosts, layout: &Layout<'_>) -> Vec<Placement> {
    let mut placer = Placer {
        records,
        hosts,
        layout,
        placements: vec![Placement::Dropped; records.len()],
        claims: Vec::with_capacity(records.len()),
    };
    let mut first = 0;
    let continues =
        |a: &Record<'_>, b: &Record<'_>| a.section.id == b.section.id && b.summary.anchor.is_none();
    for stretch in records.chunk_by(continues) {
        let chained = placer.chain_len(stretch);
        placer.place_chain(first, &stretch[..chained]);
        placer.place_by_symbol(first + chained, &stretch[chained..]);
        first += stretch.len();
    }
    placer.settle_claims();
    placer.placements
}

struct Placer<'a> {
    records: &'a [Record<'a>],
    hosts: &'a Hosts,
    layout: &'a Layout<'a>,
    placements: Vec<Placement>,
    /// The runs that count from a symbol, each with the hash of that symbol's name.
    claims: Vec<(Guid, Run)>,
}

/// The records of one function: its own and those of inlinees that lost their call site.
type Run = std::ops::Range<usize>;

impl Placer<'_> {
    /// How many records at the start of `stretch` are chained. Nothing marks the end of a chain,
    /// when objects of an old compiler are linked before those of a new one; but new records fit
    /// their symbols, which chained ones do only by chance.
    fn chain_len(&self, stretch: &[Record<'_>]) -> usize {
        const BEYOND_CHANCE: usize = 3;
        if stretch[0].summary.anchor.is_none() {
            return 0;
        }
        let (mut len, mut evidence) = (stretch.len(), 0);
        for (index, record) in stretch.iter().enumerate().skip(1).rev() {
            let hosts = self.hosts.named(record.summary.host());
            if record.summary.sentinel.is_some() {
                evidence += BEYOND_CHANCE;
            } else if hosts.iter().take(64).any(|host| self.fits(record, host.function)) {
                evidence += 1;
            } else if hosts.is_empty() {
                continue;
            } else {
                break;
            }
            if evidence >= BEYOND_CHANCE {
                len = index;
            }
        }
        len
    }

    fn place_chain(&mut self, first: usize, chain: &[Record<'_>]) {
        let mut start: u64 = 0;
        for (record, placement) in chain.iter().zip(&mut self.placements[first..]) {
            let summary = &record.summary;
            let function_at = |delta| self.layout.function_at(start.wrapping_add_signed(delta));
            *placement = match (summary.anchor, function_at(summary.low)) {
                (None, Some(function)) if function_at(summary.high) == Some(function) => {
                    Placement::Within { function, start }
                }
                _ => Placement::Scattered { start },
            };
            let anchor = summary.anchor.map(|at| self.layout.resolve(record.section.id, at));
            start = anchor.unwrap_or(start).wrapping_add_signed(summary.last);
        }
    }

    fn place_by_symbol(&mut self, mut first: usize, records: &[Record<'_>]) {
        // A compiler writes the records of one function together, sorted by GUID.
        let same_function = |a: &Record<'_>, b: &Record<'_>| {
            a.summary.host() == b.summary.host() && a.summary.guid < b.summary.guid
        };
        for records in records.chunk_by(same_function) {
            let run = first..first + records.len();
            first = run.end;
            self.claims.push((records[0].summary.host(), run));
        }
    }

    /// Pairs the runs that claim a name with the functions that have it.
    fn settle_claims(&mut self) {
        let mut claims = std::mem::take(&mut self.claims);
        let garbled = self.garbled_by_splitting(&claims);
        claims.retain(|(name, _)| !garbled.contains(name));
        let hosts = self.hosts;
        let places: Vec<_> = claims.par_iter().map(|&(name, _)| hosts.places_of(name)).collect();
        let mut claim_counts = vec![0_u8; hosts.all().len()];
        for place in places.iter().filter(|place| !place.is_empty()) {
            claim_counts[place.start] = claim_counts[place.start].saturating_add(1);
        }

        let mut is_taken = vec![false; self.layout.symbols.functions().len()];
        let mut ambiguous = BTreeMap::<Guid, Vec<Run>>::new();
        for ((name, run), place) in claims.into_iter().zip(places) {
            match &hosts.all()[place.clone()] {
                [] => {}
                [host] if claim_counts[place.start] == 1 => {
                    is_taken[host.function.index()] = true;
                    self.place_run(run, host.function);
                }
                _ => ambiguous.entry(name).or_default().push(run),
            }
        }
        for (name, runs) in ambiguous {
            let mut hosts = hosts.named(name).to_vec();
            if hosts.len() > runs.len() {
                // Identical code folding leaves a name on another's code, without a record.
                hosts.retain(|host| !is_taken[host.function.index()]);
            }
            if hosts.len() == runs.len() && self.sort_in_link_order(&mut hosts, &runs[0]) {
                self.place_runs_if_all_fit(runs, &hosts);
            }
        }
    }

    /// The functions that were split without a record for any part. Clang 16 to 19 then leave the
    /// probes of all parts in one record, with distances that are wrong but may well fit.
    fn garbled_by_splitting(&self, claims: &[(Guid, Run)]) -> FxHashSet<Guid> {
        let parts = &self.hosts.split_parts;
        let wholes: FxHashMap<Guid, Guid> =
            parts.iter().map(|&(whole, part)| (part, whole)).collect();
        let mut garbled: FxHashSet<Guid> = wholes.values().copied().collect();
        for sound in claims.iter().filter_map(|(name, _)| wholes.get(name)) {
            garbled.remove(sound);
        }
        garbled
    }

    /// Puts `hosts`, which are in address order, in the order of their records, if that is known.
    fn sort_in_link_order(&self, hosts: &mut [Host], run: &Run) -> bool {
        // A linker sorts linked sections as it sorts their code. Others stay in input order, as
        // do local symbols.
        if self.records[run.start].section.linked_to.is_some() || hosts.len() == 1 {
            return true;
        }
        hosts.sort_by_key(|host| host.table_index);
        hosts.iter().all(|host| host.is_local)
    }

    fn place_runs_if_all_fit(&mut self, runs: Vec<Run>, hosts: &[Host]) {
        let fits = |(run, host): (&Run, &Host)| {
            self.records[run.clone()].iter().all(|record| self.fits(record, host.function))
        };
        if runs.iter().zip(hosts).all(fits) {
            for (run, host) in runs.into_iter().zip(hosts) {
                self.place_run(run, host.function);
            }
        }
    }

    fn place_run(&mut self, run: Run, function: FunctionId) {
        let start = self.layout.start_of(function);
        for index in run {
            if self.fits(&self.records[index], function) {
                self.placements[index] = Placement::Within { function, start };
            }
        }
    }

    /// Whether all probes of `record`, counted from `function`, lie inside it.
    fn fits(&self, record: &Record<'_>, function: FunctionId) -> bool {
        record.summary.low >= 0 && record.summary.high <= self.layout.last_offset(function) as i64
    }
}
