//! What every profile format needs, and no format's own rules.
//!
//! - Values: [`Guid`], names stored once ([`names`]), counts that saturate ([`count`]).
//! - Reading: a [`Cursor`] for binary input, [`text`] and [`digits`] for text, errors that know
//!   their place ([`Located`]), and what a file is ([`FileKind`]).
//! - Streaming on all cores: [`stream`] reads any number of [`Inputs`] of any size in fixed
//!   memory, and [`write_in_order`] formats output in parallel.
//!
//! Parallel work runs on the current rayon pool.
//!
//! ```
//! use profile_core::count::Adder;
//! use profile_core::{Located, digits, text};
//!
//! let (mut adder, mut total) = (Adder::<100>::default(), 0);
//! for (number, line) in text::lines(b"60\r\n\r\n70") {
//!     let (count, _) = digits::decimal(line).ok_or(Located::<&str>::at_line(number, "no count"))?;
//!     adder.add(&mut total, count);
//! }
//! assert_eq!((total, adder.saturated()), (100, true));
//! # Ok::<(), Located<&str>>(())
//! ```

pub mod count;
mod cursor;
pub mod digits;
mod guid;
mod huge_pages;
mod inputs;
mod kind;
pub mod names;
mod ordered;
mod position;
mod prefetch;
pub mod stream;
pub mod text;

pub use cursor::{Cursor, CursorError};
pub use guid::Guid;
pub use huge_pages::{HUGE_PAGE, large_vec, wish_for_huge_pages};
pub use inputs::{InputId, Inputs, ReadWhole};
pub use kind::{Compression, FileKind};
pub use ordered::{batches, write_in_order};
pub use position::{InputError, Located, Position};
pub use prefetch::{prefetch, prefetch_one};
