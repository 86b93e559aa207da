//! Symbol lists: sets of functions, each known by its name or only by its GUID.
//!
//! A profile's symbol list tells the compiler which functions the profiled binary had, so that one
//! without samples counts as cold and a new one does not.
//!
//! - [`SymbolList`] is the set. It reads and writes text and the payload of a profile's section,
//!   in either [`Form`].
//! - [`Union`] adds up any number of lists in the memory of the result, and [`Batch`] a few
//!   texts without a copy.
//! - [`Md5Table`] searches an MD5 section in place, and [`eytzinger`] is its order.
//!
//! Lists reach ten million names and 800 MB, and most arrive sorted. So a section's names stay in
//! its bytes, and names are sorted only if need be and get a GUID only where they meet one.
//! All work runs on the current rayon pool: hold no lock that another task of it may want.
//!
//! ```
//! use symlist::SymbolList;
//!
//! let mut cold = SymbolList::from_names([&b"main"[..], b"usage"]);
//! cold.subtract(&SymbolList::from_text(b"0xdb956436e78dd5fa\n")?);
//! assert!(cold.names().eq([b"usage"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod chunk;
mod distinct;
pub mod eytzinger;
mod guids;
mod list;
mod lookalike;
mod names;
mod pile;
mod section;
mod sort;
mod stream;
mod text;
mod union;

use std::io;

use profile_core::stream::MAX_LINE_LEN;
use profile_core::{InputError, Located};

pub use batch::Batch;
pub use list::SymbolList;
pub use lookalike::{Lookalike, check_text};
pub use section::{Form, Md5Table, Section};
pub use text::Symbol;
pub use union::Union;

/// What is wrong with a symbol list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A section of strings ends inside a name.
    #[error("the last name of the symbol list has no end")]
    UnterminatedName,
    /// An MD5 section ends inside a GUID.
    #[error("the MD5 symbol list has {0} bytes, which is not a multiple of 8")]
    PartialGuid(usize),
    /// A line starts with `0x` and is no GUID.
    #[error("'{0}' is not a GUID, which is 0x and up to 16 hex digits")]
    BadGuid(String),
    /// A line holds a byte that no name in a section can.
    #[error("a name holds a NUL byte; a symbol list is text with one name a line")]
    NulInName,
    /// A name is past [`MAX_LINE_LEN`].
    #[error("a name is longer than {} MiB", MAX_LINE_LEN >> 20)]
    LongName,
    /// A line holds a carriage return before its end.
    #[error("a carriage return inside a line; end lines with LF or CRLF")]
    CarriageReturn,
    /// A line holds a tab between two words, as the rows of a table do.
    #[error(
        "a tab inside a line; take the column of names with cut, or write a name's tab as \\x09"
    )]
    Columns,
}

/// Why a stream of text gave no list.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The stream failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line is bad.
    #[error(transparent)]
    Line(#[from] Located<Error>),
}

impl ReadError {
    /// Adds the name of the stream.
    pub fn in_input(self, input: String) -> InputError<io::Error> {
        match self {
            ReadError::Io(error) => InputError::new(input, error),
            ReadError::Line(Located { position, error }) => {
                InputError { input, position: Some(position), error: io::Error::other(error) }
            }
        }
    }
}
