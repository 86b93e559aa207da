//! Symbol names, as records refer to them.

use std::ops::Range;

use elf_image::{FunctionId, Image, Symbols};
use profile_core::{Guid, large_vec, prefetch_one};
use rayon::prelude::*;

use crate::overridden::{self, Overridden};

/// What compilers and BOLT append to the name of a source function when they rename it or move a
/// part of it to a symbol of its own. (`.__uniq.N` is part of the source function's name.)
const SUFFIXES: [&[u8]; 8] =
    [b"llvm", b"cold", b"warm", b"resume", b"destroy", b"cleanup", b"noalloc", b"__part"];

/// What the symbol `name` is a part or a renaming of: `f.llvm.7.cold.1` gives `f` and `f.llvm.7`.
fn source_names(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts_suffix = |&dot: &usize| {
        let word = name[dot + 1..].split(|&byte| byte == b'.').next();
        word.is_some_and(|word| SUFFIXES.contains(&word))
    };
    // Real names have two or three; a made-up one must not cost the square of its length.
    let dots = memchr::memchr_iter(b'.', name).filter(starts_suffix).take(SUFFIXES.len());
    dots.map(|dot| &name[..dot])
}

/// The function that `name` is a part of, if the compiler put some of its blocks in a section of
/// their own (`-fsplit-machine-functions`, `-fbasic-block-sections`).
fn split_from(name: &[u8]) -> Option<&[u8]> {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    name.strip_suffix(b".cold").or_else(|| name[..name.len() - digits].strip_suffix(b".__part."))
}

/// A function, by the hash of one of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Host {
    pub(crate) guid: Guid,
    pub(crate) function: FunctionId,
    /// The symbol's place among the function's aliases.
    pub(crate) alias: u32,
}

/// The functions of a file by the hashes of their names. A record has just one of several aliases.
pub struct Hosts {
    sorted: Vec<Host>,
    /// Where each of equal ranges of hashes starts in `sorted`, and where the last one ends.
    buckets: Vec<u32>,
    /// The hashes of the [`source_names`] of each function that has any, sorted.
    sources: Vec<(Guid, FunctionId)>,
    /// For each symbol that holds blocks of another function: the hashes of that and of itself.
    pub(crate) split_parts: Vec<(Guid, Guid)>,
    pub(crate) overridden: Overridden,
}

impl Hosts {
    /// Hashes the names of all function symbols, on all cores.
    pub fn new(image: &Image<'_>, symbols: &Symbols<'_>) -> Hosts {
        let mut hosts = large_vec(symbols.all().len());
        for function in symbols.function_ids() {
            let aliases = 0..symbols.aliases(function).len() as u32;
            hosts.extend(aliases.map(|alias| Host { guid: Guid(0), function, alias }));
        }
        let name = |host: &Host| symbols.aliases(host.function)[host.alias as usize].name;
        let guids = Guid::of_all(&hosts, |host| name(host));
        hosts.iter_mut().zip(guids).for_each(|(host, guid)| host.guid = guid);

        let sources = hosts
            .par_iter()
            .with_min_len(1 << 14)
            .flat_map_iter(|host| source_names(name(host)).map(|source| (source, host.function)));
        let (names, functions): (Vec<_>, Vec<_>) = sources.unzip();
        let mut sources: Vec<_> =
            Guid::of_all(&names, |name| name).into_iter().zip(functions).collect();
        sources.sort_unstable();

        let parts =
            symbols.all().iter().filter_map(|part| Some([split_from(part.name)?, part.name]));
        let parts = Guid::of_all(parts.collect::<Vec<_>>().as_flattened(), |name| name);
        let split_parts = parts.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        let (sorted, buckets) = sort_into_buckets(&hosts);
        let overridden = overridden::find(image, symbols).unwrap_or_default();
        Hosts { sorted, buckets, sources, split_parts, overridden }
    }

    /// The functions that a name selects: those that have it, and those that are a part or a
    /// renaming of it, such as `f.cold.0`, `f.resume` and `f.llvm.7`. One may come twice.
    pub fn selected_by(&self, guid: Guid) -> impl Iterator<Item = FunctionId> {
        let from = &self.sources[self.sources.partition_point(|&(source, _)| source < guid)..];
        let parts = from.iter().map_while(move |&(source, part)| (source == guid).then_some(part));
        self.named(guid).iter().map(|host| host.function).chain(parts)
    }

    /// The functions that have a name with this hash, in address order.
    pub(crate) fn named(&self, guid: Guid) -> &[Host] {
        &self.sorted[self.places_of(guid)]
    }

    /// Where [`Hosts::named`] lie among [`Hosts::all`].
    #[inline]
    pub(crate) fn places_of(&self, guid: Guid) -> Range<usize> {
        let bucket = bucket_of(guid, self.buckets.len() - 1);
        let (start, end) = (self.buckets[bucket] as usize, self.buckets[bucket + 1] as usize);
        let near = &self.sorted[start..end];
        let before = near.partition_point(|host| host.guid < guid);
        start + before..start + near.partition_point(|host| host.guid <= guid)
    }

    /// Asks for the memory that looking up `guids` will need.
    pub(crate) fn prefetch(&self, guids: impl Iterator<Item = Guid> + Clone) {
        let buckets = guids.map(|guid| bucket_of(guid, self.buckets.len() - 1));
        buckets.clone().for_each(|bucket| prefetch_one(&self.buckets[bucket]));
        let firsts = buckets.map(|bucket| self.sorted[self.buckets[bucket] as usize..].as_ptr());
        firsts.for_each(prefetch_one);
    }

    pub(crate) fn all(&self) -> &[Host] {
        &self.sorted
    }
}

#[inline]
fn bucket_of(guid: Guid, bucket_count: usize) -> usize {
    ((u128::from(guid.0) * bucket_count as u128) >> 64) as usize
}

/// Hashes are spread evenly, so dealing them out by size nearly sorts them, and indexes them too.
fn sort_into_buckets(hosts: &[Host]) -> (Vec<Host>, Vec<u32>) {
    let count = hosts.len() / 2 + 1;
    let starts_of = |hosts: &[Host]| {
        let mut starts = vec![0; count + 1];
        hosts.iter().for_each(|host| starts[bucket_of(host.guid, count) + 1] += 1);
        (1..=count).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        starts
    };
    let (mut next, mut sorted) = (starts_of(hosts), large_vec(hosts.len()));
    sorted.extend_from_slice(hosts);
    for &host in hosts {
        let place = &mut next[bucket_of(host.guid, count)];
        sorted[*place as usize] = host;
        *place += 1;
    }
    let same_bucket = |a: &Host, b: &Host| bucket_of(a.guid, count) == bucket_of(b.guid, count);
    sorted.chunk_by_mut(same_bucket).for_each(<[Host]>::sort_unstable);
    sorted.dedup_by_key(|host| (host.guid, host.function));
    let starts = starts_of(&sorted);
    (sorted, starts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(name: &str, expected: &[&str]) {
        let found = source_names(name.as_bytes()).map(|name| str::from_utf8(name).unwrap());
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn suffixes_are_whole_words() {
        check("f.llvm.7.cold.1", &["f", "f.llvm.7"]);
        check("f.__uniq.3.resume", &["f.__uniq.3"]);
        check("main.coldStart", &[]);
        check("init.", &[]);
    }
}
