//! A hash table of ids that is searched without a lock and without writing to shared memory.
//!
//! Nearly every lookup finds a name that is there already, and a lock would move a cache line
//! between cores for each. Slots are never changed once they are filled, and a table that is
//! outgrown is never freed, so a search can at worst miss an id that was just added.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::{Mutex, MutexGuard};

use super::NameId;
use crate::{large_vec, prefetch_one};

const FIRST_LEN: usize = 1 << 10;

pub(super) struct Index {
    /// Each is twice as long as the one before.
    tables: [OnceLock<Box<[AtomicU64]>>; 24],
    newest: AtomicUsize,
    /// How many ids there are. Whoever holds it may add more.
    len: Padded<Mutex<usize>>,
}

/// Keeps what is written often off the cache lines of what is read often.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

impl Default for Index {
    fn default() -> Index {
        let index = Index { tables: Default::default(), newest: 0.into(), len: Padded::default() };
        index.tables[0].get_or_init(|| empty_slots(FIRST_LEN));
        index
    }
}

impl Index {
    /// The ids so far.
    #[inline]
    pub(super) fn table(&self) -> Table<'_> {
        Table(self.tables[self.newest.load(Acquire)].get().expect("it is made before it is named"))
    }

    /// Waits for the right to add ids. Until that is dropped, [`Index::table`] misses none.
    pub(super) fn lock(&self) -> Writer<'_> {
        Writer { index: self, len: self.len.0.lock() }
    }
}

pub(super) struct Writer<'index> {
    index: &'index Index,
    len: MutexGuard<'index, usize>,
}

impl Writer<'_> {
    pub(super) fn insert(&mut self, hash: u32, id: NameId) {
        let Index { tables, newest, .. } = self.index;
        let table = self.index.table();
        table.fill(u64::from(hash) << 32 | u64::from(id.0 + 1));
        *self.len += 1;
        if 2 * *self.len > table.0.len() {
            let next = newest.load(Relaxed) + 1;
            let larger = Table(tables[next].get_or_init(|| empty_slots(2 * table.0.len())));
            let filled = table.0.iter().map(|slot| slot.load(Relaxed)).filter(|&slot| slot != 0);
            filled.for_each(|slot| larger.fill(slot));
            newest.store(next, Release);
        }
    }
}

/// Slots that hold 0, or a hash above an id plus one. About half at most are filled.
#[derive(Clone, Copy)]
pub(super) struct Table<'index>(&'index [AtomicU64]);

impl Table<'_> {
    /// The first id with this `hash` for which `is_wanted` holds.
    #[inline]
    pub(super) fn find(self, hash: u32, is_wanted: impl Fn(NameId) -> bool) -> Option<NameId> {
        let mut place = hash as usize;
        loop {
            let slot = self.slot(place).load(Acquire);
            let id = NameId((slot as u32).checked_sub(1)?);
            if (slot >> 32) as u32 == hash && is_wanted(id) {
                return Some(id);
            }
            place = place.wrapping_add(1);
        }
    }

    #[inline]
    pub(super) fn prefetch(self, hash: u32) {
        prefetch_one(self.slot(hash as usize));
    }

    fn fill(self, value: u64) {
        let mut place = (value >> 32) as usize;
        while self.slot(place).load(Relaxed) != 0 {
            place = place.wrapping_add(1);
        }
        self.slot(place).store(value, Release);
    }

    #[inline]
    fn slot(&self, place: usize) -> &AtomicU64 {
        &self.0[place & (self.0.len() - 1)]
    }
}

fn empty_slots(len: usize) -> Box<[AtomicU64]> {
    let mut slots = large_vec(len);
    slots.resize_with(len, AtomicU64::default);
    slots.into()
}
