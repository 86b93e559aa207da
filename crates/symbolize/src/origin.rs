//! The name and first line of a function.
//!
//! The entry of a function's code often has neither. It refers to the function's abstract entry,
//! which may refer to a declaration in a class, and each may be in another unit or file.

use gimli::{AttributeValue, Unit, UnitOffset, constants};
use profile_core::names::{NameId, NameTable};
use rustc_hash::FxHashMap;

use crate::Reader;
use crate::entries::{Entry, number};
use crate::units::Units;

/// Compilers make chains of three or four. The limit ends a cycle.
const MAX_CHAIN: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) name: NameId,
    pub(crate) decl_line: u32,
}

/// Finds the origins of the entries of one unit.
pub(crate) struct Origins<'a, 'data> {
    units: &'a Units<'data>,
    unit: &'a Unit<Reader<'data>>,
    names: &'a NameTable,
    /// By unit and entry, since one function is inlined many times.
    known: FxHashMap<(usize, UnitOffset), Origin>,
}

/// An entry, with the unit and the file that give its attributes their meaning.
#[derive(Clone, Copy)]
struct Place<'a, 'data> {
    units: &'a Units<'data>,
    unit: &'a Unit<Reader<'data>>,
    offset: UnitOffset,
}

impl<'a, 'data> Origins<'a, 'data> {
    pub(crate) fn new(
        units: &'a Units<'data>,
        unit: &'a Unit<Reader<'data>>,
        names: &'a NameTable,
    ) -> Self {
        Origins { units, unit, names, known: FxHashMap::default() }
    }

    /// The origin of the entry at `offset`, unless it has no name.
    pub(crate) fn of_subprogram(&mut self, offset: UnitOffset) -> gimli::Result<Option<Origin>> {
        let (name, decl_line) = self.place(offset).describe()?;
        Ok((!name.is_empty()).then(|| Origin { name: self.names.intern(name), decl_line }))
    }

    /// The origin of the function that an inlined call is a copy of.
    pub(crate) fn of_call(&mut self, call: &Entry<'data>) -> gimli::Result<Origin> {
        let reference = call.attr_value_raw(constants::DW_AT_abstract_origin);
        let callee =
            reference.map(|to| self.place(UnitOffset(0)).follow(to)).transpose()?.flatten();
        let Some(callee) = callee else {
            return Ok(Origin { name: self.names.intern(b""), decl_line: 0 });
        };
        let key = (std::ptr::from_ref(callee.unit).addr(), callee.offset);
        if let Some(&origin) = self.known.get(&key) {
            return Ok(origin);
        }
        let (name, decl_line) = callee.describe()?;
        let origin = Origin { name: self.names.intern(name), decl_line };
        self.known.insert(key, origin);
        Ok(origin)
    }

    fn place(&self, offset: UnitOffset) -> Place<'a, 'data> {
        Place { units: self.units, unit: self.unit, offset }
    }
}

impl<'data> Place<'_, 'data> {
    /// The first linkage name along the chain, or else the first name; and the first line.
    fn describe(self) -> gimli::Result<(&'data [u8], u32)> {
        let (mut linkage_name, mut plain_name, mut decl_line) = (None, None, None);
        let mut next = Some(self);
        for _ in 0..MAX_CHAIN {
            let Some(place) = next.take() else { break };
            let mut entries = place.unit.entries_raw(Some(place.offset))?;
            let no_entry = gimli::Error::NoEntryAtGivenOffset(place.offset.0 as u64);
            let mut reference = None;
            for &spec in entries.read_abbreviation()?.ok_or(no_entry)?.attributes() {
                let value = entries.read_attribute_inline(spec)?.raw_value();
                match spec.name() {
                    constants::DW_AT_linkage_name | constants::DW_AT_MIPS_linkage_name => {
                        linkage_name = linkage_name.or(Some((place, value)));
                    }
                    constants::DW_AT_name => plain_name = plain_name.or(Some((place, value))),
                    constants::DW_AT_decl_line => decl_line = decl_line.or(number(value)),
                    constants::DW_AT_abstract_origin | constants::DW_AT_specification => {
                        reference = Some(value);
                    }
                    _ => {}
                }
            }
            if let (Some(reference), None) = (reference, linkage_name.and(decl_line)) {
                next = place.follow(reference)?;
            }
        }
        let name = match linkage_name.or(plain_name) {
            Some((place, value)) => place.units.dwarf.attr_string(place.unit, value)?.slice(),
            None => &[],
        };
        Ok((name, decl_line.unwrap_or(0)))
    }

    fn follow(self, reference: AttributeValue<Reader<'data>>) -> gimli::Result<Option<Self>> {
        let (units, offset) = match (reference, &self.units.supplement) {
            (AttributeValue::UnitRef(offset), _) => return Ok(Some(Place { offset, ..self })),
            (AttributeValue::DebugInfoRef(offset), _) => (self.units, offset),
            (AttributeValue::DebugInfoRefSup(offset), Some(supplement)) => (&**supplement, offset),
            (AttributeValue::DebugInfoRefSup(_), None) => {
                return Err(gimli::Error::UnsupportedAttributeForm(constants::DW_FORM_ref_sup4));
            }
            // A type unit's signature: the declaration that is needed here is repeated outside it.
            _ => return Ok(None),
        };
        let (unit, offset) = units.find(offset)?;
        Ok(Some(Place { units, unit, offset }))
    }
}
