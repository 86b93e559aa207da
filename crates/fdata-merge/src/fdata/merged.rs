//! The result of a merge, in the order in which it is written.

use std::io::{self, Write};

use bolt_profile::fdata::{Header, Location, NameKind, Record, unescape};
use profile_core::count::bump;
use profile_core::names::NameId;
use profile_core::prefetch_one;
use rayon::prelude::*;

use super::Warning;
use super::function::Entry;
use crate::{Measure, Ranking};

/// Merged records, sorted by source name and offset and then by target, with memory records last.
#[derive(Debug)]
pub struct Merged {
    /// The inputs' headers in one.
    pub header: Header,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
    /// Sorted by name. An entry's `to_name` is a place in this list.
    functions: Vec<Function>,
}

#[derive(Debug)]
struct Function {
    name: Box<[u8]>,
    entries: Vec<Entry>,
    /// Where the memory records start. Finding that later would be a cache miss on a single core.
    code_len: usize,
}

/// Consecutive records of the output that start in one function.
type Run<'a> = (&'a [u8], &'a [Entry]);

/// About how many bytes are formatted at a time.
const PIECE_LEN: usize = 256 << 10;

/// How many functions are fetched from memory side by side.
const NEIGHBOURS: usize = 32;

impl Merged {
    /// `functions` come in the order of their name ids.
    pub(super) fn new(
        header: Header,
        functions: impl Iterator<Item = (Box<[u8]>, Vec<Entry>)>,
        warnings: Vec<Warning>,
    ) -> Merged {
        let mut functions: Vec<_> = functions.enumerate().collect();
        functions.par_sort_unstable_by(|(_, a), (_, b)| a.0.cmp(&b.0));
        let mut places = vec![NameId::default(); functions.len()];
        for (place, &(id, _)) in (0..).zip(&functions) {
            places[id] = NameId(place);
        }
        // This reuses the memory of the list.
        let mut functions: Vec<_> = (functions.into_iter())
            .map(|(_, (name, entries))| Function { name, entries, code_len: 0 })
            .collect();
        functions.par_chunks_mut(NEIGHBOURS).for_each(|functions| {
            functions.iter().for_each(|function| prefetch_one(function.entries.as_ptr()));
            for Function { entries, code_len, .. } in functions {
                for entry in &mut *entries {
                    entry.key.to_name = places[entry.key.to_name.index()];
                }
                entries.par_sort_unstable_by_key(|entry| entry.key);
                *code_len = entries.partition_point(|entry| !entry.key.is_memory);
            }
        });
        Merged { header, warnings, functions }
    }

    /// The records in order.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.runs().flat_map(|run| self.records_of(run))
    }

    /// Writes the profile, formatting it on all cores.
    pub fn write(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        let mut header = Vec::new();
        self.header.write(&mut header);
        out.write_all(&header)?;

        let names_per_line = if self.header.mode.no_lbr { 1 } else { 2 };
        let line_len = move |name: &[u8]| names_per_line * (name.len() + 12);
        let short_runs = self.runs().flat_map(|(name, entries)| {
            entries.chunks(PIECE_LEN.div_ceil(line_len(name))).map(move |entries| (name, entries))
        });
        let pieces = profile_core::batches(short_runs, PIECE_LEN, |(name, entries)| {
            entries.len() * line_len(name)
        });
        profile_core::write_in_order(out, pieces, |runs, text| {
            for runs in runs.chunks(NEIGHBOURS) {
                self.prefetch(runs);
                for &run in runs {
                    self.records_of(run).for_each(|record| record.write(text));
                }
            }
        })
    }

    /// Fetches what the first record of each run needs, which lies all over memory.
    fn prefetch(&self, runs: &[Run<'_>]) {
        for (name, entries) in runs {
            prefetch_one(name.as_ptr());
            prefetch_one(self.functions[entries[0].key.to_name.index()].name.as_ptr());
        }
    }

    /// The functions by `measure`; in a `no_lbr` profile, by their samples.
    pub fn ranking(&self, measure: Measure) -> Ranking<'_> {
        let mut counts = vec![None; self.functions.len()];
        let mut add = |kind, place: usize, count| {
            if kind != NameKind::NotSymbol {
                bump(counts[place].get_or_insert(0), count);
            }
        };
        for (place, function) in self.functions.iter().enumerate() {
            for &Entry { key, count, .. } in &function.entries[..function.code_len] {
                let is_counted = match measure {
                    _ if self.header.mode.no_lbr => true,
                    Measure::Executions => key.to_offset == 0,
                    Measure::Branches => key.to_offset != 0 && key.to_name.index() == place,
                };
                add(key.kind, place, 0);
                add(key.to_kind, key.to_name.index(), if is_counted { count } else { 0 });
            }
        }
        let title = if self.header.mode.no_lbr { "sample count" } else { measure.title() };
        let functions = self.functions.iter().zip(counts);
        Ranking::new(
            title,
            functions.filter_map(|(function, count)| Some((unescape(&function.name), count?))),
        )
    }

    fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        [false, true].into_iter().flat_map(|memory| {
            self.functions.iter().map(move |Function { name, entries, code_len }| {
                let (code, data) = entries.split_at(*code_len);
                (&**name, if memory { data } else { code })
            })
        })
    }

    fn records_of<'a>(&'a self, (name, entries): Run<'a>) -> impl Iterator<Item = Record<'a>> {
        entries.iter().map(move |&Entry { key, mispredicts, count }| {
            let from = Location { kind: key.kind, name, offset: key.offset };
            let to = Location {
                kind: key.to_kind,
                name: &self.functions[key.to_name.index()].name,
                offset: key.to_offset,
            };
            if key.is_memory {
                Record::Memory { at: from, data: to, count }
            } else if self.header.mode.no_lbr {
                Record::Sample { at: from, count }
            } else {
                Record::Branch { from, to, mispredicts, count }
            }
        })
    }
}
