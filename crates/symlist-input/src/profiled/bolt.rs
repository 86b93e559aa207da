//! The functions that ran, in BOLT's profiles.

use anyhow::Result;
use bolt_profile::fdata::{self, Damage, Header, Location, Mode, Record, Records};
use bolt_profile::yaml::{self, Document, Function, Remarks};
use elf_image::symbol_name;
use parking_lot::Mutex;
use profile_core::Located;
use profile_core::stream::{self, AtLines, Chunk, ChunkError, Chunker};
use rustc_hash::FxHashSet;
use symlist::SymbolList;
use tool_cli::{Source, warn};

pub(super) fn in_yaml(source: Source, name: &str) -> Result<SymbolList<'static>> {
    let Document { profile, remarks } = yaml::read(name, source)?;
    // Unknown keys are no loss, since the profile is not written again.
    let remarks = Remarks { may_be_cut: remarks.may_be_cut, ..Remarks::default() };
    Remarks::warnings([(name.to_owned(), &remarks)]).for_each(warn);

    let calls = profile.functions.iter().flat_map(|function| &function.calls);
    let called: FxHashSet<_> =
        calls.filter(|call| call.count > 0).map(|call| call.callee).collect();
    let ran = |function: &&Function| has_counts(function) || called.contains(&function.id);
    let functions = profile.functions.iter().filter(ran);
    Ok(SymbolList::from_names(functions.map(|function| symbol_name(&function.name))))
}

fn has_counts(function: &Function) -> bool {
    function.executions > 0
        || function.external_entries > 0
        || function.blocks.iter().any(|block| block.executions > 0 || block.events > 0)
        || function.calls.iter().any(|call| call.count > 0)
        || function.successors.iter().any(|edge| edge.count > 0)
}

pub(super) fn in_fdata(source: Source, name: &str) -> Result<SymbolList<'static>> {
    let (source, seen) = (Mutex::new(Some(source)), Mutex::default());
    let open = || -> Result<_, ChunkError> {
        let Some(source) = source.lock().take() else { return Ok(None) };
        let mut chunker = Chunker::new(source, AtLines)?;
        let (Header { mode, .. }, header_lines) = Header::read(&mut chunker)?;
        Ok(Some((chunker, FdataParser { name, mode, header_lines, seen: &seen })))
    };
    stream::parse_all(1, || (), |_| open().map_err(|error| unreadable(error, 0, name)))?;
    let written = seen.into_inner();
    let names = written.iter().map(|name| symbol_name(&fdata::unescape(name)).to_vec());
    Ok(SymbolList::from_names(names))
}

fn unreadable(error: ChunkError, lines_before: u64, name: &str) -> anyhow::Error {
    error.after_line::<ChunkError>(lines_before, name.to_owned()).into()
}

struct FdataParser<'a> {
    name: &'a str,
    mode: Mode,
    header_lines: u64,
    /// The names so far, as they are written.
    seen: &'a Mutex<FxHashSet<Box<[u8]>>>,
}

impl stream::Parser for FdataParser<'_> {
    type Worker = ();
    /// How many lines were read, and what is wrong with the last.
    type Part = (u64, Option<Damage>);
    type Tally = u64;
    type Error = anyhow::Error;

    fn parse<'text>(&self, (): &mut (), chunk: Chunk<'text>) -> Self::Part {
        let mut records = Records::new(chunk.text, self.mode);
        let (mut names, mut last) = (FxHashSet::default(), &[][..]);
        let mut add = |location: Location<'text>| {
            // Most names repeat the one before, and `Records` then returns that very slice.
            if location.is_symbol() && !std::ptr::eq(location.name, last) {
                names.insert(location.name);
                last = location.name;
            }
        };
        let read = records.try_for_each(|record| {
            match record? {
                Record::Branch { from, to, count: 1.., .. } => {
                    add(to);
                    add(from);
                }
                Record::Sample { at, count: 1.. } | Record::Memory { at, count: 1.., .. } => {
                    add(at);
                }
                _ => {}
            }
            Ok(())
        });
        let names: Vec<_> = names.into_iter().map(Box::from).collect();
        self.seen.lock().extend(names);
        (records.lines(), read.err())
    }

    fn fold(&self, lines: &mut u64, part: Result<Self::Part, ChunkError>) -> Result<()> {
        let before = self.header_lines + *lines;
        let (count, damage) = part.map_err(|error| unreadable(error, before, self.name))?;
        if let Some(damage) = damage {
            let error = Located::<Damage>::at_line(before + count, damage);
            return Err(error.in_input::<Damage>(self.name).into());
        }
        *lines += count;
        Ok(())
    }

    fn finish(&self, (): &mut (), _: u64) -> Result<()> {
        Ok(())
    }
}
