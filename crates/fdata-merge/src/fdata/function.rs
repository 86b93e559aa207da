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

/// Up to this many entries are searched one by one, which spares most functions a hash table.
const FEW: usize = 16;

/// The records that start in one function.
#[derive(Default)]
pub(super) struct Function {
    /// In the order in which they were first seen.
    pub(super) entries: Vec<Entry>,
    /// Places in `entries`, by key; empty while there are few.
    places: HashTable<u32>,
}

impl Function {
    /// Runs of one program list their records in much the same order, so most records are the ones
    /// after their predecessors, and are found without hashing.
    pub(super) fn add(&mut self, run: &[Entry], adder: &mut Adder<MAX_COUNT>) {
        if self.entries.is_empty() {
            self.entries.reserve_exact(run.len());
        }
        let (mut next, mut before_jump) = (0, 0);
        for entry in run {
            if self.entries.get(next).is_none_or(|total| total.key != entry.key) {
                next = self.search(&entry.key, next, &mut before_jump);
            }
            let total = &mut self.entries[next];
            adder.add(&mut total.mispredicts, entry.mispredicts);
            adder.add(&mut total.count, entry.count);
            next += 1;
        }
    }

    /// The place of a key that is not at `next`. Mostly this run lacks a few records, or comes back
    /// from some that the first run lacked, which are at the end.
    #[inline(never)]
    fn search(&mut self, key: &Key, next: usize, before_jump: &mut usize) -> usize {
        let near = |start: usize| {
            let mut window = self.entries[start..].iter().take(8);
            window.position(|entry| entry.key == *key).map(|skipped| start + skipped)
        };
        near(next)
            .or_else(|| near(std::mem::replace(before_jump, next)))
            .unwrap_or_else(|| self.place_of(*key))
    }

    /// Adds the key if it is new.
    fn place_of(&mut self, key: Key) -> usize {
        let Function { entries, places } = self;
        let found = if entries.len() <= FEW {
            entries.iter().position(|entry| entry.key == key)
        } else {
            let is_key = |&place: &u32| entries[place as usize].key == key;
            places.find(key.hash(), is_key).map(|&place| place as usize)
        };
        found.unwrap_or_else(|| self.push(key))
    }

    fn push(&mut self, key: Key) -> usize {
        let Function { entries, places } = self;
        if entries.len() == entries.capacity() {
            // Later runs add few records, so doubling would mostly go to waste.
            entries.reserve_exact(entries.len() / 2 + 2);
        }
        entries.push(Entry { key, mispredicts: 0, count: 0 });
        if entries.len() > FEW {
            if places.len() == places.capacity() {
                // Refilling reads the entries in sequence; growing the table would jump among them.
                *places = HashTable::with_capacity(entries.capacity());
            }
            let end = u32::try_from(entries.len())
                .expect("2^32 records of one function do not fit in memory");
            let hash = |&place: &u32| entries[place as usize].key.hash();
            for place in places.len() as u32..end {
                places.insert_unique(hash(&place), place, hash);
            }
        }
        entries.len() - 1
    }
}
