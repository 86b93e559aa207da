//! A running total for each key and checksum, under many locks so that threads seldom meet.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;
use profile_core::count::Adder;
use profile_core::large_vec;
use rustc_hash::FxBuildHasher;

use crate::Function;
use crate::function::Sum;

pub(crate) struct Records {
    /// Each has a cache line to itself.
    shards: Box<[Aligned<Mutex<Shard>>]>,
    saturated: AtomicBool,
}

const SHARDS: usize = 256;

#[derive(Default)]
#[repr(align(64))]
struct Aligned<T>(T);

#[derive(Default)]
struct Shard {
    sums: Vec<Sum>,
    places: HashTable<Place>,
}

/// Where a key has its sum. It carries part of the hash, so that growing the table reads no record.
#[derive(Clone, Copy)]
struct Place {
    hash: u32,
    index: u32,
}

impl Place {
    fn wide_hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl Default for Records {
    fn default() -> Self {
        let shards = (0..SHARDS).map(|_| Aligned::default()).collect();
        Records { shards, saturated: AtomicBool::new(false) }
    }
}

impl Records {
    /// Adds `function`, which `adder` has made. `scratch` is any function, and is overwritten.
    pub(crate) fn add(&self, function: &Function, scratch: &mut Function, mut adder: Adder) {
        let hash = FxBuildHasher.hash_one(key(function));
        let Shard { sums, places } = &mut *self.shards[(hash >> 40) as usize % SHARDS].0.lock();
        let new = Place { hash: hash as u32, index: sums.len() as u32 };
        let is_same = |place: &Place| {
            // With millions of small records, waiting for each array in turn is most of the work.
            place.hash == new.hash
                && key(sums[place.index as usize].key().prefetched()) == key(function)
        };
        match places.entry(new.wide_hash(), is_same, Place::wide_hash) {
            Entry::Occupied(entry) => {
                sums[entry.get().index as usize].add(function, scratch, &mut adder);
            }
            Entry::Vacant(entry) => {
                entry.insert(new);
                sums.push(Sum::new(function.clone()));
            }
        }
        self.note_saturation(adder.saturated());
    }

    pub(crate) fn note_saturation(&self, saturated: bool) {
        if saturated {
            self.saturated.store(true, Relaxed);
        }
    }

    /// The totals in no order, and whether a count saturated.
    pub(crate) fn into_functions(mut self) -> (Vec<Function>, bool) {
        let count = self.shards.iter_mut().map(|shard| shard.0.get_mut().sums.len()).sum();
        let mut functions = large_vec(count);
        let (mut scratch, mut adder) = (Function::default(), Adder::default());
        let sums = self.shards.into_iter().flat_map(|shard| shard.0.into_inner().sums);
        functions.extend(sums.map(|sum| sum.finish(&mut scratch, &mut adder)));
        (functions, self.saturated.into_inner() || adder.saturated())
    }
}

fn key(function: &Function) -> impl Hash + Eq {
    (function.name(), function.nodes()[0].checksum, function.callers())
}
