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
    /// The source function at the root.
    pub(crate) guid: Guid,
    /// The hash of the name of the symbol that holds the code: that of the sentinel, or `guid`.
    pub(crate) host: Guid,
    /// These two stop at `u32::MAX`, far past what a function may have.
    pub(crate) nodes: u32,
    pub(crate) probes: u32,
    pub(crate) reach: Reach,
}

/// Where a record's probes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The lowest, the highest and the last, counted from where the record starts. All are 0 if it
    /// has no probe.
    Near { low: i32, high: i32, last: i32 },
    /// Too far from there to be in the same function.
    Far,
    /// It has an absolute address.
    Anchored,
}

/// Sums up a record while it is read.
struct Summary {
    guid: Guid,
    sentinel: Option<Guid>,
    nodes: u64,
    probes: u64,
    /// The last absolute address in the record.
    anchor: Option<Anchor>,
    /// The last probe, counted from the anchor or else from where the record starts.
    last: i64,
    /// The lowest and highest probe, counted in the same way.
    low: i64,
    high: i64,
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
    let mut records = profile_core::large_vec(len / SHORT_RECORD_LEN);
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
        result.map(|()| Some(summary.into_record(self, offset)))
    }

    /// An inlined node reads as a record too, but what follows it does not. No record starts in it.
    fn synchronize(&self, cursor: &mut Cursor<'a>) -> Result<(), u64> {
        (0..4).try_for_each(|_| {
            let start = cursor.offset();
            self.read(cursor).ok().flatten().filter(|record| record.probes > 0).ok_or(start)?;
            Ok(())
        })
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

    /// Its last absolute address, if any, and its last probe counted from there or from its start.
    pub(crate) fn end(&self) -> Result<(Option<Anchor>, i64), Error> {
        if let Reach::Near { last, .. } = self.reach {
            return Ok((None, last.into()));
        }
        let mut summary = Summary::EMPTY;
        self.walk(&mut summary)?;
        Ok((summary.anchor, summary.last))
    }

    /// Whether all its probes lie at most `last_offset` from where it starts.
    pub(crate) fn fits(&self, last_offset: u64) -> bool {
        matches!(self.reach, Reach::Near { low: 0.., high, .. } if high as u64 <= last_offset)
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

    #[inline]
    fn into_record<'a>(self, section: &'a ProbeSection<'a>, offset: usize) -> Record<'a> {
        let reach = match [self.low, self.high, self.last].map(i32::try_from) {
            _ if self.anchor.is_some() => Reach::Anchored,
            _ if self.probes == 0 => Reach::Near { low: 0, high: 0, last: 0 },
            [Ok(low), Ok(high), Ok(last)] => Reach::Near { low, high, last },
            _ => Reach::Far,
        };
        let [nodes, probes] = [self.nodes, self.probes].map(|n| n.try_into().unwrap_or(u32::MAX));
        let (guid, host) = (self.guid, self.sentinel.unwrap_or(self.guid));
        Record { section, offset, guid, host, nodes, probes, reach }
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
