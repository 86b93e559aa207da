//! The running totals, which exist once however many threads add to them.
//!
//! Moving a cache line between cores can cost more than parsing a record. So the functions are dealt
//! into a shard for each thread. A thread posts the records of other shards to their inboxes, a
//! chunk at a time, and adds up its own. If an owner falls behind, as when it waits for a pipe, the
//! sender does the work for it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bolt_profile::fdata::{Damage, MAX_COUNT, Record, Records};
use parking_lot::Mutex;
use profile_core::count::{Adder, UNWEIGHTED, Weight};
use profile_core::names::{Interner, NameId, NameTable};
use profile_core::prefetch;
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

/// Records on their way to a shard.
#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    runs: Vec<Run>,
}

/// Consecutive entries of a batch that start in one function.
#[derive(Clone, Copy)]
struct Run {
    function: u32,
    /// The place of the first.
    start: u32,
}

impl Batch {
    fn append(&mut self, other: &mut Batch) {
        let shift = self.entries.len() as u32;
        self.runs.extend(other.runs.drain(..).map(|run| Run { start: run.start + shift, ..run }));
        self.entries.append(&mut other.entries);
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
            names: self.names.interner(),
            own_shard: self.collectors.fetch_add(1, Relaxed),
            outboxes: self.shards.iter().map(|_| Batch::default()).collect(),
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
        self.add(shard, spare);
    }

    /// Moves the records of `batch` into the totals.
    fn add(&self, shard: &Shard, batch: &mut Batch) {
        let Some(last) = batch.runs.iter().map(|run| run.function as usize).max() else { return };
        let mut functions = shard.functions.lock();
        if functions.len() <= last {
            functions.resize_with(last + 1, Function::default);
        }
        let mut adder = Adder::default();
        for (index, run) in batch.runs.iter().enumerate() {
            // The totals are rarely in the cache, but can get there while earlier runs are added.
            let ahead = |runs: usize| {
                batch.runs.get(index + runs).map(|run| &functions[run.function as usize])
            };
            ahead(4).into_iter().for_each(|function| prefetch(std::slice::from_ref(function)));
            ahead(2).into_iter().for_each(|function| prefetch(&function.entries));
            let end =
                batch.runs.get(index + 1).map_or(batch.entries.len(), |run| run.start as usize);
            functions[run.function as usize]
                .add(&batch.entries[run.start as usize..end], &mut adder);
        }
        batch.entries.clear();
        batch.runs.clear();
        self.note(adder);
    }

    fn note(&self, adder: Adder<MAX_COUNT>) {
        if adder.saturated() {
            self.saturated.store(true, Relaxed);
        }
    }
}

/// One thread's way into the [`Totals`].
pub(super) struct Collector<'a> {
    totals: &'a Totals,
    names: Interner<'a>,
    own_shard: usize,
    outboxes: Box<[Batch]>,
}

impl Collector<'_> {
    /// Takes records up to the end, or up to and including a damaged line.
    pub(super) fn collect(&mut self, records: &mut Records<'_>) -> Result<(), Damage> {
        let shards = self.outboxes.len() as u32;
        let (mut name, mut function, mut shard): (&[u8], _, _) = (&[], NameId::default(), 0);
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
                    (name, function) = (from.name, self.names.intern(from.name));
                    shard = (function.0 % shards) as usize;
                    let Batch { entries, runs } = &mut self.outboxes[shard];
                    runs.push(Run { function: function.0 / shards, start: entries.len() as u32 });
                }
                let key = Key {
                    offset: from.offset,
                    to_offset: to.offset,
                    to_name: if std::ptr::eq(to.name, name) {
                        function
                    } else {
                        self.names.intern(to.name)
                    },
                    kind: from.kind,
                    to_kind: to.kind,
                    is_memory,
                };
                self.outboxes[shard].entries.push(Entry { key, mispredicts, count });
            },
        )
    }

    /// Whether nothing was collected since the last delivery.
    pub(super) fn is_empty(&self) -> bool {
        self.outboxes.iter().all(|outbox| outbox.runs.is_empty())
    }

    /// Hands on what was collected, times `weight`, and adds up this thread's own shard.
    pub(super) fn deliver(&mut self, weight: Weight) {
        if weight != UNWEIGHTED {
            let mut adder = Adder::default();
            for entry in self.outboxes.iter_mut().flat_map(|outbox| &mut outbox.entries) {
                entry.mispredicts = adder.scale(entry.mispredicts, weight);
                entry.count = adder.scale(entry.count, weight);
            }
            self.totals.note(adder);
        }
        for (number, (shard, outbox)) in
            self.totals.shards.iter().zip(&mut self.outboxes).enumerate()
        {
            if number == self.own_shard {
                self.totals.add(shard, outbox);
                self.totals.empty_inbox(shard, outbox);
            } else if !outbox.runs.is_empty() {
                let mut inbox = shard.inbox.lock();
                inbox.append(outbox);
                if inbox.entries.len() > INBOX_LIMIT {
                    drop(inbox);
                    self.totals.empty_inbox(shard, outbox);
                }
            }
        }
    }
}
