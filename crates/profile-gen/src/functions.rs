//! The functions that samples touch.
//!
//! For llvm-profgen a function is all the code that has one name in the DWARF: its cold part, its
//! clones, and static functions of that name in other units. Finding these without reading all the
//! DWARF takes the symbol table, where they share the stem of their names.

use std::ops::Range;

use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use symbolize::{Source, Symbolizer};

use crate::scopes::{Lines, Place, canonical};
use crate::{Error, Program};

/// Some functions of a program.
pub(crate) struct Functions {
    /// By address.
    parts: Vec<Part>,
    lines: Vec<Lines>,
}

/// One range of a function.
pub(crate) struct Part {
    pub(crate) addresses: Range<u64>,
    /// The function's full name, which is its identity.
    pub(crate) function: NameId,
    /// What a branch to the start of the range calls, if that is the function's entry.
    pub(crate) callee: Option<NameId>,
    lines: Option<u32>,
}

/// What is wanted of each function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Ranges,
    Lines,
}

/// A function's code as the DWARF or a symbol gives it.
struct Found {
    function: NameId,
    ranges: Vec<Range<u64>>,
    lines: Option<Lines>,
}

impl Functions {
    /// The functions that hold any of `addresses`.
    pub(crate) fn at(
        program: &Program<'_>,
        mut addresses: Vec<u64>,
        detail: Detail,
    ) -> Result<Functions, Error> {
        sort_and_dedup(&mut addresses);
        let mut candidates = namesakes(program, &addresses);
        candidates.extend(&addresses);
        sort_and_dedup(&mut candidates);
        let mut found = find(program, &candidates, detail)?;

        let is_touched = |found: &&Found| found.ranges.iter().any(|range| holds(range, &addresses));
        let touched: FxHashSet<_> = found.iter().filter(is_touched).map(|it| it.function).collect();
        found.retain(|found| touched.contains(&found.function));
        if let Some(symbolizer) = &program.symbolizer
            && found.iter().any(|found| !has_symbol_of_its_name(program, found))
        {
            let starts = namesakes_in_dwarf(program, symbolizer, &touched, &candidates)?;
            found.append(&mut find(program, &starts, detail)?);
        }
        Ok(Functions::new(program, found))
    }

    fn new(program: &Program<'_>, found: Vec<Found>) -> Functions {
        let mut range_counts = FxHashMap::default();
        for Found { function, ranges, .. } in &found {
            *range_counts.entry(*function).or_insert(0) += ranges.len();
        }
        let (mut parts, mut all_lines) = (Vec::new(), Vec::new());
        for Found { function, ranges, lines } in found {
            let name = program.names.name(function);
            let index = lines.is_some().then_some(all_lines.len() as u32);
            all_lines.extend(lines);
            for addresses in ranges {
                let is_only_range = range_counts[&function] == 1;
                let is_entry = (program.symbols_within(addresses.clone()))
                    .any(|symbol| is_only_range || canonical(symbol.name) == name);
                let callee = is_entry.then(|| program.names.intern(canonical(name)));
                parts.push(Part { addresses, function, callee, lines: index });
            }
        }
        parts.sort_unstable_by_key(|part| part.addresses.start);
        Functions { parts, lines: all_lines }
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub(crate) fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.parts
    }

    pub(crate) fn all_lines(&self) -> &[Lines] {
        &self.lines
    }

    pub(crate) fn part_at(&self, address: u64) -> Option<&Part> {
        let started = self.parts.partition_point(|part| part.addresses.start <= address);
        self.parts[..started].last().filter(|part| address < part.addresses.end)
    }

    /// The function that a branch to `target` calls.
    pub(crate) fn callee_at(&self, target: u64) -> Option<NameId> {
        self.part_at(target).filter(|part| part.addresses.start == target)?.callee
    }

    pub(crate) fn lines_of(&self, part: &Part) -> Option<&Lines> {
        part.lines.map(|index| &self.lines[index as usize])
    }

    /// Where the code at `address` came from.
    pub(crate) fn place_at(&self, address: u64) -> Option<Place<'_>> {
        let lines = self.lines_of(self.part_at(address)?)?;
        let span = lines.spans_from(address).first()?;
        span.addresses.contains(&address).then(|| lines.place(span))
    }
}

fn sort_and_dedup(addresses: &mut Vec<u64>) {
    addresses.par_sort_unstable();
    addresses.dedup();
}

fn holds(range: &Range<u64>, sorted: &[u64]) -> bool {
    sorted.get(sorted.partition_point(|&it| it < range.start)).is_some_and(|&it| it < range.end)
}

/// A name up to its first suffix. Rust's older names have `..` for `::`.
fn stem(name: &[u8]) -> &[u8] {
    // The symbols of a unit's initializer for thread-local variables are named after those.
    if name.starts_with(b"_ZTH") {
        return b"__tls_init";
    }
    let is_single = |&dot: &usize| name.get(dot + 1) != Some(&b'.') && !name[..dot].ends_with(b".");
    memchr::memchr_iter(b'.', name).find(is_single).map_or(name, |dot| &name[..dot])
}

/// The addresses of all symbols whose stem is that of a symbol that holds one of `addresses`.
fn namesakes(program: &Program<'_>, addresses: &[u64]) -> Vec<u64> {
    let mut starts: Vec<_> =
        addresses.iter().filter_map(|&it| program.code.stretch_at(it)).collect();
    starts.dedup_by_key(|&mut (start, _)| start);
    let symbols = starts.iter().flat_map(|&(start, _)| program.symbols_within(start..start + 1));
    // Arm's mapping symbols, `$x` and `$d`, name no function.
    let stems: FxHashSet<_> =
        symbols.map(|symbol| stem(symbol.name)).filter(|stem| !stem.starts_with(b"$")).collect();
    let all = program.symbols.all().par_iter();
    all.filter(|symbol| stems.contains(stem(symbol.name))).map(|symbol| symbol.address).collect()
}

/// Where the functions with one of these `names` start, but for those that hold a `known` address.
///
/// GCC gives lambdas and local functions only their plain names, which no symbol shows. So this
/// has to walk the entries of all units, though it reads no lines.
fn namesakes_in_dwarf(
    program: &Program<'_>,
    symbolizer: &Symbolizer<'_>,
    names: &FxHashSet<NameId>,
    known: &[u64],
) -> Result<Vec<u64>, Error> {
    let names: FxHashSet<_> = names.iter().map(|&id| program.names.name(id)).collect();
    let others = symbolizer.functions()?.into_iter().filter(|other| {
        names.contains(symbolizer.name(other.name))
            && !other.ranges.iter().any(|range| holds(range, known))
    });
    Ok(others.map(|other| other.ranges[0].start).collect())
}

fn has_symbol_of_its_name(program: &Program<'_>, found: &Found) -> bool {
    let own = stem(program.names.name(found.function));
    let mut symbols = found.ranges.iter().flat_map(|range| program.symbols_within(range.clone()));
    symbols.any(|symbol| stem(symbol.name) == own)
}

/// The DWARF's functions at the `sorted` addresses, and where it has none, the symbol table's.
fn find(program: &Program<'_>, sorted: &[u64], detail: Detail) -> Result<Vec<Found>, Error> {
    let (mut described, mut lines) = (Vec::new(), Vec::new());
    match (&program.symbolizer, detail) {
        (Some(symbolizer), Detail::Ranges) => described = symbolizer.functions_at(sorted)?,
        (Some(symbolizer), Detail::Lines) => {
            let sources: Vec<_>;
            (described, sources) = symbolizer.sources_at(sorted)?.into_iter().unzip();
            lines = convert(program, symbolizer, sources);
        }
        (None, _) => {}
    }
    let mut found = Vec::new();
    if program.takes_functions_from_symbols {
        for symbol in symbolize::symbols_outside(&described, &program.symbols) {
            let range = symbol.address..symbol.address.saturating_add(symbol.size);
            if holds(&range, sorted) {
                found.push(Found {
                    function: program.names.intern(symbol.name),
                    ranges: vec![range],
                    lines: None,
                });
            }
        }
    }
    if let Some(symbolizer) = &program.symbolizer {
        let mut lines = lines.into_iter();
        found.extend(described.into_iter().map(|function| Found {
            function: program.names.intern(symbolizer.name(function.name)),
            ranges: function.ranges,
            lines: lines.next(),
        }));
    }
    Ok(found)
}

fn convert(program: &Program<'_>, symbolizer: &Symbolizer<'_>, sources: Vec<Source>) -> Vec<Lines> {
    let convert = |known: &mut FxHashMap<NameId, Option<NameId>>, source| {
        let intern = |id| match symbolizer.name(id) {
            [] => None,
            name => Some(program.names.intern(canonical(name))),
        };
        Lines::new(source, |id| *known.entry(id).or_insert_with(|| intern(id)))
    };
    let batch = sources.len().div_ceil(4 * rayon::current_num_threads());
    sources.into_par_iter().with_min_len(batch).map_init(FxHashMap::default, convert).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn stems_end_at_a_single_dot() {
        for (name, stem) in [("f.part.0.cold", "f"), ("_ZN1a..bE.llvm.7", "_ZN1a..bE"), ("f", "f")]
        {
            assert_eq!(super::stem(name.as_bytes()), stem.as_bytes());
        }
        assert_eq!(super::stem(b"_ZTH5count"), super::stem(b"__tls_init"));
    }
}
