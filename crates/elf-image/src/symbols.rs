//! Symbols in address order, and the functions that they name.

use std::ops::Range;

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endianness, elf};
use profile_core::large_vec;

use crate::{Error, FileType, Image, SectionId};

/// The named symbols that a file defines in its sections.
#[derive(Debug, Default)]
pub struct Symbols<'data> {
    all: Vec<Symbol<'data>>,
    functions: Vec<Function>,
    /// The `STT_FILE` symbols, with their places in the table.
    files: Vec<(u32, &'data [u8])>,
}

/// A defined symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'data> {
    /// Its name.
    pub name: &'data [u8],
    /// Its address, without Arm's Thumb bit. In a relocatable object, the offset in its section.
    pub address: u64,
    /// Its size; 0 if unknown.
    pub size: u64,
    /// The section that defines it.
    pub section: SectionId,
    /// Its place in the symbol table. For local symbols, that is link order.
    pub table_index: u32,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether it is neither global nor weak.
    pub is_local: bool,
}

/// What a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    /// A function, or the resolver of an indirect one.
    Function,
    /// A variable. The address of a thread-local one is an offset.
    Data,
    /// A label without a type.
    Label,
}

/// A function's place in [`Symbols::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl FunctionId {
    /// The place as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The code that one or more function symbols start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its first address.
    pub address: u64,
    /// The size of its largest symbol. If none has one, the distance to the next function or to
    /// the end of the section.
    pub size: u64,
    /// The section that holds it.
    pub section: SectionId,
    aliases: Range<u32>,
}

impl Function {
    /// The addresses that it covers.
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl<'data> Symbols<'data> {
    pub(crate) fn new(table: Table<'data>, image: &Image<'_>) -> Symbols<'data> {
        let Table { symbols: mut all, files } = table;
        let is_relocatable = image.file_type() == FileType::Relocatable;
        let place = |symbol: &Symbol<'_>| {
            (if is_relocatable { symbol.section.0 } else { 0 }, symbol.address, symbol.kind)
        };
        all.sort_unstable_by_key(|symbol| (place(symbol), symbol.table_index));

        let mut functions = large_vec(all.len());
        let mut start = 0;
        for aliases in all.chunk_by(|a, b| place(a) == place(b)) {
            let end = start + aliases.len() as u32;
            if let Symbol { kind: SymbolKind::Function, address, section, .. } = aliases[0] {
                let size = aliases.iter().map(|symbol| symbol.size).max().unwrap_or(0);
                functions.push(Function { address, size, section, aliases: start..end });
            }
            start = end;
        }
        fill_in_sizes(&mut functions, image);
        Symbols { all, functions, files }
    }

    /// All symbols by address; in a relocatable object, by section first.
    pub fn all(&self) -> &[Symbol<'data>] {
        &self.all
    }

    /// The functions, in the same order, indexed by [`FunctionId`].
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The ids of all functions.
    pub fn function_ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    /// One function.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The symbols of a function, at least one, in table order.
    pub fn aliases(&self, id: FunctionId) -> &[Symbol<'data>] {
        let Range { start, end } = self.function(id).aliases;
        &self.all[start as usize..end as usize]
    }

    /// The function of a linked file that starts last at or before `address`, if it reaches it.
    pub fn function_at(&self, address: u64) -> Option<FunctionId> {
        let after = self.functions.partition_point(|function| function.address <= address);
        let id = FunctionId(after.checked_sub(1)? as u32);
        self.function(id).addresses().contains(&address).then_some(id)
    }

    /// The source file that a local symbol is listed under.
    pub(crate) fn file_of(&self, symbol: &Symbol<'_>) -> Option<&'data [u8]> {
        let before = self.files.partition_point(|&(index, _)| index < symbol.table_index);
        let &(_, name) = self.files[..before].last()?;
        (symbol.is_local && !name.is_empty()).then_some(name)
    }
}

fn fill_in_sizes(functions: &mut [Function], image: &Image<'_>) {
    let mut next: Option<(SectionId, u64)> = None;
    for function in functions.iter_mut().rev() {
        if function.size == 0 {
            let end = match next {
                Some((section, address)) if section == function.section => address,
                _ => (image.sections().get(function.section.index()))
                    .map_or(0, |section| section.address.saturating_add(section.size)),
            };
            function.size = end.saturating_sub(function.address);
        }
        next = Some((function.section, function.address));
    }
}

/// A symbol table in its own order.
pub(crate) struct Table<'data> {
    symbols: Vec<Symbol<'data>>,
    files: Vec<(u32, &'data [u8])>,
}

/// Reads `.symtab`, or else `.dynsym`, of a file whose sections are numbered from `first_section`.
pub(crate) fn read<Elf: FileHeader<Endian = Endianness>>(
    file: &[u8],
    first_section: SectionId,
) -> Result<Table<'_>, Error> {
    let header = Elf::parse(file)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, file)?;
    let mut entries = sections.symbols(endian, file, elf::SHT_SYMTAB)?;
    if entries.is_empty() {
        entries = sections.symbols(endian, file, elf::SHT_DYNSYM)?;
    }
    let mut table = Table { symbols: large_vec(entries.len()), files: Vec::new() };
    if entries.is_empty() {
        return Ok(table);
    }
    let strings = sections.section(entries.string_section())?.data(endian, file)?;
    let thumb_bit = u64::from(header.e_machine(endian) == elf::EM_ARM);

    for (index, entry) in entries.enumerate() {
        let name = || {
            let tail = strings.get(entry.st_name(endian) as usize..);
            let name = tail.and_then(|tail| Some(&tail[..memchr::memchr(0, tail)?]));
            name.ok_or(Error::SymbolName(index.0))
        };
        let (kind, mode_bits) = match entry.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => (SymbolKind::Function, thumb_bit),
            elf::STT_OBJECT | elf::STT_TLS => (SymbolKind::Data, 0),
            elf::STT_NOTYPE => (SymbolKind::Label, 0),
            elf::STT_FILE => {
                table.files.push((index.0 as u32, name()?));
                continue;
            }
            _ => continue,
        };
        if let Some(section) = entries.symbol_section(endian, entry, index)?
            && let name @ [_, ..] = name()?
        {
            table.symbols.push(Symbol {
                name,
                address: entry.st_value(endian).into() & !mode_bits,
                size: entry.st_size(endian).into(),
                section: SectionId((section.0 as u32).saturating_add(first_section.0)),
                table_index: index.0 as u32,
                kind,
                is_local: entry.is_local(),
            });
        }
    }
    Ok(table)
}
