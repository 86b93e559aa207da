//! The running totals of one function.

use std::hash::BuildHasher;

use bolt_profile::fdata::{MAX_COUNT, NameKind};
use hashbrown::HashTable;
use profile_core::count::Adder;
use profile_core::names::NameId;
use rustc_hash::FxBuildHasher;

/// A record without its source function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) key: Key,
    pub(super) mispredicts: u64,
    pub(super) count: u64,
}

/// What tells the records of one function apart. A sample has its source as its target.
///
/// Without gaps between the fields, keys are compared in a few wide steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Key {
    pub(super) offset: u64,
    pub(super) to_offset: u64,
    pub(super) to_name: NameId,
    pub(super) kind: NameKind,
    pub(super) to_kind: NameKind,
    pub(super) is_memory: bool,
}

impl Key {
    /// The order of the output.
    #[inline]
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.is_memory, self.offset, self.to_name, self.to_offset, self.kind, self.to_kind)
    }

    /// Leaves out the kinds, which hardly ever tell two records apart.
    #[inline]
    fn hash(&self) -> u64 {
        FxBuildHasher.hash_one((self.offset, self.to_offset, self.to_name))
    }
}

/// The records that start in one function.
#[derive(Default)]
pub(super) struct Function {
    /// In the order in which they were first seen.
    pub(super) entries: Vec<Entry>,
    /// Places in `entries`, by key.
    places: HashTable<u32>,
}

impl Function {
    /// Runs of one program list their records in much the same order, so most records are the ones
    /// after their predecessors, and are found without hashing.
    pub(super) fn add(&mut self, run: &[Entry], adder: &mut Adder<MAX_COUNT>) {
        if self.entries.is_empty() {
            self.entries.reserve_exact(run.len());
            self.places = HashTable::with_capacity(run.len());
        }
        let mut expected = self.entries.iter_mut();
        for entry in run {
            let total = match expected.next() {
                Some(total) if total.key == entry.key => total,
                _ => {
                    let place = self.place_of(entry.key);
                    let (known, later) = self.entries.split_at_mut(place + 1);
                    expected = later.iter_mut();
                    &mut known[place]
                }
            };
            adder.add(&mut total.mispredicts, entry.mispredicts);
            adder.add(&mut total.count, entry.count);
        }
    }

    /// Adds the key if it is new.
    #[inline(never)]
    fn place_of(&mut self, key: Key) -> usize {
        let Function { entries, places } = self;
        if let Some(&place) = places.find(key.hash(), |&place| entries[place as usize].key == key) {
            return place as usize;
        }
        let place = u32::try_from(entries.len())
            .expect("2^32 records of one function do not fit in memory");
        if entries.len() == entries.capacity() {
            // Later runs add few records, so doubling would mostly go to waste.
            entries.reserve_exact(entries.len() / 2 + 2);
        }
        entries.push(Entry { key, mispredicts: 0, count: 0 });
        places.insert_unique(key.hash(), place, |&place| entries[place as usize].key.hash());
        place as usize
    }
}
