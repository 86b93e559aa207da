//! From the totals to one profile.

use std::borrow::Cow;
use std::cmp::Reverse;

use bolt_profile::yaml::{BlockOrder, Function, FunctionId, Profile, Remarks};
use profile_core::count::Adder;
use profile_core::text::{self, Printable};
use profile_core::{InputError, Inputs};
use rayon::prelude::*;

use super::numbering::{DescriptorTable, function_ids};
use super::totals::{Callee, Entry, Totals};
use super::versions::Candidate;
use super::{Error, OnConflict, Warning, header, tables};
use crate::{Measure, Ranking};

/// The result of a merge.
#[derive(Debug)]
pub struct Merged {
    /// The profile. Functions, blocks, calls and successors are sorted by their numbers.
    pub profile: Profile,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
}

/// A function name's candidates, the heaviest first.
struct Settled {
    name: Vec<u8>,
    candidates: Vec<Candidate>,
    saturated: bool,
}

impl Merged {
    pub(super) fn new(
        totals: Totals,
        inputs: &(impl Inputs + ?Sized),
        on_conflict: OnConflict,
    ) -> Result<Merged, InputError<Error>> {
        let mut findings = totals.findings.into_inner();
        findings.headers.sort_unstable_by_key(|&(input, _)| input);
        findings.remarks.sort_unstable_by_key(|&(input, _)| input);
        let remarks =
            findings.remarks.iter().map(|(input, remarks)| (inputs.name(*input), remarks));
        let mut warnings: Vec<_> = Remarks::warnings(remarks).map(Warning::from).collect();
        let header = header::merge(&findings.headers, inputs, &mut warnings)?;

        let entries: Vec<_> =
            totals.functions.into_entries().map(|(key, entry)| (key, entry.into_inner())).collect();
        let (ids, is_renumbered) = function_ids(&entries);
        let mut settled: Vec<_> = (entries.into_par_iter().zip(&ids))
            .filter_map(|((key, entry), &id)| {
                Settled::new(&key, entry, id, &ids, header.block_order)
            })
            .collect();
        settled.par_sort_unstable_by_key(|settled| settled.best().function.id);
        let saturated = findings.saturated || settled.iter().any(|settled| settled.saturated);

        warnings.extend(is_renumbered.then_some(Warning::Renumbered));
        warnings.extend(settle_conflicts(&mut settled, inputs, on_conflict)?);
        warnings.extend(doubts(&settled));
        if !findings.without_descriptors.is_empty() {
            let names = findings.without_descriptors.iter().map(|&input| inputs.name(input));
            warnings.push(Warning::NoDescriptors(text::first_few(names)));
        }
        warnings.extend(saturated.then_some(Warning::Saturated));

        let has_descriptors = findings.descriptors.is_some();
        let nodes = settled.iter().flat_map(|settled| &settled.best().tree);
        let table = DescriptorTable::new(findings.descriptors.unwrap_or_default(), nodes);
        let functions = settled.into_par_iter().map(|Settled { name, mut candidates, .. }| {
            let Candidate { function, tree, .. } = candidates.swap_remove(0);
            Function {
                name,
                inline_tree: tree.iter().map(|node| table.index(node)).collect(),
                ..function
            }
        });
        let functions = functions.collect();
        let profile = Profile {
            header,
            functions,
            descriptors: has_descriptors.then_some(table.descriptors),
        };
        Ok(Merged { profile, warnings })
    }

    /// The functions by `measure`.
    pub fn ranking(&self, measure: Measure) -> Ranking<'_> {
        let count = |function: &Function| match measure {
            Measure::Executions => function.executions,
            Measure::Branches => {
                function.successors.iter().map(|edge| edge.count).fold(0, u64::saturating_add)
            }
        };
        let functions = self.profile.functions.iter();
        Ranking::new(
            measure.title(),
            functions.map(|function| (Cow::from(&function.name), count(function))),
        )
    }
}

impl Settled {
    /// `None` for a callee that no input lists. `ids` gives the id of each name in the totals.
    fn new(
        key: &[u8],
        entry: Entry,
        id: FunctionId,
        ids: &[FunctionId],
        order: BlockOrder,
    ) -> Option<Settled> {
        let Callee::Named(name) = Callee::from_key(key) else { return None };
        let mut adder = Adder::default();
        let mut candidates = entry.versions.into_candidates(order, &mut adder);
        for Candidate { function, .. } in &mut candidates {
            function.id = id;
            function.calls.iter_mut().for_each(|call| call.callee = ids[call.callee.0 as usize]);
            tables::settle_calls(&mut function.calls, &mut adder);
        }
        candidates.sort_by_cached_key(|Candidate { function, .. }| {
            let shape: Vec<_> = function
                .blocks
                .iter()
                .map(|block| (block.id, block.instructions, block.hash))
                .collect();
            Reverse((tables::heat(function), function.hash, function.block_count, shape))
        });
        Some(Settled { name: name.into(), candidates, saturated: adder.saturated() })
    }

    fn best(&self) -> &Candidate {
        &self.candidates[0]
    }

    fn is_conflict(&self) -> bool {
        self.candidates.len() > 1
    }
}

/// The first few of the functions for which `is_named` holds, if there are any.
fn named(settled: &[Settled], is_named: impl Fn(&Settled) -> bool) -> Option<String> {
    let mut names = settled
        .iter()
        .filter(|settled| is_named(settled))
        .map(|settled| Printable(&settled.name))
        .peekable();
    names.peek().is_some().then(|| text::first_few(names))
}

fn settle_conflicts(
    settled: &mut Vec<Settled>,
    inputs: &(impl Inputs + ?Sized),
    on_conflict: OnConflict,
) -> Result<Option<Warning>, InputError<Error>> {
    let names = named(settled, Settled::is_conflict);
    match on_conflict {
        OnConflict::Heaviest => Ok(names.map(Warning::KeptHeaviest)),
        OnConflict::Drop => {
            settled.retain(|settled| !settled.is_conflict());
            Ok(names.map(Warning::Dropped))
        }
        OnConflict::Error => {
            let conflicts: Vec<_> =
                settled.iter().filter(|settled| settled.is_conflict()).collect();
            conflicts.first().map_or(Ok(None), |first| {
                Err(conflict_error(first, conflicts.len() as u64, inputs))
            })
        }
    }
}

fn conflict_error(
    settled: &Settled,
    count: u64,
    inputs: &(impl Inputs + ?Sized),
) -> InputError<Error> {
    let mut candidates: Vec<_> = settled.candidates.iter().collect();
    candidates.sort_by_key(|candidate| candidate.first_input);
    let (earlier, later) = (candidates[0], candidates[1]);
    let describe = |Candidate { function, .. }: &Candidate| {
        if earlier.function.hash != later.function.hash {
            format!("hash {:#X}", function.hash)
        } else {
            let instructions: u64 =
                function.blocks.iter().map(|block| u64::from(block.instructions)).sum();
            format!("{} blocks ({instructions} instructions listed)", function.block_count)
        }
    };
    let error = Error::Conflict {
        function: Printable(&settled.name).to_string(),
        difference: format!("{} here, but {}", describe(later), describe(earlier)),
        other: inputs.name(earlier.first_input),
        count,
    };
    inputs.error(later.first_input, error)
}

fn doubts(settled: &[Settled]) -> impl Iterator<Item = Warning> {
    let count =
        settled.iter().map(|settled| settled.best().doubts.unplaced).fold(0, u64::saturating_add);
    let unplaced = named(settled, |settled| settled.best().doubts.unplaced > 0);
    let warnings = [
        named(settled, |settled| settled.best().doubts.has_guesses).map(Warning::GuessedBlocks),
        unplaced.map(|functions| Warning::Unplaced { count, functions }),
        named(settled, |settled| settled.best().lost_probes).map(Warning::TreesDiffer),
    ];
    warnings.into_iter().flatten()
}
