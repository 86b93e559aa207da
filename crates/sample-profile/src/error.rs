//! What can be wrong with an input.

use std::io;

use profile_core::stream::ChunkError;
use profile_core::{CursorError, InputError, Located, Position};

use crate::Location;

/// The deepest inlining and the longest context that are read. Text grows with the square of it.
pub const MAX_DEPTH: usize = 10_000;

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Stream(#[from] ChunkError),
    #[error(transparent)]
    Bytes(#[from] CursorError),
    #[error(transparent)]
    SymbolList(#[from] symlist::Error),

    #[error("expected {expected}, found '{found}'")]
    Syntax { expected: &'static str, found: String },
    #[error("a NUL byte in a text profile; the file is damaged, or is no sample profile")]
    NulInText,
    #[error("an indented line comes before any function")]
    NoFunction,
    #[error("a record with a context and one without (line {0}) cannot be in one profile")]
    MixedKeys(u64),
    #[error("there are only comments, and no function")]
    OnlyComments,
    #[error("line offset {0} is above the limit of {max}", max = Location::MAX_LINE)]
    LineTooLarge(u32),
    #[error("{0} is above the limit of 2^64-1")]
    NumberTooLarge(String),
    #[error("inlining or a context is deeper than the limit of {MAX_DEPTH}")]
    TooDeep,

    #[error(
        "this is compact binary, which LLVM dropped; convert it with llvm-profdata 16 or older"
    )]
    CompactBinary,
    #[error("binary format {0} is unknown")]
    UnknownFormat(u8),
    #[error("version {0} is unknown; 103 to 105 can be read")]
    UnknownVersion(u64),
    #[error("gcov version {0:#x} is unknown; 1, 2, 3 and *704 can be read")]
    UnknownGcovVersion(u32),
    #[error(
        "a section of {size} bytes at offset {offset} ends outside the file, which may be cut short"
    )]
    SectionOutside { offset: u64, size: u64 },
    #[error(
        "a second profile starts here; binary profiles cannot be joined with cat, so name each"
    )]
    SecondProfile,
    #[error("there is a second {0}")]
    RepeatedSection(&'static str),
    #[error("{0} bytes are left over at the end of a section or block")]
    LeftOver(usize),
    #[error("a section unpacks to {0} bytes, which is above the limit of 4 GiB")]
    UnpacksTooLarge(u64),
    #[error("a compressed section is damaged")]
    DamagedCompression,
    #[error("{what} {index} is not in its table, which has {len}")]
    NoSuchEntry { what: &'static str, index: u64, len: usize },
    #[error("the summary counts {expected} functions and {found} are there; the file is cut short")]
    FunctionsMissing { expected: u64, found: u64 },
    #[error("{0}")]
    Malformed(&'static str),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Stream(error.into())
    }
}

/// An [`Error`] and perhaps its place, in one word, so that the results of hot loops stay small.
#[derive(Debug)]
pub(crate) struct Fault(Box<(Option<Position>, Error)>);

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub(crate) fn new(position: Option<Position>, error: impl Into<Error>) -> Fault {
        Fault(Box::new((position, error.into())))
    }

    #[cold]
    pub(crate) fn at(offset: u64, error: impl Into<Error>) -> Fault {
        Fault::new(Some(Position::Offset(offset)), error)
    }

    pub(crate) fn moved_to(self, offset: u64) -> Fault {
        Fault::at(offset, self.0.1)
    }

    pub(crate) fn in_input(self, input: String) -> InputError<Error> {
        let (position, error) = *self.0;
        InputError { input, position, error }
    }
}

impl<E: Into<Error>> From<Located<E>> for Fault {
    #[cold]
    fn from(located: Located<E>) -> Fault {
        Fault::new(Some(located.position), located.error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::new(None, error)
    }
}

/// For what is in memory and binary, where only a fault of the whole has no place.
impl From<Fault> for Located<Error> {
    fn from(fault: Fault) -> Located<Error> {
        let (position, error) = *fault.0;
        Located { position: position.unwrap_or(Position::Offset(0)), error }
    }
}
