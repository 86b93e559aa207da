//! Functions that only the symbol table knows.

use elf_image::{Symbol, SymbolKind, Symbols};
use profile_core::names::without_suffixes;

use crate::Function;
use crate::intervals::IntervalMap;

/// What compilers and BOLT append to the name of a part or a copy of a function, in the order in
/// which llvm-profgen takes them off.
const SUFFIXES: [&str; 10] = [
    ".cleanup",
    ".destroy",
    ".resume",
    ".cold",
    ".warm",
    ".llvm.",
    ".part.",
    ".isra.",
    ".constprop.",
    ".lto_priv.",
];

/// The function that the symbol `name` is a part or a copy of, or else `name` itself.
pub fn source_name(name: &[u8]) -> &[u8] {
    without_suffixes(name, &SUFFIXES)
}

/// The sized function symbols that start in none of `functions`, one to an address, each named as
/// the function that it is a part or a copy of.
///
/// Pseudo probes need no DWARF, so with them llvm-profgen 22 counts these as functions too.
pub fn symbols_outside<'data>(
    functions: &[Function],
    symbols: &Symbols<'data>,
) -> Vec<Symbol<'data>> {
    let described: IntervalMap<()> =
        functions.iter().flat_map(|function| function.ranges.clone()).collect();
    let (mut outside, mut end) = (Vec::new(), 0);
    for symbol in symbols.all() {
        if symbol.kind == SymbolKind::Function
            && symbol.size > 0
            && symbol.address >= end
            && !described.contains(symbol.address)
        {
            end = symbol.address.saturating_add(symbol.size);
            outside.push(Symbol { name: source_name(symbol.name), ..*symbol });
        }
    }
    outside
}
