/// What is wrong with an ELF file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The section headers, which come last, lie past the end.
    #[error("the file is cut short: it ends at offset {len}, and its section headers at {needed}")]
    Cut {
        /// The length of the file.
        len: u64,
        /// The length that its header promises.
        needed: u64,
    },
    /// A header or table is not valid.
    #[error("damaged ELF file: {0}")]
    Malformed(object::read::Error),
    /// A section lies past the end of the file.
    #[error("section {name} at offset {offset} runs past the end of the file")]
    SectionCut {
        /// The section.
        name: String,
        /// Where it starts in the file.
        offset: u64,
    },
    /// A compressed section cannot be unpacked.
    #[error("cannot unpack section {name} at offset {offset}: {cause}")]
    Unpack {
        /// The section.
        name: String,
        /// Where it starts in the file.
        offset: u64,
        /// Why not.
        cause: String,
    },
    /// A symbol's name lies outside the string table.
    #[error("damaged ELF file: the name of symbol {0} lies outside its string table")]
    SymbolName(usize),
}

impl From<object::read::Error> for Error {
    fn from(error: object::read::Error) -> Error {
        Error::Malformed(error)
    }
}
