//! Symbols as BOLT's profiles spell them.
//!
//! A global or weak symbol is its plain name. `foo/2` is the second local `foo` in address order,
//! and `foo/file.c/2` the second of those that are listed under `file.c`. In YAML, `(*3)` follows
//! the name of a function that has three names.

use bstr::ByteSlice;
use profile_core::digits;
use rustc_hash::FxHashMap;

use crate::{Symbol, SymbolKind, Symbols};

/// Finds symbols by BOLT's names for them.
#[derive(Debug)]
pub struct BoltNames<'a, 'data> {
    symbols: &'a Symbols<'data>,
    globals: FxHashMap<&'data [u8], &'a Symbol<'data>>,
    /// Keyed by name, file (empty for any) and number.
    locals: FxHashMap<(&'data [u8], &'data [u8], u64), &'a Symbol<'data>>,
}

impl<'a, 'data> BoltNames<'a, 'data> {
    /// Indexes `symbols`.
    pub fn new(symbols: &'a Symbols<'data>) -> Self {
        let mut names =
            BoltNames { symbols, globals: FxHashMap::default(), locals: FxHashMap::default() };
        let mut counts = FxHashMap::default();
        for symbol in symbols.all() {
            if !symbol.is_local {
                names.globals.entry(symbol.name).or_insert(symbol);
                continue;
            }
            for file in [&b""[..]].into_iter().chain(names.file_of(symbol)) {
                let count = counts.entry((symbol.name, file)).or_insert(0);
                *count += 1;
                names.locals.insert((symbol.name, file, *count), symbol);
            }
        }
        names
    }

    /// The symbol that BOLT calls `name`, which must be free of fdata's escapes.
    /// Imported functions (`strlen@PLT`) have none.
    pub fn find(&self, name: &[u8]) -> Option<&'a Symbol<'data>> {
        let name = without_alias_count(name);
        if let Some(&symbol) = self.globals.get(name) {
            return Some(symbol);
        }
        let (stem, number) = name.rsplit_once_str("/")?;
        let (number, []) = digits::decimal(number)? else { return None };
        let local = |name, file| self.locals.get(&(name, file, number)).copied();
        local(stem, b"")
            .or_else(|| stem.split_once_str("/").and_then(|(name, file)| local(name, file)))
    }

    fn file_of(&self, symbol: &Symbol<'_>) -> Option<&'data [u8]> {
        self.symbols.file_of(symbol).filter(|_| symbol.kind == SymbolKind::Function)
    }
}

/// The name of the symbol that BOLT calls `name`, as far as that can be told without the binary.
pub fn symbol_name(name: &[u8]) -> &[u8] {
    let name = without_alias_count(name);
    match name.rsplit_once_str("/") {
        Some((stem, number)) if matches!(digits::decimal(number), Some((_, []))) => {
            stem.split_once_str("/").map_or(stem, |(name, _file)| name)
        }
        _ => name,
    }
}

fn without_alias_count(name: &[u8]) -> &[u8] {
    let marked = name.strip_suffix(b")").and_then(|name| name.rsplit_once_str("(*"));
    match marked {
        Some((name, count)) if matches!(digits::decimal(count), Some((_, []))) => name,
        _ => name,
    }
}
