//! Walks over the entries of a unit. Nearly all describe types and variables, and are skipped.

use std::ops::Range;

use gimli::{
    Abbreviation, AttributeValue, DebuggingInformationEntry, EntriesRaw, Reader as _, UnitOffset,
    UnitRef, constants,
};

use crate::intervals::IntervalMap;
use crate::{Location, Reader};

/// An entry with its attributes.
pub(crate) type Entry<'data> = DebuggingInformationEntry<Reader<'data>>;

/// A `DW_TAG_subprogram` that has code.
pub(crate) struct Subprogram {
    pub(crate) offset: UnitOffset,
    /// In ascending order.
    pub(crate) ranges: Vec<Range<u64>>,
}

/// The subprograms of `unit` with ranges that start in `code`, at any depth.
pub(crate) fn subprograms(
    unit: UnitRef<'_, Reader<'_>>,
    code: &IntervalMap<()>,
) -> gimli::Result<Vec<Subprogram>> {
    let (mut found, mut entry) = (Vec::new(), Entry::null());
    let mut steps = [None; COMMON_CODES];
    let mut rest = unit.header.range_from(unit.header.root_offset()..)?;
    while !rest.is_empty() {
        let offset = UnitOffset(unit.header.length_including_self() - rest.len());
        let abbreviation_code = rest.read_uleb128()?;
        let known = usize::try_from(abbreviation_code).ok().and_then(|at| steps.get_mut(at));
        let step = match known {
            Some(Some(step)) => *step,
            Some(unknown) => *unknown.insert(Step::of(unit, abbreviation_code)),
            None => Step::of(unit, abbreviation_code),
        };
        if let Step::Skip(size) = step {
            rest.skip(size.into())?;
            continue;
        }
        let mut entries = unit.entries_raw(Some(offset))?;
        let specs = entries.read_abbreviation()?.map_or(&[][..], Abbreviation::attributes);
        let start = entries.next_offset().0;
        match step {
            Step::Read => entries.read_attributes(specs, &mut entry.attrs)?,
            _ => entries.skip_attributes(specs)?,
        }
        rest.skip(entries.next_offset().0 - start)?;
        if step != Step::Read {
            continue;
        }
        let mut ranges = Vec::new();
        for_each_range(unit, &entry, |range| {
            ranges.extend(code.contains(range.start).then_some(range));
        })?;
        if !ranges.is_empty() {
            ranges.sort_unstable_by_key(|range| range.start);
            found.push(Subprogram { offset, ranges });
        }
    }
    Ok(found)
}

/// Compilers number a unit's abbreviations from 1, and seldom have this many.
const COMMON_CODES: usize = 1024;

/// What the search for subprograms does with the entries of one abbreviation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// They are of no interest, and their attributes always take so many bytes.
    Skip(u8),
    /// They are of no interest, and vary in size.
    Measure,
    Read,
}

impl Step {
    fn of(unit: UnitRef<'_, Reader<'_>>, code: u64) -> Step {
        let Some(abbreviation) = unit.abbreviations.get(code) else {
            // Code 0 ends a list of children. Any other is left for gimli to report.
            return if code == 0 { Step::Skip(0) } else { Step::Measure };
        };
        let mut specs = abbreviation.attributes().iter();
        let size: Option<usize> = specs.clone().map(|spec| spec.size(&unit.header)).sum();
        if abbreviation.tag() == constants::DW_TAG_subprogram
            && specs.any(|spec| {
                matches!(spec.name(), constants::DW_AT_low_pc | constants::DW_AT_ranges)
            })
        {
            return Step::Read;
        }
        size.and_then(|size| size.try_into().ok()).map_or(Step::Measure, Step::Skip)
    }
}

/// Visits the ranges of `entry` that are not empty.
pub(crate) fn for_each_range<'data>(
    unit: UnitRef<'_, Reader<'data>>,
    entry: &Entry<'data>,
    mut visit: impl FnMut(Range<u64>),
) -> gimli::Result<()> {
    let mut ranges = unit.die_ranges(entry)?;
    while let Some(gimli::Range { begin, end }) = ranges.next()? {
        if begin < end {
            visit(begin..end);
        }
    }
    Ok(())
}

/// The `DW_TAG_inlined_subroutine`s of one subprogram, each before those inside it.
pub(crate) struct InlinedCalls<'unit, 'data> {
    entries: EntriesRaw<'unit, Reader<'data>>,
    call: InlinedCall<'data>,
}

pub(crate) struct InlinedCall<'data> {
    /// Its depth counts from the subprogram, and counts lexical blocks too.
    pub(crate) entry: Entry<'data>,
    /// The least depth of any entry since the call before. Calls that deep have ended.
    pub(crate) outermost_depth: isize,
}

impl<'unit, 'data> InlinedCalls<'unit, 'data> {
    pub(crate) fn of(
        unit: UnitRef<'unit, Reader<'data>>,
        subprogram: UnitOffset,
    ) -> gimli::Result<Self> {
        let (mut entries, mut entry) = (unit.unit.entries_raw(Some(subprogram))?, Entry::null());
        entries.read_entry(&mut entry)?;
        Ok(InlinedCalls { entries, call: InlinedCall { entry, outermost_depth: 0 } })
    }

    pub(crate) fn next(&mut self) -> gimli::Result<Option<&InlinedCall<'data>>> {
        self.call.outermost_depth = isize::MAX;
        // A function defined inside this one has calls of its own.
        let mut nested_function = None;
        while let depth @ 1.. = self.entries.next_depth()
            && !self.entries.is_empty()
        {
            let Some(abbreviation) = self.entries.read_abbreviation()? else { continue };
            self.call.outermost_depth = self.call.outermost_depth.min(depth);
            nested_function = nested_function.filter(|&nested| nested < depth);
            match (abbreviation.tag(), nested_function) {
                (constants::DW_TAG_inlined_subroutine, None) => {
                    self.entries
                        .read_attributes(abbreviation.attributes(), &mut self.call.entry.attrs)?;
                    self.call.entry.depth = depth;
                    return Ok(Some(&self.call));
                }
                (constants::DW_TAG_subprogram, None) => nested_function = Some(depth),
                _ => {}
            }
            self.entries.skip_attributes(abbreviation.attributes())?;
        }
        Ok(None)
    }
}

/// Where an inlined call was made.
pub(crate) fn call_location(call: &Entry<'_>) -> Location {
    let field =
        |name| call.attr(name).and_then(|attribute| number(attribute.raw_value())).unwrap_or(0);
    Location {
        line: field(constants::DW_AT_call_line),
        discriminator: field(constants::DW_AT_GNU_discriminator),
    }
}

/// A line or a discriminator, which LLVM keeps in 32 bits.
pub(crate) fn number(value: AttributeValue<Reader<'_>>) -> Option<u32> {
    value.udata_value().map(|number| number as u32)
}
