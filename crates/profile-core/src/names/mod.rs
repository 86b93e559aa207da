//! Names stored once and passed as 32-bit ids, by many threads at a time.
//!
//! Ids are handed out in order of arrival, which differs from run to run. Whatever is written out
//! must be ordered by the names themselves.

mod index;

use std::hash::Hasher;

use bstr::ByteSlice;
use rustc_hash::FxHasher;

use self::index::{Index, Writer};
use crate::prefetch;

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

/// A growing set of names, each with a value of type `T`.
#[derive(Default)]
pub struct NameTable<T = ()> {
    entries: boxcar::Vec<(Box<[u8]>, T)>,
    index: Index,
}

impl<T: Default> NameTable<T> {
    /// The id of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&self, name: &[u8]) -> NameId {
        let hash = hash(name);
        self.find(name, hash).unwrap_or_else(|| self.add(&mut self.index.lock(), name, hash))
    }

    /// Like [`NameTable::intern`] for each of `names`. This is several times faster in a table that
    /// is too large for the cache, since the lookups wait for memory side by side.
    pub fn intern_all(&self, names: &[&[u8]]) -> Vec<NameId> {
        const AHEAD: usize = 8;
        let table = self.index.table();
        let hash_and_prefetch = |name: &&[u8]| {
            let hash = hash(name);
            table.prefetch(hash);
            hash
        };
        let hashes: Vec<_> = names.iter().map(hash_and_prefetch).collect();
        // These are guesses until the names are compared.
        let mut ids: Vec<_> =
            hashes.iter().map(|&hash| table.find(hash, |_| true).unwrap_or_default()).collect();
        let stored: Vec<_> =
            ids.iter().map(|id| self.entries.get(id.index()).map(|entry| &*entry.0)).collect();
        let is_missing = |&place: &usize| {
            prefetch(stored.get(place + AHEAD).copied().flatten().unwrap_or_default());
            stored[place] != Some(names[place])
        };
        let missing: Vec<_> = (0..names.len()).filter(is_missing).collect();
        if !missing.is_empty() {
            let mut writer = self.index.lock();
            for place in missing {
                ids[place] = self.add(&mut writer, names[place], hashes[place]);
            }
        }
        ids
    }

    /// Whether the names so far fit a core's cache, so that [`NameTable::intern_all`] gains nothing.
    pub fn is_small(&self) -> bool {
        self.entries.count() < 1 << 14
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

    #[inline]
    fn find(&self, name: &[u8], hash: u32) -> Option<NameId> {
        self.index.table().find(hash, |id| self.name(id) == name)
    }

    /// Adds `name`, unless another thread just did.
    #[inline(never)]
    fn add(&self, writer: &mut Writer<'_>, name: &[u8], hash: u32) -> NameId {
        self.find(name, hash).unwrap_or_else(|| {
            let index = self.entries.push((name.into(), T::default()));
            let id = NameId(u32::try_from(index).expect("2^32 names do not fit in memory"));
            writer.insert(hash, id);
            id
        })
    }
}

#[inline]
fn hash(name: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish() as u32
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
        // Among so many names, some have the same hash.
        let names: Vec<_> =
            (0..600_000).map(|n| format!("f{}", n % 300_000).into_bytes()).collect();
        let names: Vec<_> = names.iter().map(Vec::as_slice).collect();
        let (ours, theirs): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
            let other = scope
                .spawn(|| names.chunks(700).flat_map(|names| table.intern_all(names)).collect());
            (names.iter().map(|name| table.intern(name)).collect(), other.join().unwrap())
        });
        assert_eq!(ours, theirs);
        assert!(names.iter().zip(ours).all(|(name, id)| table.name(id) == *name));
        assert_eq!(table.into_entries().count(), 300_000);
    }
}
