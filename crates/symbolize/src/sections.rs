//! The DWARF sections of one file.

use std::borrow::Cow;

use elf_image::Image;
use gimli::{RunTimeEndian, SectionId};
use rayon::prelude::*;

use crate::{Error, Reader};

/// Only these are unpacked: what describes variables and macros is of no use here.
const NEEDED: &[SectionId] = &[
    SectionId::DebugInfo,
    SectionId::DebugStr,
    SectionId::DebugLine,
    SectionId::DebugStrOffsets,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
];

/// A package's index is checked against every section that it lists.
const ALSO_IN_PACKAGE: &[SectionId] = &[
    SectionId::DebugCuIndex,
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
];

pub(crate) struct Sections<'data> {
    contents: Vec<(SectionId, Cow<'data, [u8]>)>,
    endian: RunTimeEndian,
}

impl<'data> Sections<'data> {
    /// The sections of a binary or of a supplement.
    pub(crate) fn of(image: &Image<'data>) -> Result<Self, Error> {
        Sections::load(image, NEEDED, |id| Some(id.name()))
    }

    /// The sections of a `.dwo` file.
    pub(crate) fn of_split_unit(file: &'data [u8]) -> Result<Self, Error> {
        Sections::load(&Image::parse(file)?, NEEDED, SectionId::dwo_name)
    }

    /// The sections of a `.dwp` file.
    pub(crate) fn of_package(file: &'data [u8]) -> Result<Self, Error> {
        Sections::load(
            &Image::parse(file)?,
            &[NEEDED, ALSO_IN_PACKAGE].concat(),
            SectionId::dwo_name,
        )
    }

    fn load(
        image: &Image<'data>,
        ids: &[SectionId],
        name: fn(SectionId) -> Option<&'static str>,
    ) -> Result<Self, Error> {
        let load = |&id| Some(contents(image, name(id)?).map(|bytes| (id, bytes)));
        // A thread each, since they may be compressed.
        let loaded: Vec<_> = ids.par_iter().with_max_len(1).filter_map(load).collect();
        Ok(Sections {
            contents: loaded.into_iter().collect::<Result<_, _>>()?,
            endian: if image.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
        })
    }

    pub(crate) fn dwarf(&self) -> gimli::Result<gimli::Dwarf<Reader<'_>>> {
        gimli::Dwarf::load(|id| Ok(self.reader(id)))
    }

    pub(crate) fn package(&self) -> gimli::Result<gimli::DwarfPackage<Reader<'_>>> {
        gimli::DwarfPackage::load(|id| Ok(self.reader(id)), Reader::new(&[], self.endian))
    }

    fn reader(&self, id: SectionId) -> Reader<'_> {
        let found = self.contents.iter().find(|(other, _)| *other == id);
        Reader::new(found.map_or(&[], |(_, bytes)| bytes), self.endian)
    }
}

/// In a `.dwo` file each type unit may have a section of its own, named like the main one.
fn contents<'data>(image: &Image<'data>, name: &str) -> Result<Cow<'data, [u8]>, Error> {
    let mut all = Cow::default();
    for section in image.sections_named(name) {
        match section.data()? {
            data if <[u8]>::is_empty(&all) => all = data,
            data => all.to_mut().extend_from_slice(&data),
        }
    }
    Ok(all)
}
