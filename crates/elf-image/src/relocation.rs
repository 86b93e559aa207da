//! What the address fields of a relocatable object point to.

use object::Endianness;
use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use rustc_hash::FxHashMap;

use crate::{Error, SectionId};

/// A field that points into a section of the same object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the field is in its own section.
    pub offset: u64,
    /// The section that it points into.
    pub target: SectionId,
    /// What to add to the field's contents to get the offset in `target`.
    pub addend: u64,
}

pub(crate) fn read<Elf: FileHeader<Endian = Endianness>>(
    file: &[u8],
) -> Result<FxHashMap<SectionId, Vec<Relocation>>, Error> {
    let header = Elf::parse(file)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, file)?;
    let symbols = sections.symbols(endian, file, object::elf::SHT_SYMTAB)?;
    let mut by_section = FxHashMap::default();
    for section in sections.iter() {
        let entries: Vec<Crel> = if let Some((entries, _)) = section.rela(endian, file)? {
            let is_mips64el = header.is_mips64el(endian);
            entries.iter().map(|entry| Crel::from_rela(entry, endian, is_mips64el)).collect()
        } else if let Some((entries, _)) = section.rel(endian, file)? {
            entries.iter().map(|entry| Crel::from_rel(entry, endian)).collect()
        } else {
            continue;
        };
        let mut relocations = Vec::with_capacity(entries.len());
        for entry in entries {
            let Some(index) = entry.symbol() else { continue };
            let symbol = symbols.symbol(index)?;
            if let Some(target) = symbols.symbol_section(endian, symbol, index)? {
                let addend = symbol.st_value(endian).into().wrapping_add_signed(entry.r_addend);
                let target = SectionId(target.0 as u32);
                relocations.push(Relocation { offset: entry.r_offset, target, addend });
            }
        }
        relocations.sort_by_key(|relocation| relocation.offset);
        by_section.insert(SectionId(section.sh_info(endian)), relocations);
    }
    Ok(by_section)
}
