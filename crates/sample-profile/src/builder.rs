//! Adding up records from many threads.

use parking_lot::Mutex;
use profile_core::count::{Adder, UNWEIGHTED, Weight};
use profile_core::names::{NameId, NameTable};
use profile_core::stream::on_all_threads;
use rayon::prelude::*;

use crate::error::Result;
use crate::name::{Stored, intern_all};
use crate::records::Records;
use crate::{Draft, Function, Kind, Losses, Name, Names, Profile, ReadOptions};

/// Adds up records, given by any number of threads in any order, to a [`Profile`] that does not
/// show that order.
///
/// ```
/// use sample_profile::{Builder, Draft, Kind, Location, Name, NodeId};
///
/// let builder = Builder::default();
/// let (mut worker, mut draft) = (builder.worker(), Draft::default());
/// draft.start(worker.intern(Name::Text(b"main")));
/// draft.node(NodeId::ROOT).total = 30;
/// let inlinee = draft.add_inlinee(NodeId::ROOT, Location::new(2, 0), worker.intern(Name::Text(b"f")));
/// draft.node(inlinee).total = 30;
/// draft.add_line(inlinee, Location::new(1, 0), 30);
/// worker.add(&mut draft);
/// worker.add(&mut draft);
/// drop(worker);
/// assert_eq!(builder.finish(Kind::default()).functions()[0].total(), 60);
/// ```
#[derive(Default)]
pub struct Builder {
    names: NameTable,
    records: Records,
}

impl Builder {
    /// A handle for one thread. The ids that it gives are good for every worker of this builder.
    pub fn worker(&self) -> Worker<'_> {
        self.sink().worker()
    }

    /// The sum of all that was added. Names get new ids.
    pub fn finish(self, kind: Kind) -> Profile {
        let (functions, saturated) = self.records.into_functions();
        let losses = Losses { saturated, conflicts: Vec::new() };
        let mut profile = Profile { kind, functions, losses, ..Profile::default() };
        let (names, new_ids) = timing::task("sort names", || Names::sort(self.names));
        profile.kind.md5_names |= names.has_guids();
        timing::task("sort records", || profile.renumber(names, &new_ids));
        profile
    }

    /// Adds all that `other` was given, on all cores.
    pub(crate) fn absorb(&self, other: Builder) {
        let names: Vec<_> = other.names.into_entries().collect();
        let new_ids = intern_all(
            &self.names,
            names.iter().map(|(stored, ())| Stored::new(Name::from_stored(stored), None)),
        );
        let (functions, saturated) = other.records.into_functions();
        self.records.note_saturation(saturated);
        let add = |(draft, scratch): &mut (Draft, Function), mut function: Function| {
            let mut adder = Adder::default();
            function.rename(&new_ids, draft, &mut adder);
            self.records.add(&function, scratch, adder);
        };
        functions.into_par_iter().for_each_init(Default::default, add);
    }

    pub(crate) fn sink(&self) -> Sink<'_> {
        let (names, records) = (&self.names, &self.records);
        Sink { names, records, weight: UNWEIGHTED, discriminator_mask: u32::MAX }
    }
}

/// Where a reader puts its records, and what is done to them on the way.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'builder> {
    pub(crate) names: &'builder NameTable,
    pub(crate) records: &'builder Records,
    pub(crate) weight: Weight,
    pub(crate) discriminator_mask: u32,
}

impl<'builder> Sink<'builder> {
    /// The sink for an input, whose discriminators are masked only if they are flow-sensitive.
    pub(crate) fn masked(self, options: &ReadOptions, flow_sensitive: bool) -> Self {
        if flow_sensitive {
            Sink { discriminator_mask: options.discriminator_mask, ..self }
        } else {
            self
        }
    }

    /// Adds the records of a format that does not say where they start, and counts them. One thread
    /// at a time has `read_next` fill drafts, until it returns false, while the others add theirs.
    pub(crate) fn add_in_turns(
        self,
        read_next: impl FnMut(&mut Draft) -> Result<bool> + Send,
    ) -> Result<u64> {
        const RECORDS_IN_TURN: usize = 32;
        let reader = Mutex::new((read_next, Ok(true), 0));
        on_all_threads(|| {
            let mut drafts: [Draft; RECORDS_IN_TURN] = Default::default();
            let (mut worker, mut filled) = (self.worker(), RECORDS_IN_TURN);
            while filled == RECORDS_IN_TURN {
                let mut guard = reader.lock();
                let (read_next, has_more, count) = &mut *guard;
                filled = 0;
                while filled < RECORDS_IN_TURN && matches!(has_more, Ok(true)) {
                    *has_more = read_next(&mut drafts[filled]);
                    filled += usize::from(matches!(has_more, Ok(true)));
                }
                *count += filled as u64;
                drop(guard);
                drafts[..filled].iter_mut().for_each(|draft| worker.add(draft));
            }
        });
        let (_, has_more, count) = reader.into_inner();
        has_more.map(|_| count)
    }

    pub(crate) fn worker(self) -> Worker<'builder> {
        Worker { sink: self, finished: Function::default(), scratch: Function::default() }
    }
}

/// One thread's way into a [`Builder`].
pub struct Worker<'builder> {
    sink: Sink<'builder>,
    finished: Function,
    scratch: Function,
}

impl Worker<'_> {
    /// The id of `name`.
    #[inline]
    pub fn intern(&mut self, name: Name<'_>) -> NameId {
        self.sink.names.intern(Stored::new(name, None).bytes())
    }

    /// Adds a record to the one with the same name and callers.
    pub fn add(&mut self, draft: &mut Draft) {
        let Sink { records, weight, discriminator_mask, .. } = self.sink;
        let mut adder = Adder::default();
        if weight != UNWEIGHTED {
            draft.scale(weight, &mut adder);
        }
        if discriminator_mask != u32::MAX {
            draft.mask_discriminators(discriminator_mask);
        }
        draft.finish(&mut self.finished, &mut adder);
        records.add(&self.finished, &mut self.scratch, adder);
    }
}
