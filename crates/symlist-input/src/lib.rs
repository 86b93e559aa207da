//! The sets of functions that tools take on their command lines.
//!
//! - A LIST is text, a sample profile's symbol list, or the functions of an ELF file. [`ListFile`]
//!   opens one.
//! - [`profiled`] gives the functions that ran according to a sample, fdata or YAML profile.
//!
//! Unlike the format crates, this one opens paths, and its errors name them.
//!
//! ```
//! use symlist_input::{BinaryArgs, ListFile, profiled};
//!
//! # std::env::set_current_dir("../../tests/fixtures/probes")?;
//! let app = ListFile::open("app".as_ref(), &BinaryArgs::default())?;
//! let mut cold = app.list()?;
//! cold.subtract(&profiled("app.fdata".as_ref())?);
//! assert!(cold.names().eq([b"_Z8count_upRii"]));
//! # anyhow::Ok(())
//! ```

mod binary;
mod list_file;
mod profiled;
mod text;

pub use binary::BinaryArgs;
pub use list_file::{ListFile, stored_list};
pub use profiled::{profiled, profiled_in_all};
