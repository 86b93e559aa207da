//! The binary that was profiled.

use std::ops::Range;

use elf_image::code::InstructionSet;
use elf_image::{FileType, Image, Machine, SymbolKind, Symbols};
use perf_input::{BuildId, Placement, Segment, Target};
use profile_core::names::NameTable;
use sample_profile::Kind as ProfileKind;
use symbolize::{Files, Symbolizer};
use symlist::SymbolList;

use crate::Error;
use crate::code::{Code, Kind};
use crate::discriminator::Discriminators;

/// llvm-profgen assumes this page size whatever the machine's is, and so does its text.
const PAGE_SIZE: u64 = 4 << 10;

/// What a profile's locations are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Correlation {
    /// Pseudo probes if the binary has them, else lines.
    Best,
    /// As `Best`, but without the functions that only the symbol table knows.
    BestWithinDwarf,
    /// DWARF lines.
    Lines,
}

/// An executable, a shared object or a kernel, with its debug information.
pub struct Program<'a> {
    pub(crate) image: &'a Image<'a>,
    pub(crate) symbols: Symbols<'a>,
    pub(crate) code: Code<'a>,
    pub(crate) symbolizer: Option<Symbolizer<'a>>,
    /// The names of functions, as contexts and records have them.
    pub(crate) names: NameTable,
    pub(crate) discriminators: Discriminators,
    pub(crate) takes_functions_from_symbols: bool,
    uses_probes: bool,
}

impl<'a> Program<'a> {
    /// Reads the symbols of `image`, and nothing else yet.
    pub fn new(
        image: &'a Image<'a>,
        files: &'a dyn Files,
        correlation: Correlation,
    ) -> Result<Program<'a>, Error> {
        let instruction_set = InstructionSet::of(image.machine()).ok_or(Error::Machine)?;
        if image.file_type() == FileType::Relocatable {
            return Err(Error::NotLinked);
        }
        if !image.has_symtab() {
            return Err(Error::NoSymbols);
        }
        let symbols = image.symbols()?;
        let code = Code::new(image, &symbols, instruction_set);
        if code.is_empty() {
            return Err(Error::NoCode);
        }
        let is_flow_sensitive =
            symbols.all().iter().any(|it| it.name == b"__llvm_fs_discriminator__");
        let uses_probes = correlation != Correlation::Lines && probe_decode::has_probes(image);
        Ok(Program {
            image,
            symbols,
            code,
            symbolizer: Symbolizer::new(image, files)?,
            names: NameTable::default(),
            discriminators: Discriminators { is_flow_sensitive },
            takes_functions_from_symbols: uses_probes && correlation == Correlation::Best,
            uses_probes,
        })
    }

    /// Fails unless code can be mapped to source, which only counting does without.
    pub fn check_debug_info(&self) -> Result<(), Error> {
        let is_enough = self.symbolizer.is_some() || self.takes_functions_from_symbols;
        is_enough.then_some(()).ok_or(Error::NoDebugInfo)
    }

    /// Whether locations are pseudo probes, not lines.
    pub fn uses_probes(&self) -> bool {
        self.uses_probes
    }

    /// Whether all instructions have one length, so that any build's addresses fit them.
    pub fn has_fixed_width_code(&self) -> bool {
        self.image.machine() == Machine::AArch64
    }

    /// The page of the first executable segment, which unsymbolized text usually counts from.
    pub fn code_base(&self) -> u64 {
        self.segments().next().map_or(0, |segment| segment.address)
    }

    /// The page of the first segment.
    pub fn image_base(&self) -> u64 {
        self.image.segments().first().map_or(0, |segment| segment.address & !(PAGE_SIZE - 1))
    }

    /// How to find this program in a recording, under any of the file `names` or as the kernel.
    pub fn target(&self, names: Vec<Vec<u8>>, is_kernel: bool) -> Target {
        let address_of = |name: &[u8]| {
            self.symbols.all().iter().find(|symbol| symbol.name == name).map(|it| it.address)
        };
        let placement = match self.image.file_type() {
            _ if is_kernel => {
                Placement::Kernel { text: address_of(b"_text"), stext: address_of(b"_stext") }
            }
            FileType::Executable => Placement::Fixed,
            _ => Placement::Movable,
        };
        let build_id = self.image.build_id().and_then(|id| BuildId::new(id.0));
        Target { names, build_id, segments: self.segments().collect(), placement, pid: None }
    }

    /// The names of all its functions that have code of their own.
    pub(crate) fn symbol_list(&self) -> Result<SymbolList<'static>, Error> {
        let (mut described, mut names) = (Vec::new(), Vec::new());
        if let Some(symbolizer) = &self.symbolizer {
            described = symbolizer.functions()?;
            names.extend(described.iter().map(|function| symbolizer.name(function.name)));
        }
        if self.takes_functions_from_symbols {
            let others = symbolize::symbols_outside(&described, &self.symbols);
            names.extend(others.iter().map(|symbol| symbol.name));
        }
        Ok(SymbolList::from_names(names))
    }

    fn segments(&self) -> impl Iterator<Item = Segment> {
        self.image.segments().iter().filter(|segment| segment.is_executable).map(|segment| {
            let slack = (segment.address % PAGE_SIZE).min(segment.file_offset);
            Segment {
                address: segment.address - slack,
                file_offset: segment.file_offset - slack,
                len: segment.file_size.saturating_add(slack),
            }
        })
    }

    pub(crate) fn profile_kind(&self) -> ProfileKind {
        let flow_sensitive = self.discriminators.is_flow_sensitive;
        ProfileKind { probe_based: self.uses_probes, flow_sensitive, ..ProfileKind::default() }
    }

    /// Whether `address` is one of a function's first two instructions, a return, or just before one.
    pub(crate) fn is_in_prolog_or_epilog(&self, address: u64) -> bool {
        let Some(instruction) = self.code.at(address) else { return false };
        let next = self.code.at(address + u64::from(instruction.len));
        if [Some(instruction), next].iter().flatten().any(|it| it.kind == Kind::Return) {
            return true;
        }
        let Some((start, _)) = self.code.stretch_at(address) else { return false };
        let first = self.code.at(start).map_or(0, |first| u64::from(first.len));
        (address == start || address == start + first)
            && self.symbols_within(start..start + 1).any(|symbol| symbol.size > 0)
    }

    /// The symbols of code that start within `addresses`.
    pub(crate) fn symbols_within(
        &self,
        addresses: Range<u64>,
    ) -> impl Iterator<Item = &elf_image::Symbol<'a>> {
        let all = self.symbols.all();
        let from = &all[all.partition_point(|symbol| symbol.address < addresses.start)..];
        let within = from.iter().take_while(move |symbol| symbol.address < addresses.end);
        within.filter(|symbol| symbol.kind != SymbolKind::Data)
    }
}
