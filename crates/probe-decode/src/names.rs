//! Symbol names, as records refer to them.

use std::ops::Range;

use elf_image::{FunctionId, Symbol, Symbols};
use profile_core::Guid;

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

/// A function symbol, by the hash of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Host {
    pub(crate) guid: Guid,
    pub(crate) function: FunctionId,
    pub(crate) table_index: u32,
    pub(crate) is_local: bool,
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
}

impl Hosts {
    /// Hashes the names of all function symbols, on all cores.
    pub fn new(symbols: &Symbols<'_>) -> Hosts {
        let named = |function| symbols.aliases(function).iter().map(move |alias| (function, alias));
        let aliases: Vec<(FunctionId, &Symbol<'_>)> =
            symbols.function_ids().flat_map(named).collect();
        let guids = Guid::of_all(&aliases, |(_, symbol)| symbol.name);
        let hosts = guids.iter().zip(&aliases).map(|(&guid, &(function, symbol))| Host {
            guid,
            function,
            table_index: symbol.table_index,
            is_local: symbol.is_local,
        });
        let (sorted, buckets) = sort_into_buckets(hosts);

        let sources = aliases.iter().flat_map(|&(function, symbol)| {
            source_names(symbol.name).map(move |source| (source, function))
        });
        let (names, functions): (Vec<_>, Vec<_>) = sources.unzip();
        let mut sources: Vec<_> =
            Guid::of_all(&names, |name| name).into_iter().zip(functions).collect();
        sources.sort_unstable();

        let parts =
            symbols.all().iter().filter_map(|part| Some([split_from(part.name)?, part.name]));
        let parts = Guid::of_all(parts.collect::<Vec<_>>().as_flattened(), |name| name);
        let split_parts = parts.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        Hosts { sorted, buckets, sources, split_parts }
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

    pub(crate) fn all(&self) -> &[Host] {
        &self.sorted
    }
}

#[inline]
fn bucket_of(guid: Guid, bucket_count: usize) -> usize {
    ((u128::from(guid.0) * bucket_count as u128) >> 64) as usize
}

/// Hashes are spread evenly, so dealing them out by size nearly sorts them, and indexes them too.
fn sort_into_buckets(hosts: impl ExactSizeIterator<Item = Host> + Clone) -> (Vec<Host>, Vec<u32>) {
    let count = hosts.len() + 1;
    let starts = |hosts: &mut dyn Iterator<Item = Host>| {
        let mut starts = vec![0; count + 1];
        hosts.for_each(|host| starts[bucket_of(host.guid, count) + 1] += 1);
        (1..=count).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        starts
    };
    let mut next = starts(&mut hosts.clone());
    let mut sorted: Vec<_> = hosts.clone().collect();
    for host in hosts {
        let place = &mut next[bucket_of(host.guid, count)];
        sorted[*place as usize] = host;
        *place += 1;
    }
    let same_bucket = |a: &Host, b: &Host| bucket_of(a.guid, count) == bucket_of(b.guid, count);
    sorted.chunk_by_mut(same_bucket).for_each(<[Host]>::sort_unstable);
    sorted.dedup_by_key(|host| (host.guid, host.function));
    let starts = starts(&mut sorted.iter().copied());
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
