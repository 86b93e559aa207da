//! BOLT's YAML profiles, as LLVM 16 to 22 write them and as editors and scripts rewrite them.
//!
//! [`read`] gives a [`Profile`], and [`Profile::write`] writes it in llvm-bolt's layout. Both use
//! all cores. General YAML parsers are ten times too slow for this, so the crate has its own
//! scanner for the part of YAML that such files use; it refuses the rest.

mod cut;
mod error;
mod model;
mod parse;
mod read;
mod remarks;
mod scanner;
mod write;

pub use self::error::Error;
pub use self::model::*;
pub use self::read::{Document, read, read_each};
pub use self::remarks::{Remarks, Warning};
