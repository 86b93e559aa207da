//! Symbol names, as records refer to them.

use std::ops::Range;

use elf_image::{FunctionId, Symbol, Symbols};
use profile_core::Guid;
use rustc_hash::FxHashMap;

/// What compilers and BOLT append to the name of a source function when they rename it or move a
/// part of it to a symbol of its own. (`.__uniq.N` is part of the source function's name.)
const SUFFIXES: [&[u8]; 8] =
    [b"llvm", b"cold", b"warm", b"resume", b"destroy", b"cleanup", b"noalloc", b"__part"];

/// The names that select the symbol `name`: itself, and what it is a part or a renaming of.
///
/// `f.llvm.7.cold.1` gives `f`, `f.llvm.7` and `f.llvm.7.cold.1`.
pub fn source_names(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts_suffix = |&dot: &usize| {
        let word = name[dot + 1..].split(|&byte| byte == b'.').next();
        word.is_some_and(|word| SUFFIXES.contains(&word))
    };
    // Real names have two or three; a made-up one must not cost the square of its length.
    let dots = memchr::memchr_iter(b'.', name).filter(starts_suffix).take(SUFFIXES.len());
    dots.map(|dot| &name[..dot]).chain([name])
}

/// The function that `name` is a part of, if the compiler put some of its blocks in a section of
/// their own (`-fsplit-machine-functions`, `-fbasic-block-sections`).
pub(crate) fn split_from(name: &[u8]) -> Option<&[u8]> {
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

/// Every name of every function. A record has the GUID of just one of several aliases.
pub(crate) struct Hosts {
    sorted: Vec<Host>,
    by_guid: FxHashMap<Guid, Range<u32>>,
}

impl Hosts {
    pub(crate) fn new(symbols: &Symbols<'_>) -> Hosts {
        let named = |function| symbols.aliases(function).iter().map(move |alias| (function, alias));
        let aliases: Vec<(FunctionId, &Symbol<'_>)> =
            symbols.function_ids().flat_map(named).collect();
        let guids = Guid::of_all(&aliases, |(_, symbol)| symbol.name);
        let hosts = guids.into_iter().zip(aliases).map(|(guid, (function, symbol))| Host {
            guid,
            function,
            table_index: symbol.table_index,
            is_local: symbol.is_local,
        });
        let mut hosts: Vec<_> = hosts.collect();
        hosts.sort_unstable();
        hosts.dedup_by_key(|host| (host.guid, host.function));
        let mut by_guid = FxHashMap::with_capacity_and_hasher(hosts.len(), Default::default());
        for (index, host) in (0..).zip(&hosts) {
            by_guid.entry(host.guid).or_insert(index..index).end += 1;
        }
        Hosts { sorted: hosts, by_guid }
    }

    /// The functions that have a name with this hash, in address order.
    pub(crate) fn named(&self, guid: Guid) -> &[Host] {
        let found = self.by_guid.get(&guid);
        found.map_or(&[], |range| &self.sorted[range.start as usize..range.end as usize])
    }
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
        check("f.llvm.7.cold.1", &["f", "f.llvm.7", "f.llvm.7.cold.1"]);
        check("f.__uniq.3.resume", &["f.__uniq.3", "f.__uniq.3.resume"]);
        check("main.coldStart", &["main.coldStart"]);
        check("init.", &["init."]);
    }
}
