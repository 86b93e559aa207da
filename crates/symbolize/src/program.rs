//! A program's DWARF, over all the files that hold it.

use std::cmp::Reverse;
use std::ops::Range;

use elf_image::Image;
use gimli::{Dwarf, DwarfPackage, DwoId, IncompleteLineProgram, Unit, UnitRef};
use rayon::prelude::*;

use crate::entries::for_each_range;
use crate::files::PageBudget;
use crate::intervals::{IntervalMap, addresses_in};
use crate::sections::Sections;
use crate::units::Units;
use crate::{Error, File, Files, Reader};

/// Owns what had to be unpacked.
pub(crate) struct ProgramSections<'data> {
    main: Sections<'data>,
    package: Option<(&'data dyn File, Sections<'data>)>,
    supplement: Option<(&'data dyn File, Sections<'data>)>,
    files: &'data dyn Files,
}

impl<'data> ProgramSections<'data> {
    pub(crate) fn load(image: &Image<'data>, files: &'data dyn Files) -> Result<Self, Error> {
        let package =
            files.package().map(|file| within(file, || Sections::of_package(file.bytes())));
        let supplement = files
            .supplement()
            .map(|file| within(file, || Sections::of(&Image::parse(file.bytes())?)));
        Ok(ProgramSections {
            main: Sections::of(image)?,
            package: package.transpose()?,
            supplement: supplement.transpose()?,
            files,
        })
    }

    pub(crate) fn program(&self) -> Result<Program<'_>, Error> {
        let pages = PageBudget::new(self.files);
        let mut units = Units::new(self.main.dwarf()?, &pages)?;
        if let Some((file, sections)) = &self.supplement {
            let (_, shared) = within(*file, || Units::new(sections.dwarf()?, &pages))?;
            units.dwarf.set_sup(sections.dwarf()?);
            units.supplement = Some(Box::new(shared));
        }
        let package =
            self.package.as_ref().map(|(file, sections)| within(*file, || Ok(sections.package()?)));
        Ok(Program { units, package: package.transpose()?, files: self.files, pages })
    }
}

/// Runs `read`, and blames `file` for its error.
fn within<T>(
    file: &dyn File,
    read: impl FnOnce() -> Result<T, Error>,
) -> Result<(&dyn File, T), Error> {
    Ok((file, read().map_err(|error| error.in_file(file))?))
}

pub(crate) struct Program<'data> {
    units: Units<'data>,
    package: Option<(&'data dyn File, DwarfPackage<Reader<'data>>)>,
    files: &'data dyn Files,
    pages: PageBudget<'data>,
}

/// A unit's entries and lines, which split DWARF keeps in different files.
#[derive(Clone, Copy)]
pub(crate) struct OpenUnit<'a, 'data> {
    /// The file that has the entries.
    pub(crate) units: &'a Units<'data>,
    pub(crate) entries: &'a Unit<Reader<'data>>,
    pub(crate) line_program: Option<&'a IncompleteLineProgram<Reader<'data>>>,
}

impl<'a, 'data> OpenUnit<'a, 'data> {
    pub(crate) fn as_ref(self) -> UnitRef<'a, Reader<'data>> {
        self.entries.unit_ref(&self.units.dwarf)
    }
}

impl Program<'_> {
    pub(crate) fn all_units(&self) -> Vec<usize> {
        (0..self.units.len()).collect()
    }

    /// The units that hold any of the `sorted` addresses. GNU ld lets every unit that had a copy
    /// of an inline function claim the one that it kept, which is that of the first.
    pub(crate) fn units_at(
        &self,
        sorted: &[u64],
        code: &IntervalMap<()>,
    ) -> Result<Vec<usize>, Error> {
        let is_wanted = |range: &Range<u64>| {
            code.contains(range.start) && !addresses_in(sorted, range).is_empty()
        };
        let claims_of = |index| {
            let ranges = self.in_unit(index, || Ok(self.ranges(index)?))?;
            self.pages.spend_on_header(self.units.header(index).length_including_self());
            Ok(ranges.into_iter().filter(is_wanted).map(|range| (range, Reverse(index))).collect())
        };
        let by_unit: Vec<Result<Vec<_>, Error>> =
            (0..self.units.len()).into_par_iter().map(claims_of).collect();
        let claims = by_unit.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        let owners = IntervalMap::uppermost(claims);
        let wanted = owners.iter().filter(|(range, _)| !addresses_in(sorted, range).is_empty());
        let mut units: Vec<_> = wanted.map(|&(_, Reverse(index))| index).collect();
        units.sort_unstable();
        units.dedup();
        Ok(units)
    }

    fn ranges(&self, index: usize) -> gimli::Result<Vec<Range<u64>>> {
        let unit = self.units.parse(index)?;
        let root = unit.entry(unit.header.root_offset())?;
        let mut ranges = Vec::new();
        for_each_range(unit.unit_ref(&self.units.dwarf), &root, |range| ranges.push(range))?;
        Ok(ranges)
    }

    /// Lends a unit to `read`, and lets go of it.
    pub(crate) fn open<T>(
        &self,
        index: usize,
        read: impl FnOnce(OpenUnit<'_, '_>) -> gimli::Result<T>,
    ) -> Result<T, Error> {
        let read = |unit: OpenUnit<'_, '_>| {
            let result = read(unit);
            self.pages.spend(unit.entries.header.length_including_self());
            result
        };
        self.in_unit(index, || {
            let unit = self.units.parse(index)?;
            if let Some(id) = unit.dwo_id {
                return self.open_split(&unit, id, read);
            }
            let line_program = unit.line_program.as_ref();
            Ok(read(OpenUnit { units: &self.units, entries: &unit, line_program })?)
        })
    }

    fn open_split<T>(
        &self,
        skeleton: &Unit<Reader<'_>>,
        id: DwoId,
        read: impl FnOnce(OpenUnit<'_, '_>) -> gimli::Result<T>,
    ) -> Result<T, Error> {
        let parent = &self.units.dwarf;
        if let Some((file, package)) = &self.package
            && let (_, Some(dwarf)) = within(*file, || Ok(package.find_cu(id, parent)?))?
        {
            return self.read_split(dwarf, skeleton, read).map_err(|error| error.in_file(*file));
        }
        let name =
            skeleton.dwo_name()?.map(|name| parent.attr_string(skeleton, name)).transpose()?;
        let bytes = |text: Option<Reader<'_>>| text.map_or(Vec::new(), |text| text.to_vec());
        let file = self.files.open_split_unit(&bytes(skeleton.comp_dir), &bytes(name))?;
        let read_file = || {
            let sections = Sections::of_split_unit(file.bytes())?;
            let mut dwarf = sections.dwarf()?;
            dwarf.make_dwo(parent);
            self.read_split(dwarf, skeleton, read)
        };
        read_file().map_err(|error| error.in_file(&*file))
    }

    fn read_split<T>(
        &self,
        dwarf: Dwarf<Reader<'_>>,
        skeleton: &Unit<Reader<'_>>,
        read: impl FnOnce(OpenUnit<'_, '_>) -> gimli::Result<T>,
    ) -> Result<T, Error> {
        let units = Units::new(dwarf, &self.pages)?;
        for index in 0..units.len() {
            let mut unit = units.parse(index)?;
            if unit.dwo_id == skeleton.dwo_id {
                unit.copy_relocated_attributes(skeleton);
                let line_program = skeleton.line_program.as_ref();
                return Ok(read(OpenUnit { units: &units, entries: &unit, line_program })?);
            }
        }
        Err(Error::StaleSplitUnit)
    }

    fn in_unit<T>(
        &self,
        index: usize,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        read().map_err(|error| error.in_unit(self.units.header(index).offset().0))
    }
}
