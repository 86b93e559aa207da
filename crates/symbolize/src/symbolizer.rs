//! The questions, and how each is spread over the units.

use elf_image::{FileType, Image};
use profile_core::names::{NameId, NameTable};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::entries::{self, Subprogram};
use crate::intervals::{IntervalMap, addresses_in};
use crate::lines::Lines;
use crate::origin::{Origin, Origins};
use crate::program::{OpenUnit, ProgramSections};
use crate::{Error, Files, Function, Source, source};

/// The DWARF of one executable or shared object.
///
/// Answers are in the order of the functions' first addresses.
pub struct Symbolizer<'data> {
    sections: ProgramSections<'data>,
    /// Linkers give discarded functions an address outside of these.
    code: IntervalMap<()>,
    names: NameTable,
}

/// A named subprogram of an open unit.
type Found = (Subprogram, Origin);

impl<'data> Symbolizer<'data> {
    /// Finds the DWARF sections, and unpacks them if they are compressed. `None` if there are none.
    pub fn new(image: &Image<'data>, files: &'data dyn Files) -> Result<Option<Self>, Error> {
        if image.section(".debug_info").is_none() {
            return Ok(None);
        }
        if image.file_type() == FileType::Relocatable {
            return Err(Error::Relocatable);
        }
        let code = image.sections().iter().filter(|section| section.is_code);
        Ok(Some(Symbolizer {
            sections: ProgramSections::load(image, files)?,
            code: code.map(|code| code.address..code.address.saturating_add(code.size)).collect(),
            names: NameTable::default(),
        }))
    }

    /// The bytes of a name in an answer.
    pub fn name(&self, id: NameId) -> &[u8] {
        self.names.name(id)
    }

    /// All functions that have code.
    pub fn functions(&self) -> Result<Vec<Function>, Error> {
        self.functions_only(None)
    }

    /// The functions that hold any of the `sorted` addresses.
    pub fn functions_at(&self, sorted: &[u64]) -> Result<Vec<Function>, Error> {
        self.functions_only(Some(sorted))
    }

    /// Like [`Symbolizer::functions_at`], with the source of all their code.
    pub fn sources_at(&self, sorted: &[u64]) -> Result<Vec<(Function, Source)>, Error> {
        self.search(Some(sorted), |unit, found| self.read_sources(unit, found))
    }

    fn functions_only(&self, addresses: Option<&[u64]>) -> Result<Vec<Function>, Error> {
        let found = self.search(addresses, |_, found| Ok(vec![Source::default(); found.len()]))?;
        Ok(found.into_iter().map(|(function, _)| function).collect())
    }

    /// The functions that hold `addresses`, or all, each with the source that `read` gives it.
    fn search(
        &self,
        addresses: Option<&[u64]>,
        read: impl Fn(OpenUnit<'_, '_>, &[Found]) -> gimli::Result<Vec<Source>> + Sync,
    ) -> Result<Vec<(Function, Source)>, Error> {
        let program = self.sections.program()?;
        let units = match addresses {
            Some(addresses) => program.units_at(addresses, &self.code)?,
            None => program.all_units(),
        };
        let search_unit = |unit: OpenUnit<'_, '_>| {
            let found = timing::task("find functions", || self.find(unit, addresses))?;
            let sources = read(unit, &found)?;
            let function = |(subprogram, origin): Found| Function {
                name: origin.name,
                ranges: subprogram.ranges,
            };
            Ok(found.into_iter().map(function).zip(sources).collect::<Vec<_>>())
        };
        let by_unit: Vec<_> = units
            .into_par_iter()
            .with_max_len(1)
            .map(|index| program.open(index, search_unit))
            .collect();
        let mut functions = Vec::new();
        for unit in by_unit {
            functions.extend(unit?);
        }
        settle_shared_starts(&mut functions);
        functions.sort_unstable_by_key(|(function, _)| function.ranges[0].start);
        Ok(functions)
    }

    fn find(&self, unit: OpenUnit<'_, '_>, addresses: Option<&[u64]>) -> gimli::Result<Vec<Found>> {
        let mut origins = Origins::new(unit.units, unit.entries, &self.names);
        let mut found = Vec::new();
        for subprogram in entries::subprograms(unit.as_ref(), &self.code)? {
            let holds =
                |all| subprogram.ranges.iter().any(|range| !addresses_in(all, range).is_empty());
            if addresses.is_none_or(holds)
                && let Some(origin) = origins.of_subprogram(subprogram.offset)?
            {
                found.push((subprogram, origin));
            }
        }
        Ok(found)
    }

    fn read_sources(&self, unit: OpenUnit<'_, '_>, found: &[Found]) -> gimli::Result<Vec<Source>> {
        // Enough to share what is known about callees, yet one huge unit keeps all cores busy.
        const BATCH: usize = 128;
        let wanted = found.iter().flat_map(|(subprogram, _)| subprogram.ranges.clone()).collect();
        let lines = match unit.line_program {
            Some(program) if !found.is_empty() => {
                timing::task("read lines", || Lines::read(program.clone(), &self.code, &wanted))?
            }
            _ => Lines::default(),
        };
        let read_batch = |batch: &[Found]| {
            let mut origins = Origins::new(unit.units, unit.entries, &self.names);
            let read = |(subprogram, origin): &Found| {
                source::read(unit.as_ref(), subprogram, *origin, &mut origins, &lines)
            };
            timing::task("read inlined calls", || batch.iter().map(read).collect::<Vec<_>>())
        };
        let sources: Vec<_> = found.par_chunks(BATCH).flat_map_iter(read_batch).collect();
        sources.into_iter().collect()
    }
}

/// Leaves each start address to the first function that claims it, as llvm-profgen does.
fn settle_shared_starts(functions: &mut Vec<(Function, Source)>) {
    let mut starts = FxHashSet::default();
    functions.retain_mut(|(Function { ranges, .. }, source)| {
        let count = ranges.len();
        ranges.retain(|range| starts.insert(range.start));
        if ranges.len() < count {
            let kept: IntervalMap<()> = ranges.iter().cloned().collect();
            source.spans.retain(|span| kept.contains(span.addresses.start));
        }
        !ranges.is_empty()
    });
}
