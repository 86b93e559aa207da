//! The kind of a merge's result, and its errors and notes, whatever order its inputs end in.

use std::collections::BTreeMap;

use profile_core::{InputId, Inputs};

use super::{MergeError, MergeOptions, Merged, Note};
use crate::error::Fault;
use crate::read::Found;
use crate::{Kind, Profile, Unread};

/// What is known of the inputs so far.
#[derive(Default)]
pub(super) struct Ledger {
    added: usize,
    probe_based: Split,
    context_sensitive: Split,
    flow_sensitive: Split,
    pre_inlined: Split,
    partial: Split,
    /// The flags that the result has if any input has them.
    united: Kind,
    unread: BTreeMap<Unread, Vec<InputId>>,
    damaged: BTreeMap<InputId, Fault>,
}

/// The first input that has a property, and the first that lacks it.
#[derive(Clone, Copy, Default)]
struct Split {
    with: Option<InputId>,
    without: Option<InputId>,
}

impl Split {
    fn enter(&mut self, input: InputId, has: bool) {
        let first = if has { &mut self.with } else { &mut self.without };
        *first = Some(first.map_or(input, |first| first.min(input)));
    }

    /// The input with which both sides are there.
    fn mixed_at(self) -> Option<InputId> {
        Some(self.with?.max(self.without?))
    }

    fn names(self, inputs: &(impl Inputs + ?Sized)) -> Option<(String, String)> {
        Some((inputs.name(self.with?), inputs.name(self.without?)))
    }
}

impl Ledger {
    pub(super) fn enter(&mut self, input: InputId, Found { kind, has_records, unread }: Found) {
        self.added += 1;
        self.partial.enter(input, kind.partial);
        self.united.md5_names |= kind.md5_names;
        self.united.unique_suffixes |= kind.unique_suffixes;
        self.united.vtables |= kind.vtables;
        self.united.flow_sensitive |= kind.flow_sensitive;
        // A profile without records, such as a bare symbol list, goes with any other.
        if has_records {
            self.probe_based.enter(input, kind.probe_based);
            self.context_sensitive.enter(input, kind.context_sensitive);
            self.flow_sensitive.enter(input, kind.flow_sensitive);
            self.pre_inlined.enter(input, kind.pre_inlined);
        }
        unread.into_iter().for_each(|part| self.unread.entry(part).or_default().push(input));
    }

    pub(super) fn enter_damaged(&mut self, input: InputId, fault: Fault) {
        self.damaged.insert(input, fault);
    }

    /// The input at which a merge in the given order would stop.
    pub(super) fn first_fatal(&self, options: &MergeOptions) -> Option<InputId> {
        let damaged = self.damaged.keys().next().copied().filter(|_| !options.skip_damaged);
        [damaged, self.probe_based.mixed_at(), self.context_sensitive.mixed_at()]
            .into_iter()
            .flatten()
            .min()
    }

    pub(super) fn conclude(
        mut self,
        inputs: &(impl Inputs + ?Sized),
        options: &MergeOptions,
        finish: impl FnOnce(Kind) -> Profile,
    ) -> Result<Merged, MergeError> {
        if let Some(fatal) = self.first_fatal(options) {
            let names =
                |split: Split| split.names(inputs).filter(|_| split.mixed_at() == Some(fatal));
            return Err(match (self.damaged.remove(&fatal), names(self.probe_based)) {
                (Some(fault), _) => fault.in_input(inputs.name(fatal)).into(),
                (_, Some((with, without))) => MergeError::ProbesWithLines(with, without),
                _ => {
                    let (with, without) =
                        names(self.context_sensitive).expect("it is the third cause");
                    MergeError::ContextsWithNone(with, without)
                }
            });
        }
        let mut notes = Vec::new();
        notes.extend(
            self.flow_sensitive.names(inputs).map(|(a, b)| Note::MixedDiscriminators(a, b)),
        );
        // With contexts, the mark only says that some run had a context worth inlining.
        if self.context_sensitive.with.is_none() {
            notes.extend(self.pre_inlined.names(inputs).map(|(a, b)| Note::MixedPreInlining(a, b)));
        }
        for (part, mut ids) in self.unread {
            ids.sort_unstable();
            notes.push(Note::Unread(part, ids.into_iter().map(|id| inputs.name(id)).collect()));
        }
        let profile = finish(Kind {
            probe_based: self.probe_based.with.is_some(),
            context_sensitive: self.context_sensitive.with.is_some(),
            pre_inlined: self.pre_inlined.with.is_some(),
            partial: self.partial.with.is_some() && self.partial.without.is_none(),
            ..self.united
        });
        let damaged = self.damaged.into_iter().map(|(id, fault)| fault.in_input(inputs.name(id)));
        Ok(Merged { profile, damaged: damaged.collect(), added: self.added, notes })
    }
}
