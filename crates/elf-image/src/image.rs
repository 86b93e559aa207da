//! The file header, and the tables that it points to.

use std::fmt;
use std::ops::Range;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endian, Endianness};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pages::{Pages, Resident};
use crate::relocation::{self, Relocation};
use crate::symbols::{self, Symbols};
use crate::{Error, Section, SectionId};

/// An ELF file: an executable, a shared object, a relocatable object or a debug file.
#[derive(Debug)]
pub struct Image<'data> {
    file: File<'data>,
    /// The debug file, and where its sections start in `sections`.
    debug_file: Option<(File<'data>, SectionId)>,
    machine: Machine,
    file_type: FileType,
    sections: Vec<Section<'data>>,
    segments: Vec<Segment>,
    build_id: Option<BuildId<'data>>,
    pages: &'data dyn Pages,
}

#[derive(Clone, Copy, Debug)]
struct File<'data> {
    data: &'data [u8],
    endian: Endianness,
    is_64_bit: bool,
    has_symtab: bool,
}

/// The processor that a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// x86-64.
    X86_64,
    /// AArch64.
    AArch64,
    /// Any other, with its `e_machine`.
    Other(u16),
}

/// How a file is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// An executable that runs at the addresses it was linked for.
    Executable,
    /// A shared object or a position-independent executable.
    Dynamic,
    /// An object file or a kernel module. Each of its sections starts at address 0.
    Relocatable,
    /// A core dump, or something unknown.
    Other,
}

/// A loadable segment (`PT_LOAD`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// `p_vaddr`.
    pub address: u64,
    /// `p_memsz`.
    pub size: u64,
    /// `p_offset`.
    pub file_offset: u64,
    /// `p_filesz`.
    pub file_size: u64,
    /// Whether it is mapped executable.
    pub is_executable: bool,
}

/// The GNU build id. It prints in lower-case hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildId<'data>(pub &'data [u8]);

impl fmt::Display for BuildId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The contents of `.gnu_debuglink`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugLink<'data> {
    /// The name of the debug file, without a directory.
    pub file_name: &'data [u8],
    crc: u32,
}

impl<'data> Image<'data> {
    /// Reads the headers of the file that `data` holds.
    pub fn parse(data: &'data [u8]) -> Result<Image<'data>, Error> {
        match object::FileKind::parse(data) {
            Ok(object::FileKind::Elf32) => Image::parse_as::<FileHeader32<Endianness>>(data),
            _ => Image::parse_as::<FileHeader64<Endianness>>(data),
        }
    }

    fn parse_as<Elf: FileHeader<Endian = Endianness>>(data: &'data [u8]) -> Result<Self, Error> {
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let headers_len = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
        let needed = headers_len.saturating_add(header.e_shoff(endian).into());
        if needed > data.len() as u64 {
            return Err(Error::Cut { len: data.len() as u64, needed });
        }
        let table = header.sections(endian, data)?;
        let sections = table.enumerate().map(|(index, section)| {
            // The null section has a name only by accident.
            let name = if index.0 == 0 { b"" } else { table.section_name(endian, section)? };
            Ok(Section::new(SectionId(index.0 as u32), name, section, endian, data))
        });
        let program_headers = header.program_headers(endian, data)?;
        let loaded = program_headers.iter().filter(|header| header.p_type(endian) == elf::PT_LOAD);
        let segments = loaded.map(|header| Segment {
            address: header.p_vaddr(endian).into(),
            size: header.p_memsz(endian).into(),
            file_offset: header.p_offset(endian).into(),
            file_size: header.p_filesz(endian).into(),
            is_executable: header.p_flags(endian).contains(elf::PF_X),
        });
        let notes = (table.iter().map(|section| section.notes(endian, data)))
            .chain(program_headers.iter().map(|segment| segment.notes(endian, data)))
            .filter_map(|notes| notes.ok().flatten())
            .flat_map(|notes| notes.map_while(Result::ok));
        let build_id = notes
            .filter(|note| note.name() == elf::ELF_NOTE_GNU)
            .find(|note| note.n_type(endian) == elf::NT_GNU_BUILD_ID);
        let has_symtab = table.iter().any(|section| section.sh_type(endian) == elf::SHT_SYMTAB);
        Ok(Image {
            file: File { data, endian, is_64_bit: header.is_type_64(), has_symtab },
            debug_file: None,
            machine: match header.e_machine(endian) {
                elf::EM_X86_64 => Machine::X86_64,
                elf::EM_AARCH64 => Machine::AArch64,
                other => Machine::Other(other.0),
            },
            file_type: match header.e_type(endian) {
                elf::ET_EXEC => FileType::Executable,
                elf::ET_DYN => FileType::Dynamic,
                elf::ET_REL => FileType::Relocatable,
                _ => FileType::Other,
            },
            sections: sections.collect::<Result<_, Error>>()?,
            segments: segments.collect(),
            build_id: build_id.map(|note| BuildId(note.desc())),
            pages: &Resident,
        })
    }

    /// Lets readers give back the memory of what they have read.
    pub fn with_pages(self, pages: &'data dyn Pages) -> Image<'data> {
        Image { pages, ..self }
    }

    /// The owner of the file's bytes.
    pub fn pages(&self) -> &'data dyn Pages {
        self.pages
    }

    /// The processor that the file is for.
    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// How the file is loaded.
    pub fn file_type(&self) -> FileType {
        self.file_type
    }

    /// Whether numbers in the file are little-endian.
    pub fn is_little_endian(&self) -> bool {
        self.file.endian.is_little_endian()
    }

    /// Whether addresses have 64 bits rather than 32.
    pub fn is_64_bit(&self) -> bool {
        self.file.is_64_bit
    }

    /// The GNU build id.
    pub fn build_id(&self) -> Option<BuildId<'data>> {
        self.build_id
    }

    /// The loadable segments, in the file's order.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// All sections, indexed by [`SectionId`]. Those of the debug file come last.
    pub fn sections(&self) -> &[Section<'data>] {
        &self.sections
    }

    /// The first of [`Image::sections_named`].
    pub fn section(&self, name: &str) -> Option<&Section<'data>> {
        self.sections.iter().find(|section| section.provides(name.as_bytes()))
    }

    /// The sections called `name` that have contents; an object file may have many.
    /// `.debug_x` also finds the old compressed form `.zdebug_x`.
    pub fn sections_named(&self, name: &str) -> impl Iterator<Item = &Section<'data>> {
        self.sections.iter().filter(|section| section.provides(name.as_bytes()))
    }

    /// The bytes that are loaded at `addresses`, if one segment has them all in the file.
    pub fn bytes_at(&self, addresses: Range<u64>) -> Option<&'data [u8]> {
        let len = addresses.end.checked_sub(addresses.start)?;
        self.segments.iter().find_map(|segment| {
            let skipped = addresses.start.checked_sub(segment.address)?;
            segment.file_size.checked_sub(skipped)?.checked_sub(len)?;
            let start = usize::try_from(segment.file_offset.checked_add(skipped)?).ok()?;
            self.file.data.get(start..)?.get(..usize::try_from(len).ok()?)
        })
    }

    /// Whether there is a `.symtab`, here or in the debug file.
    pub fn has_symtab(&self) -> bool {
        self.file.has_symtab || self.debug_file.is_some_and(|(file, _)| file.has_symtab)
    }

    /// Reads the defined symbols: of `.symtab`, else of the debug file's, else of `.dynsym`.
    pub fn symbols(&self) -> Result<Symbols<'data>, Error> {
        let (file, first_section) = match self.debug_file {
            Some(debug @ (file, _)) if file.has_symtab && !self.file.has_symtab => debug,
            _ => (self.file, SectionId(0)),
        };
        let symbols = if file.is_64_bit {
            symbols::read::<FileHeader64<Endianness>>(file.data, first_section)?
        } else {
            symbols::read::<FileHeader32<Endianness>>(file.data, first_section)?
        };
        Ok(Symbols::new(symbols, self))
    }

    /// The relocations of each section of a relocatable object, by offset. A linked file has none
    /// left to apply.
    pub fn relocations(&self) -> Result<FxHashMap<SectionId, Vec<Relocation>>, Error> {
        match (self.file_type, self.file.is_64_bit) {
            (FileType::Relocatable, true) => relocation::read::<FileHeader64<_>>(self.file.data),
            (FileType::Relocatable, false) => relocation::read::<FileHeader32<_>>(self.file.data),
            _ => Ok(FxHashMap::default()),
        }
    }

    /// Whether symbols or DWARF are missing, so that a debug file is worth looking for.
    pub fn is_stripped(&self) -> bool {
        !self.has_symtab() || self.section(".debug_info").is_none()
    }

    /// The debug file that `.gnu_debuglink` names.
    pub fn debug_link(&self) -> Option<DebugLink<'data>> {
        let (name, crc) = self.section(".gnu_debuglink")?.stored()?.split_last_chunk()?;
        let file_name = &name[..memchr::memchr(0, name)?];
        Some(DebugLink { file_name, crc: self.file.endian.read_u32(*crc) })
    }

    /// The path and build id of the file to which `dwz` moved DWARF (`.gnu_debugaltlink`).
    pub fn supplement_link(&self) -> Option<(&'data [u8], BuildId<'data>)> {
        let link = self.section(".gnu_debugaltlink")?.stored()?;
        let path_len = memchr::memchr(0, link)?;
        Some((&link[..path_len], BuildId(&link[path_len + 1..])))
    }

    /// Whether `debug` can be this file's debug file: by build id, else by the link's checksum.
    /// With neither, nothing speaks against it.
    pub fn owns_debug_file(&self, debug: &Image<'_>) -> bool {
        match (self.build_id, debug.build_id, self.debug_link()) {
            (Some(ours), Some(theirs), _) => ours == theirs,
            (.., Some(link)) => {
                let mut crc = flate2::Crc::new();
                crc.update(debug.file.data);
                crc.sum() == link.crc
            }
            _ => self.machine == debug.machine,
        }
    }

    /// Adds the sections and symbols of `debug` that this file lacks.
    pub fn with_debug_file(mut self, debug: Image<'data>) -> Image<'data> {
        let first = SectionId(self.sections.len() as u32);
        let present = self.sections.iter().filter(|section| section.has_contents());
        let present: FxHashSet<_> = present.map(|section| section.name).collect();
        let added = debug.sections.into_iter().map(|section| {
            let is_shadowed = present.contains(section.name);
            section.moved_behind(first, is_shadowed)
        });
        self.sections.extend(added);
        self.debug_file = Some((debug.file, first));
        self
    }
}
