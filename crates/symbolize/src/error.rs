//! What can go wrong, and in which unit or file.

use std::io;

/// Why the debug information cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The ELF file is damaged.
    #[error(transparent)]
    Elf(#[from] elf_image::Error),
    /// The DWARF of an object file is full of holes that the linker fills.
    #[error("the DWARF of an object file cannot be read before it is linked")]
    Relocatable,
    /// The DWARF is damaged.
    #[error("damaged DWARF: {0}")]
    Dwarf(gimli::Error),
    /// The unit of a `.dwo` file is not the one that the binary was linked with.
    #[error("it belongs to another build")]
    StaleSplitUnit,
    /// A file that the DWARF refers to could not be had.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A fault in one unit.
    #[error("unit at offset {offset:#x} of .debug_info: {error}")]
    InUnit {
        /// Where the unit starts.
        offset: usize,
        /// The fault.
        error: Box<Error>,
    },
    /// A fault in a file that the DWARF refers to.
    #[error("{name}: {error}")]
    InFile {
        /// Its [`File::name`](crate::File::name).
        name: String,
        /// The fault.
        error: Box<Error>,
    },
}

impl Error {
    /// Says which unit a fault in the DWARF is in. Other faults name their own place.
    pub(crate) fn in_unit(self, offset: usize) -> Error {
        match self {
            Error::Dwarf(_) => Error::InUnit { offset, error: Box::new(self) },
            _ => self,
        }
    }

    pub(crate) fn in_file(self, file: &dyn crate::File) -> Error {
        Error::InFile { name: file.name().to_owned(), error: Box::new(self) }
    }
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Error {
        Error::Dwarf(error)
    }
}
