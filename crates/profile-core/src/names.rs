//! Names stored once and passed as 32-bit ids, by many threads at a time.
//!
//! Ids are handed out in order of arrival, which differs from run to run. Whatever is written out
//! must be ordered by the names themselves.

use std::hash::Hasher;

use bstr::ByteSlice;
use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxHasher;

/// A name's place in its table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

impl NameId {
    /// The id as an index into an array with an item per name.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A growing set of names, each with a value of type `T`. Threads add to it through [`Interner`]s.
pub struct NameTable<T = ()> {
    entries: boxcar::Vec<(Box<[u8]>, T)>,
    /// Finds names by hash. Ids carry 32 bits of their hash, so that growing hashes nothing again.
    shards: [Mutex<HashTable<(u32, NameId)>>; SHARDS],
}

const SHARDS: usize = 64;

impl<T> Default for NameTable<T> {
    fn default() -> Self {
        NameTable { entries: boxcar::Vec::new(), shards: std::array::from_fn(|_| Mutex::default()) }
    }
}

impl<T: Default> NameTable<T> {
    /// A handle for one thread.
    pub fn interner(&self) -> Interner<'_, T> {
        Interner { table: self, seen: HashTable::new() }
    }

    /// The value that goes with a name.
    #[inline]
    pub fn value(&self, id: NameId) -> &T {
        &self.entries[id.index()].1
    }

    /// The bytes of a name.
    #[inline]
    pub fn name(&self, id: NameId) -> &[u8] {
        &self.entries[id.index()].0
    }

    /// The ids so far, in order. No thread may be adding a name.
    pub fn ids(&self) -> impl Iterator<Item = NameId> + use<T> {
        (0..self.entries.count() as u32).map(NameId)
    }

    /// All names with their values, in id order.
    pub fn into_entries(self) -> impl Iterator<Item = (Box<[u8]>, T)> {
        self.entries.into_iter()
    }

    fn intern(&self, name: &[u8], hash: u32) -> NameId {
        // A hash table uses the lowest and the highest bits of the hash, so these are free.
        let mut shard = self.shards[(hash >> 19) as usize % SHARDS].lock();
        let is_name = |&(other, id): &(u32, NameId)| other == hash && self.name(id) == name;
        let entry =
            shard.entry(widen(hash), is_name, |&(hash, _)| widen(hash)).or_insert_with(|| {
                let index = self.entries.push((name.into(), T::default()));
                (hash, NameId(u32::try_from(index).expect("2^32 names do not fit in memory")))
            });
        entry.get().1
    }
}

/// One thread's way into a [`NameTable`]. It finds the names that it has seen before without
/// taking a lock.
pub struct Interner<'table, T = ()> {
    table: &'table NameTable<T>,
    seen: HashTable<(u32, NameId, &'table [u8])>,
}

impl<T: Default> Interner<'_, T> {
    /// Holds the profiled functions of the largest programs, and keeps memory from growing with
    /// threads times names.
    const MAX_SEEN: usize = 200_000;

    /// The id of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &[u8]) -> NameId {
        let hash = hash(name);
        match self.seen.find(widen(hash), |&(other, _, seen)| other == hash && seen == name) {
            Some(&(_, id, _)) => id,
            None => self.intern_unseen(name, hash),
        }
    }

    /// Like [`Interner::intern`], for a name that this thread will not meet again.
    pub fn intern_once(&self, name: &[u8]) -> NameId {
        self.table.intern(name, hash(name))
    }

    #[inline(never)]
    fn intern_unseen(&mut self, name: &[u8], hash: u32) -> NameId {
        let id = self.table.intern(name, hash);
        if self.seen.len() < Self::MAX_SEEN {
            let seen = (hash, id, self.table.name(id));
            self.seen.insert_unique(widen(hash), seen, |seen| widen(seen.0));
        }
        id
    }
}

#[inline]
fn hash(name: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish() as u32
}

#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// `name` without each of `suffixes` in turn, by LLVM's rule: a suffix such as `.part.` goes, with
/// all that follows it, if it holds the name's last dot.
pub fn without_suffixes<'name>(name: &'name [u8], suffixes: &[&str]) -> &'name [u8] {
    let last_dot = |text: &[u8]| text.rfind_byte(b'.');
    suffixes.iter().map(|suffix| suffix.as_bytes()).fold(name, |name, suffix| {
        let start = last_dot(name).zip(last_dot(suffix)).and_then(|(a, b)| a.checked_sub(b));
        start.filter(|&start| name[start..].starts_with(suffix)).map_or(name, |end| &name[..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_suffix_is_cut() {
        let cut = |name: &'static str| without_suffixes(name.as_bytes(), &[".llvm.", ".part."]);
        assert_eq!(cut("f.part.0.llvm.77"), b"f");
        assert_eq!(cut("f.llvm.77.part.0"), b"f.llvm.77");
        assert_eq!(cut("f.part.0.cold"), b"f.part.0.cold");
    }

    #[test]
    fn threads_agree_on_ids() {
        let table = NameTable::<()>::default();
        let names: Vec<_> = (0..5000).map(|n| format!("f{}", n % 1000).into_bytes()).collect();
        let intern_all = || {
            let mut interner = table.interner();
            names.iter().map(|name| interner.intern(name)).collect::<Vec<_>>()
        };
        let (ours, theirs) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            (intern_all(), other.join().unwrap())
        });
        assert_eq!(ours, theirs);
        assert!(names.iter().zip(ours).all(|(name, id)| table.name(id) == name));
        assert_eq!(table.into_entries().count(), 1000);
    }
}
