//! Records that count from a symbol, which they name by hash.

use std::collections::BTreeMap;
use std::ops::Range;

use elf_image::FunctionId;
use profile_core::Guid;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Placement, Placer, Run};
use crate::hosts::Host;

/// The functions that have the name of a run's symbol.
#[derive(Clone, Copy)]
enum Candidates {
    None,
    /// With its place among [`Hosts::all`].
    One(FunctionId, u32),
    Several,
}

impl Placer<'_> {
    /// Pairs the runs that name a symbol with the functions that have that name.
    pub(super) fn place_by_symbol(&mut self, mut runs: Vec<Run>) {
        let garbled = self.garbled_by_splitting(&runs);
        runs.retain(|run| !garbled.contains(&self.name_of(run)));
        let candidates = self.candidates(&runs);
        let mut run_counts = vec![0_u8; self.hosts.all().len()];
        for candidate in &candidates {
            if let &Candidates::One(_, host) = candidate {
                run_counts[host as usize] = run_counts[host as usize].saturating_add(1);
            }
        }

        let mut is_taken = vec![false; self.layout.symbols.functions().len()];
        let mut ambiguous = BTreeMap::<Guid, Vec<Run>>::new();
        for (run, candidates) in runs.into_iter().zip(candidates) {
            let name = self.name_of(&run);
            match candidates {
                Candidates::None => {}
                Candidates::One(function, host)
                    if run_counts[host as usize] == 1
                        && !self.hosts.overridden.contains_key(&name) =>
                {
                    is_taken[function.index()] = true;
                    self.place_run(run, function);
                }
                _ => ambiguous.entry(name).or_default().push(run),
            }
        }
        for (name, runs) in ambiguous {
            let mut hosts = self.hosts.named(name).to_vec();
            if let ([host], Some(dead)) = (&hosts[..], self.hosts.overridden.get(&name)) {
                if let Some(run) = self.run_of_survivor(&runs, host.function, dead) {
                    self.place_run(run, host.function);
                }
                continue;
            }
            if hosts.len() > runs.len() {
                // Identical code folding leaves a name on another's code, without a record.
                hosts.retain(|host| !is_taken[host.function.index()]);
            }
            if hosts.len() == runs.len() && self.sort_in_link_order(&mut hosts, &runs[0]) {
                self.place_runs_if_all_fit(runs, &hosts);
            }
        }
    }

    fn name_of(&self, run: &Run) -> Guid {
        self.records[run.start].host
    }

    fn candidates(&self, runs: &[Run]) -> Vec<Candidates> {
        const BATCH: usize = 64;
        let mut all = vec![Candidates::None; runs.len()];
        let batches = runs.par_chunks(BATCH).zip(all.par_chunks_mut(BATCH)).with_min_len(256);
        batches.for_each(|(runs, candidates)| {
            let names = runs.iter().map(|run| self.name_of(run));
            self.hosts.prefetch(names.clone());
            for (name, candidates) in names.zip(candidates) {
                let places = self.hosts.places_of(name);
                *candidates = match self.hosts.all()[places.clone()] {
                    [] => Candidates::None,
                    [host] => Candidates::One(host.function, places.start as u32),
                    _ => Candidates::Several,
                };
            }
        });
        all
    }

    /// The functions that were split without a record for any part. Clang 16 to 19 then leave the
    /// probes of all parts in one record, with distances that are wrong but may well fit.
    fn garbled_by_splitting(&self, runs: &[Run]) -> FxHashSet<Guid> {
        let parts = &self.hosts.split_parts;
        let wholes: FxHashMap<Guid, Guid> =
            parts.iter().map(|&(whole, part)| (part, whole)).collect();
        let mut garbled: FxHashSet<Guid> = wholes.values().copied().collect();
        for sound in runs.iter().filter_map(|run| wholes.get(&self.name_of(run))) {
            garbled.remove(sound);
        }
        garbled
    }

    /// Which of `runs` is that of `function`, which has overridden the `dead` code of its name.
    /// Any of these may have been compiled without probes.
    fn run_of_survivor(
        &self,
        runs: &[Run],
        function: FunctionId,
        dead: &[Range<u64>],
    ) -> Option<Run> {
        if runs.len() == dead.len() + 1 && self.follows_addresses(&runs[0]) {
            let start = self.layout.start_of(function);
            return Some(runs[dead.partition_point(|code| code.start < start)].clone());
        }
        let longest = dead.iter().map(|code| code.end - code.start).max()?;
        let mut too_long = runs.iter().filter(|run| !self.fits(run, longest));
        too_long.next().filter(|_| too_long.next().is_none()).cloned()
    }

    /// A linker sorts linked sections as it sorts their code. Others stay in input order.
    fn follows_addresses(&self, run: &Run) -> bool {
        self.records[run.start].section.linked_to.is_some()
    }

    /// Puts `hosts`, which are in address order, in the order of their records, if that is known.
    fn sort_in_link_order(&self, hosts: &mut [Host], run: &Run) -> bool {
        if self.follows_addresses(run) || hosts.len() == 1 {
            return true;
        }
        // Local symbols stay in input order too.
        let symbol = |host: &Host| &self.layout.symbols.aliases(host.function)[host.alias as usize];
        hosts.sort_by_key(|host| symbol(host).table_index);
        hosts.iter().all(|host| symbol(host).is_local)
    }

    fn place_runs_if_all_fit(&mut self, runs: Vec<Run>, hosts: &[Host]) {
        let fits =
            |(run, host): (&Run, &Host)| self.fits(run, self.layout.last_offset(host.function));
        if runs.iter().zip(hosts).all(fits) {
            for (run, host) in runs.into_iter().zip(hosts) {
                self.place_run(run, host.function);
            }
        }
    }

    fn place_run(&mut self, run: Run, function: FunctionId) {
        for index in run {
            if self.records[index].fits(self.layout.last_offset(function)) {
                self.placements[index] = Placement::Within { function, offset: 0 };
            }
        }
    }

    fn fits(&self, run: &Run, last_offset: u64) -> bool {
        self.records[run.clone()].iter().all(|record| record.fits(last_offset))
    }
}
