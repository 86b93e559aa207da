//! The one pass over all of `.pseudo_probe`: it finds and checks the top-level records.

use std::borrow::Cow;

use elf_image::{Image, Pages, SectionId};
use profile_core::{Cursor, Guid, Located};

use crate::chunks::{self, Records};
use crate::encoding::Encoding;
use crate::record::{self, Anchor, RawNode, RawProbe, Visitor};
use crate::{Damage, Error};

pub(crate) const SECTION: &str = ".pseudo_probe";

/// Less than the average record of a large program. Room that stays unused costs no memory.
const SHORT_RECORD_LEN: usize = 512;

/// One `.pseudo_probe` section, unpacked. A linked file has one; an object, one for each text section.
pub(crate) struct ProbeSection<'data> {
    pub(crate) id: SectionId,
    /// The text section that it describes (clang 17 and later).
    pub(crate) linked_to: Option<SectionId>,
    bytes: Cow<'data, [u8]>,
    encoding: Encoding,
    pages: &'data dyn Pages,
}

/// What the scan keeps of a top-level record: enough to place it without reading it again.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) section: &'a ProbeSection<'a>,
    pub(crate) offset: usize,
    pub(crate) summary: Summary,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    /// The source function at the root.
    pub(crate) guid: Guid,
    pub(crate) sentinel: Option<Guid>,
    pub(crate) nodes: usize,
    pub(crate) probes: usize,
    /// The last absolute address in the record.
    pub(crate) anchor: Option<Anchor>,
    /// The last probe, counted from the anchor or else from where the record starts.
    pub(crate) last: i64,
    /// The lowest and highest probe, counted in the same way.
    pub(crate) low: i64,
    pub(crate) high: i64,
}

impl<'data> ProbeSection<'data> {
    /// The sections of `image`, in the order of the code that they describe.
    pub(crate) fn all(image: &Image<'data>) -> Result<Vec<Self>, Error> {
        let sections = image.sections_named(SECTION).map(|section| {
            let (bytes, encoding) = (section.data()?, Encoding::of(image));
            Ok(ProbeSection {
                id: section.id,
                linked_to: section.linked_to,
                bytes,
                encoding,
                pages: image.pages(),
            })
        });
        let mut sections = sections.collect::<Result<Vec<_>, Error>>()?;
        sections.sort_by_key(|section| section.linked_to);
        if sections.is_empty() { Err(Error::NoProbes) } else { Ok(sections) }
    }

    /// Gives back the memory of the section, which is not read again.
    pub(crate) fn release(&self) {
        self.pages.release(&self.bytes);
    }
}

/// The records of all `sections`, in order.
pub(crate) fn scan<'a>(sections: &'a [ProbeSection<'a>]) -> Result<Vec<Record<'a>>, Error> {
    let len: usize = sections.iter().map(|section| section.bytes.len()).sum();
    let mut records = Vec::with_capacity(len / SHORT_RECORD_LEN);
    profile_core::wish_for_huge_pages(records.spare_capacity_mut());
    for section in sections {
        let take = |chunk: &[_]| records.extend_from_slice(chunk);
        chunks::read_all(&section, &section.bytes, take).map_err(damaged)?;
    }
    Ok(records)
}

impl<'a> Records<'a> for &'a ProbeSection<'a> {
    const TASK: &'static str = "scan records";
    type Item = Record<'a>;

    fn read(&self, cursor: &mut Cursor<'a>) -> Result<Option<Record<'a>>, Located<Damage>> {
        let offset = cursor.offset() as usize;
        // A copy can live in registers.
        let (mut ahead, mut summary) = (cursor.clone(), Summary::EMPTY);
        let result = record::walk(&mut ahead, self.encoding, &mut summary);
        *cursor = ahead;
        result.map(|()| Some(Record { section: self, offset, summary }))
    }

    /// An inlined node reads as a record too, but what follows it does not.
    fn synchronize(&self, cursor: &mut Cursor<'a>) -> bool {
        (0..4).all(|_| matches!(self.read(cursor), Ok(Some(record)) if record.summary.probes > 0))
    }

    /// Only in a large section is this worth faulting the wanted records in again.
    fn done_with(&self, bytes: &[u8]) {
        if self.bytes.len() > 16 << 20 {
            self.pages.release(bytes);
        }
    }
}

impl Record<'_> {
    /// Gives back the memory from this record up to `later`.
    pub(crate) fn release_up_to(&self, later: &Record<'_>) {
        self.section
            .pages
            .release(chunks::with_fringe(&self.section.bytes, self.offset..later.offset));
    }

    /// Reads the record again.
    #[inline(always)]
    pub(crate) fn walk(&self, visitor: &mut impl Visitor) -> Result<(), Error> {
        let mut cursor = Cursor::at(&self.section.bytes[self.offset..], self.offset as u64);
        record::walk(&mut cursor, self.section.encoding, visitor).map_err(damaged)
    }
}

impl Summary {
    const EMPTY: Summary = Summary {
        guid: Guid(0),
        sentinel: None,
        nodes: 0,
        probes: 0,
        anchor: None,
        last: 0,
        low: i64::MAX,
        high: i64::MIN,
    };

    /// The hash of the name of the symbol that holds the code.
    pub(crate) fn host(&self) -> Guid {
        self.sentinel.unwrap_or(self.guid)
    }
}

impl Visitor for Summary {
    #[inline(always)]
    fn node(&mut self, node: RawNode) -> Result<(), Damage> {
        if self.nodes == 0 {
            self.guid = node.guid;
        }
        self.nodes += 1;
        Ok(())
    }

    #[inline(always)]
    fn sentinel(&mut self, host: Guid) {
        self.sentinel = Some(host);
    }

    #[inline(always)]
    fn anchor(&mut self, anchor: Anchor) {
        (self.anchor, self.last) = (Some(anchor), 0);
    }

    #[inline(always)]
    fn probe(&mut self, probe: RawProbe) {
        self.probes += 1;
        self.last = self.last.wrapping_add(probe.delta);
        self.low = self.low.min(self.last);
        self.high = self.high.max(self.last);
    }
}

fn damaged(damage: Located<Damage>) -> Error {
    Error::Damaged { section: SECTION, damage }
}
