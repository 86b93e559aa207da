//! The units of one `.debug_info` section.

use std::sync::{Arc, OnceLock};

use gimli::{DebugInfoOffset, Dwarf, Unit, UnitHeader, UnitOffset, UnitType};
use rustc_hash::FxHashMap;

use crate::files::PageBudget;
use crate::{Error, Reader};

pub(crate) struct Units<'data> {
    pub(crate) dwarf: Dwarf<Reader<'data>>,
    slots: Vec<Slot<'data>>,
    /// The units that `DW_FORM_GNU_ref_alt` and `DW_FORM_ref_sup` refer to.
    pub(crate) supplement: Option<Box<Units<'data>>>,
}

struct Slot<'data> {
    header: UnitHeader<Reader<'data>>,
    /// Kept only for a unit that others refer to, as they do after link-time optimization.
    shared: OnceLock<gimli::Result<Box<Unit<Reader<'data>>>>>,
}

impl<'data> Units<'data> {
    pub(crate) fn new(
        mut dwarf: Dwarf<Reader<'data>>,
        pages: &PageBudget<'_>,
    ) -> Result<Self, Error> {
        let (mut slots, mut headers) = (Vec::new(), dwarf.units());
        let mut table_users = FxHashMap::<_, usize>::default();
        let mut offset = 0;
        while let Some(header) =
            headers.next().map_err(|error| Error::from(error).in_unit(offset))?
        {
            offset += header.length_including_self();
            pages.spend_on_header(header.length_including_self());
            if matches!(header.type_(), UnitType::Type { .. } | UnitType::SplitType { .. }) {
                continue;
            }
            let table = header.debug_abbrev_offset();
            let users = table_users.entry(table).or_default();
            *users += 1;
            // Link-time optimization gives thousands of units one large table of abbreviations.
            if *users == 2
                && let Ok(parsed) = header.abbreviations(&dwarf.debug_abbrev)
            {
                dwarf.abbreviations_cache.set::<Reader<'_>>(table, Arc::new(parsed));
            }
            slots.push(Slot { header, shared: OnceLock::new() });
        }
        Ok(Units { dwarf, slots, supplement: None })
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn header(&self, index: usize) -> &UnitHeader<Reader<'data>> {
        &self.slots[index].header
    }

    pub(crate) fn parse(&self, index: usize) -> gimli::Result<Unit<Reader<'data>>> {
        self.dwarf.unit(*self.header(index))
    }

    /// The unit that holds the entry at `offset`, and the entry's place in it.
    pub(crate) fn find(
        &self,
        offset: DebugInfoOffset,
    ) -> gimli::Result<(&Unit<Reader<'data>>, UnitOffset)> {
        let outside = gimli::Error::OffsetOutOfBounds(offset.0 as u64);
        let after = self.slots.partition_point(|slot| slot.header.offset().0 <= offset.0);
        let index = after.checked_sub(1).ok_or(outside)?;
        let Slot { header, shared } = &self.slots[index];
        let entry = offset.to_unit_offset(header).ok_or(outside)?;
        let parse = || Ok(Box::new(Unit { line_program: None, ..self.parse(index)? }));
        Ok((shared.get_or_init(parse).as_deref().map_err(|&error| error)?, entry))
    }
}
