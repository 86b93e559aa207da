//! Where the functions are, on one line of positions.
//!
//! In a linked file a position is an address. In a relocatable object every section starts at
//! address 0, so the section's number goes into the upper half.

use std::ops::Range;

use elf_image::{FileType, FunctionId, Image, Relocation, SectionId, Symbols};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::record::Anchor;

pub(crate) struct Layout<'a> {
    pub(crate) symbols: &'a Symbols<'a>,
    is_relocatable: bool,
    relocations: FxHashMap<SectionId, Vec<Relocation>>,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(image: &Image<'_>, symbols: &'a Symbols<'a>) -> Result<Self, Error> {
        let is_relocatable = image.file_type() == FileType::Relocatable;
        Ok(Layout { symbols, is_relocatable, relocations: image.relocations()? })
    }

    pub(crate) fn start_of(&self, function: FunctionId) -> u64 {
        let function = self.symbols.function(function);
        self.position(function.section, function.address)
    }

    /// The highest offset that a probe of `function` can have. A block that is never reached has
    /// no code, so its probe may lie just past the last instruction.
    pub(crate) fn last_offset(&self, function: FunctionId) -> u64 {
        self.symbols.function(function).size.min(u32::MAX.into())
    }

    /// The function that can hold a probe at `position`.
    pub(crate) fn function_at(&self, position: u64) -> Option<FunctionId> {
        let functions = self.symbols.functions();
        let after = functions.partition_point(|f| self.position(f.section, f.address) <= position);
        let function = FunctionId(after.checked_sub(1)? as u32);
        let offset = position.checked_sub(self.start_of(function))?;
        (offset <= self.last_offset(function)).then_some(function)
    }

    /// The positions for which [`Layout::function_at`] gives `function`.
    pub(crate) fn reach_of(&self, function: FunctionId) -> Range<u64> {
        let start = self.start_of(function);
        let next = self.symbols.functions().get(function.index() + 1);
        let limit = next.map_or(u64::MAX, |next| self.position(next.section, next.address));
        start..start.saturating_add(self.last_offset(function) + 1).min(limit)
    }

    /// The position that `anchor`, in the probe section `section`, stands for.
    pub(crate) fn resolve(&self, section: SectionId, anchor: Anchor) -> u64 {
        let relocations = self.relocations.get(&section).map_or(&[][..], Vec::as_slice);
        match relocations.binary_search_by_key(&anchor.field_offset, |each| each.offset) {
            Ok(found) => {
                let Relocation { target, addend, .. } = relocations[found];
                self.position(target, anchor.address.wrapping_add(addend))
            }
            Err(_) => anchor.address,
        }
    }

    fn position(&self, section: SectionId, address: u64) -> u64 {
        if self.is_relocatable {
            (u64::from(section.0) << 32).wrapping_add(address)
        } else {
            address
        }
    }
}
