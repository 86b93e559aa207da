//! The running totals that all threads add to.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bolt_profile::fdata::{Damage, MAX_COUNT, NameKind, Record, Records};
use hashbrown::HashTable;
use parking_lot::Mutex;
use profile_core::count::{Adder, Weight};
use profile_core::names::{Interner, NameId, NameTable};
use rustc_hash::FxBuildHasher;

/// A record without its source function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) key: Key,
    pub(super) mispredicts: u64,
    pub(super) count: u64,
}

/// What tells the records of one function apart. The fields are in the order of the output.
/// A sample has its source as its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) is_memory: bool,
    pub(super) offset: u64,
    pub(super) to_name: NameId,
    pub(super) to_offset: u64,
    pub(super) kind: NameKind,
    pub(super) to_kind: NameKind,
}

impl Key {
    /// Leaves out the kinds, which hardly ever tell two records apart.
    #[inline]
    fn hash(&self) -> u64 {
        FxBuildHasher.hash_one((self.offset, self.to_offset, self.to_name))
    }
}

#[derive(Default)]
pub(super) struct Totals {
    functions: NameTable<Mutex<HashTable<Entry>>>,
    saturated: AtomicBool,
}

impl Totals {
    pub(super) fn collector(&self) -> Collector<'_> {
        Collector { totals: self, names: self.functions.interner(), run: Vec::new() }
    }

    pub(super) fn saturated(&self) -> bool {
        self.saturated.load(Relaxed)
    }

    /// Every name, in the order of their ids, with the records that start there.
    pub(super) fn into_functions(self) -> impl Iterator<Item = (Box<[u8]>, HashTable<Entry>)> {
        self.functions.into_entries().map(|(name, entries)| (name, entries.into_inner()))
    }
}

/// One thread's way into the [`Totals`].
pub(super) struct Collector<'a> {
    totals: &'a Totals,
    names: Interner<'a, Mutex<HashTable<Entry>>>,
    /// Consecutive records of one function, not yet added.
    run: Vec<Entry>,
}

impl Collector<'_> {
    /// Adds records up to the end, or up to and including a damaged line.
    pub(super) fn add_all(
        &mut self,
        records: &mut Records<'_>,
        weight: Weight,
    ) -> Result<(), Damage> {
        let (mut name, mut function): (&[u8], _) = (&[], NameId::default());
        let result = records.try_for_each(|record| {
            let (is_memory, from, to, mispredicts, count) = match record? {
                Record::Branch { from, to, mispredicts, count } => {
                    (false, from, to, mispredicts, count)
                }
                Record::Sample { at, count } => (false, at, at, 0, count),
                Record::Memory { at, data, count } => (true, at, data, 0, count),
            };
            if !std::ptr::eq(from.name, name) {
                self.add_run(function, weight);
                (name, function) = (from.name, self.names.intern(from.name));
            }
            let to_name =
                if std::ptr::eq(to.name, name) { function } else { self.names.intern(to.name) };
            let key = Key {
                is_memory,
                offset: from.offset,
                to_name,
                to_offset: to.offset,
                kind: from.kind,
                to_kind: to.kind,
            };
            self.run.push(Entry { key, mispredicts, count });
            Ok(())
        });
        self.add_run(function, weight);
        result
    }

    #[inline(never)]
    fn add_run(&mut self, function: NameId, weight: Weight) {
        if self.run.is_empty() {
            return;
        }
        let mut adder = Adder::<MAX_COUNT>::default();
        let mut entries = self.totals.functions.value(function).lock();
        if entries.is_empty() {
            entries.reserve(self.run.len(), |entry| entry.key.hash());
        }
        for Entry { key, mispredicts, count } in self.run.drain(..) {
            let (mispredicts, count) =
                (adder.scale(mispredicts, weight), adder.scale(count, weight));
            match entries.find_mut(key.hash(), |entry| entry.key == key) {
                Some(total) => {
                    adder.add(&mut total.mispredicts, mispredicts);
                    adder.add(&mut total.count, count);
                }
                None => drop(entries.insert_unique(
                    key.hash(),
                    Entry { key, mispredicts, count },
                    |entry| entry.key.hash(),
                )),
            }
        }
        if adder.saturated() {
            self.totals.saturated.store(true, Relaxed);
        }
    }
}
