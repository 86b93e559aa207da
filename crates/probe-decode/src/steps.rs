//! The steps of [`Probes::decode`], for callers that have other work to do beside the scan.

use elf_image::{FunctionId, Image, Symbols};

use crate::layout::Layout;
use crate::scan::{self, ProbeSection, Record};
use crate::{Error, Hosts, Probes, build, place};

/// The probe sections of a file, unpacked but not parsed.
pub struct ProbeSections<'a> {
    image: &'a Image<'a>,
    sections: Vec<ProbeSection<'a>>,
}

/// The top-level records of a file, found and checked.
pub struct Scan<'a> {
    of: &'a ProbeSections<'a>,
    records: Vec<Record<'a>>,
}

impl<'a> ProbeSections<'a> {
    /// Finds the sections. Having none is [`Error::NoProbes`].
    pub fn read(image: &'a Image<'a>) -> Result<Self, Error> {
        Ok(ProbeSections { image, sections: ProbeSection::all(image)? })
    }

    /// Reads every byte once, on all cores. This needs neither symbols nor a selection.
    pub fn scan(&self) -> Result<Scan<'_>, Error> {
        Ok(Scan { of: self, records: scan::scan(&self.sections)? })
    }
}

impl Scan<'_> {
    /// Decodes the probes of the functions that are `wanted`. `hosts` is made from `symbols`.
    pub fn decode(
        self,
        symbols: &Symbols<'_>,
        hosts: &Hosts,
        wanted: impl Fn(FunctionId) -> bool + Sync,
    ) -> Result<Probes, Error> {
        if symbols.functions().is_empty() {
            return Err(Error::NoSymbols);
        }
        let Scan { of: ProbeSections { image, sections }, records } = self;
        let layout = Layout::new(image, symbols)?;
        let placements = timing::task("place records", || place::place(&records, hosts, &layout))?;
        let probes = build::build(&records, placements, &layout, &wanted);
        sections.iter().for_each(ProbeSection::release);
        probes
    }
}
