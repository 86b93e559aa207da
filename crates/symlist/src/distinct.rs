//! Unsorted names, each kept once.
//!
//! Finding a duplicate by its hash is several times quicker than sorting it.

use std::hash::Hasher;
use std::mem;

use parking_lot::Mutex;
use profile_core::{large_vec, prefetch_one};
use rustc_hash::FxHasher;

use crate::pile::Pile;

/// Each may leave most of a huge page unused.
const SHARDS: usize = 4;

/// Threads add to different shards at the same time.
#[derive(Default)]
pub(crate) struct Distinct([Mutex<Shard>; SHARDS]);

#[derive(Default)]
struct Shard {
    pile: Pile<'static>,
    /// Open addressing, roughly in the order of the hashes. Unlike a library's table, this one can
    /// be asked for a slot early, and grows by one pass from front to back.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// The name's index in the pile plus one, or 0 in a free slot.
    number: u32,
}

impl Distinct {
    /// Adds copies of those `names` that are new.
    pub(crate) fn add<'a>(
        &self,
        names: impl ExactSizeIterator<Item = &'a [u8]>,
        may_need_escaping: bool,
    ) {
        let mut shares = [(); SHARDS].map(|()| Vec::with_capacity(names.len() / (SHARDS - 1)));
        for name in names {
            let mut hasher = FxHasher::default();
            hasher.write(name);
            let hash = hasher.finish();
            shares[(hash >> 32) as usize % SHARDS].push((hash as u32, name));
        }
        let mut busy = Vec::new();
        for (shard, share) in self.0.iter().zip(&shares) {
            match shard.try_lock() {
                Some(mut shard) => shard.add(share, may_need_escaping),
                None => busy.push((shard, share)),
            }
        }
        busy.into_iter().for_each(|(shard, share)| shard.lock().add(share, may_need_escaping));
    }

    pub(crate) fn into_piles(self) -> Vec<Pile<'static>> {
        self.0.map(|shard| shard.into_inner().pile).into()
    }
}

impl Shard {
    fn add(&mut self, names: &[(u32, &[u8])], may_need_escaping: bool) {
        const LEAD: usize = 12;
        self.pile.may_need_escaping |= may_need_escaping;
        self.make_room(self.pile.len() + names.len());
        for (index, &(hash, name)) in names.iter().enumerate() {
            if let Some(&(later, _)) = names.get(index + LEAD) {
                prefetch_one(&self.slots[self.home_of(later)]);
            }
            let place = self.find(hash, |known| self.pile.get(known) == name);
            if self.slots[place].number == 0 {
                self.pile.push_copy(name);
                let number = self.pile.len().try_into().expect("2^32 names do not fit in memory");
                self.slots[place] = Slot { hash, number };
            }
        }
    }

    /// The slot of the name with this `hash` whose index `is_wanted`, or else a free one for it.
    #[inline]
    fn find(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> usize {
        let mut place = self.home_of(hash);
        loop {
            let slot = self.slots[place];
            if slot.number == 0 || slot.hash == hash && is_wanted(slot.number as usize - 1) {
                return place;
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
    }

    #[inline]
    fn home_of(&self, hash: u32) -> usize {
        ((u128::from(hash) * self.slots.len() as u128) >> 32) as usize
    }

    fn make_room(&mut self, names: usize) {
        /// Below this many slots, fewer steps are worth more than the memory.
        const SMALL: usize = 1 << 17;
        if names + names / 2 >= self.slots.len() {
            let len = (names + names / 2 + 1).max(SMALL.min(4 * names)).next_power_of_two();
            let mut slots = large_vec(len);
            slots.resize(len, Slot::default());
            for slot in mem::replace(&mut self.slots, slots) {
                if slot.number != 0 {
                    let place = self.find(slot.hash, |_| false);
                    self.slots[place] = slot;
                }
            }
        }
    }
}
