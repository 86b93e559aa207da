//! What every profile format needs, and no format's own rules.
//!
//! - Values: [`Guid`], names stored once ([`names`]), counts that saturate ([`count`]).
//! - Reading: a [`Cursor`] for binary input, [`text`] and [`digits`] for text, errors that know
//!   their place ([`Located`]), and what a file is ([`FileKind`]).
//! - Streaming on all cores: [`stream`] reads any number of [`Inputs`] of any size in fixed
//!   memory, and [`write_in_order`] formats output in parallel.
//!
//! Parallel work runs on the current rayon pool.

pub mod count;
mod cursor;
pub mod digits;
mod guid;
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
pub use inputs::{InputId, Inputs, ReadWhole};
pub use kind::{Compression, FileKind};
pub use ordered::{batches, write_in_order};
pub use position::{InputError, Located, Position};
pub use prefetch::prefetch;
