//! The running totals, which exist once however many threads add to them.
//!
//! Moving a cache line between cores can cost more than parsing a record. So the functions are dealt
//! into a shard for each thread. A thread posts the records of other shards to their inboxes, a
//! chunk at a time, and adds up its own. If an owner falls behind, as when it waits for a pipe, the
//! sender does the work for it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bolt_profile::fdata::{Damage, MAX_COUNT, Record, Records};
use parking_lot::Mutex;
use profile_core::count::{Adder, UNWEIGHTED, Weight};
use profile_core::names::{NameId, NameTable};
use profile_core::{prefetch, prefetch_one};
use rayon::prelude::*;

use super::function::{Entry, Function, Key};

/// How many records may wait in an inbox before their sender adds them up.
const INBOX_LIMIT: usize = 16 << 10;

pub(super) struct Totals {
    names: NameTable,
    /// Of `n` shards, the function with id `i` is number `i / n` in shard `i % n`.
    shards: Box<[Shard]>,
    collectors: AtomicUsize,
    saturated: AtomicBool,
}

#[derive(Default)]
#[repr(align(128))]
struct Shard {
    inbox: Mutex<Batch>,
    functions: Mutex<Vec<Function>>,
}

/// Records that wait for a shard's owner.
#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    runs: Vec<Run>,
}

/// Consecutive entries that start in one function.
#[derive(Clone, Copy)]
struct Run {
    function: u32,
    start: u32,
    end: u32,
}

impl Run {
    fn places(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Batch {
    fn extend(&mut self, runs: &[Run], entries: &[Entry]) {
        for &run in runs {
            let start = self.entries.len() as u32;
            self.entries.extend_from_slice(&entries[run.places()]);
            self.runs.push(Run { start, end: self.entries.len() as u32, ..run });
        }
    }
}

impl Totals {
    pub(super) fn new() -> Totals {
        Totals {
            names: NameTable::default(),
            shards: (0..rayon::current_num_threads()).map(|_| Shard::default()).collect(),
            collectors: AtomicUsize::new(0),
            saturated: AtomicBool::new(false),
        }
    }

    pub(super) fn collector(&self) -> Collector<'_> {
        Collector {
            totals: self,
            own_shard: self.collectors.fetch_add(1, Relaxed),
            entries: Vec::new(),
            runs: Vec::new(),
            outboxes: self.shards.iter().map(|_| Vec::new()).collect(),
            spare: Batch::default(),
        }
    }

    /// Every name, in the order of their ids, with the records that start there; and whether a
    /// count saturated.
    pub(super) fn finish(self) -> (impl Iterator<Item = (Box<[u8]>, Vec<Entry>)>, bool) {
        self.shards.par_iter().for_each(|shard| self.empty_inbox(shard, &mut Batch::default()));
        let mut shards: Vec<_> =
            self.shards.into_iter().map(|shard| shard.functions.into_inner().into_iter()).collect();
        let shard_numbers = (0..shards.len()).cycle();
        let functions = self.names.into_entries().zip(shard_numbers);
        let functions = functions.map(move |((name, ()), shard)| {
            (name, shards[shard].next().unwrap_or_default().entries)
        });
        (functions, self.saturated.into_inner())
    }

    /// `spare` is empty, before and after.
    fn empty_inbox(&self, shard: &Shard, spare: &mut Batch) {
        std::mem::swap(&mut *shard.inbox.lock(), spare);
        self.add(shard, &spare.runs, &spare.entries);
        spare.runs.clear();
        spare.entries.clear();
    }

    fn add(&self, shard: &Shard, runs: &[Run], entries: &[Entry]) {
        let Some(last) = runs.iter().map(|run| run.function as usize).max() else { return };
        let mut functions = shard.functions.lock();
        if functions.len() <= last {
            functions.resize_with(last + 1, Function::default);
        }
        let mut adder = Adder::default();
        for (index, run) in runs.iter().enumerate() {
            // The totals are rarely in the cache, but can get there while earlier runs are added.
            let ahead =
                |by| runs.get(index + by).map(|run: &Run| &functions[run.function as usize]);
            ahead(6).into_iter().for_each(|function| prefetch_one(function));
            ahead(3).into_iter().for_each(|function| prefetch(&function.entries));
            functions[run.function as usize].add(&entries[run.places()], &mut adder);
        }
        self.note(adder);
    }

    fn note(&self, adder: Adder<MAX_COUNT>) {
        if adder.saturated() {
            self.saturated.store(true, Relaxed);
        }
    }
}

/// One thread's way into the [`Totals`]. Its buffers are empty between chunks.
pub(super) struct Collector<'a> {
    totals: &'a Totals,
    own_shard: usize,
    entries: Vec<Entry>,
    runs: Vec<Run>,
    /// The runs for each shard.
    outboxes: Box<[Vec<Run>]>,
    spare: Batch,
}

impl Collector<'_> {
    /// Where the names of a chunk wait to be looked up together, if that pays. Among few names it is
    /// quicker to look each up while the parser has it at hand.
    pub(super) fn pending_names<'text>(&self) -> Option<Vec<&'text [u8]>> {
        (!self.totals.names.is_small()).then(Vec::new)
    }

    /// Whether nothing was collected since the last delivery.
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Takes records up to the end, or up to and including a damaged line. With `pending` names,
    /// their ids are places in that list until they are delivered.
    pub(super) fn collect<'text>(
        &mut self,
        records: &mut Records<'text>,
        pending: &mut Option<Vec<&'text [u8]>>,
    ) -> Result<(), Damage> {
        let mut id_of = |name| match pending {
            Some(names) => {
                names.push(name);
                NameId(names.len() as u32 - 1)
            }
            None => self.totals.names.intern(name),
        };
        let (mut name, mut function): (&[u8], _) = (&[], NameId::default());
        records.read(
            #[inline(always)]
            |record| {
                let (is_memory, from, to, mispredicts, count) = match record {
                    Record::Branch { from, to, mispredicts, count } => {
                        (false, from, to, mispredicts, count)
                    }
                    Record::Sample { at, count } => (false, at, at, 0, count),
                    Record::Memory { at, data, count } => (true, at, data, 0, count),
                };
                if !std::ptr::eq(from.name, name) {
                    (name, function) = (from.name, id_of(from.name));
                    let start = self.entries.len() as u32;
                    self.runs.push(Run { function: function.0, start, end: 0 });
                }
                let to_name = if std::ptr::eq(to.name, name) { function } else { id_of(to.name) };
                let key = Key {
                    offset: from.offset,
                    to_offset: to.offset,
                    to_name,
                    kind: from.kind,
                    to_kind: to.kind,
                    is_memory,
                };
                self.entries.push(Entry { key, mispredicts, count });
            },
        )
    }

    /// Hands on what was collected, times `weight`, and adds up this thread's own shard.
    pub(super) fn deliver(&mut self, pending: Option<Vec<&[u8]>>, weight: Weight) {
        let Collector { totals, entries, outboxes, spare, .. } = self;
        if let Some(names) = pending {
            let ids = totals.names.intern_all(&names);
            entries.iter_mut().for_each(|entry| entry.key.to_name = ids[entry.key.to_name.index()]);
            self.runs.iter_mut().for_each(|run| run.function = ids[run.function as usize].0);
        }
        if weight != UNWEIGHTED {
            let mut adder = Adder::default();
            for entry in &mut *entries {
                entry.mispredicts = adder.scale(entry.mispredicts, weight);
                entry.count = adder.scale(entry.count, weight);
            }
            totals.note(adder);
        }

        let shards = outboxes.len() as u32;
        let ends = self.runs.iter().skip(1).map(|run| run.start).chain([entries.len() as u32]);
        for (run, end) in self.runs.iter().zip(ends) {
            let id = run.function;
            outboxes[(id % shards) as usize].push(Run { function: id / shards, end, ..*run });
        }
        for (number, (shard, runs)) in totals.shards.iter().zip(outboxes).enumerate() {
            if number == self.own_shard {
                totals.add(shard, runs, entries);
                totals.empty_inbox(shard, spare);
            } else if !runs.is_empty() {
                let mut inbox = shard.inbox.lock();
                inbox.extend(runs, entries);
                if inbox.entries.len() > INBOX_LIMIT {
                    drop(inbox);
                    totals.empty_inbox(shard, spare);
                }
            }
            runs.clear();
        }
        self.runs.clear();
        entries.clear();
    }
}
