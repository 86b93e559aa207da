//! The sets of functions that tools take on their command lines.
//!
//! - A LIST is text, a sample profile's symbol list, or the functions of an ELF file. [`ListFile`]
//!   opens one.
//! - [`profiled`] gives the functions that ran according to a sample, fdata or YAML profile.
//!
//! Unlike the format crates, this one opens paths, and its errors name them.

mod binary;
mod list_file;
mod profiled;

pub use binary::{BinaryArgs, NameSource};
pub use list_file::{ListFile, stored_list};
pub use profiled::profiled;
