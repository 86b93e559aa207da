//! The sets of functions that tools take on their command lines.
//!
//! - A LIST is text, a sample profile's symbol list, or the functions of an ELF file. [`Lists`]
//!   reads any number of them.
//! - [`profiled`] gives the functions that ran according to a sample, fdata or YAML profile.
//!
//! Unlike the format crates, this one opens paths, and its errors name them.
//!
//! ```
//! use symlist_input::{ElfArgs, Lists, profiled};
//! use tool_cli::Output;
//!
//! # std::env::set_current_dir("../../tests/fixtures/probes")?;
//! let output = Output::stdout();
//! let mut app = Lists::read(&["app".into()], &ElfArgs::default(), &output)?;
//! let mut cold = app.take()?;
//! cold.subtract(&profiled(&["app.fdata".into()], &output)?);
//! assert!(cold.names().eq([b"_Z8count_upRii"]));
//! # anyhow::Ok(())
//! ```

mod binary;
mod lists;
mod profiled;
mod stored;

pub use binary::ElfArgs;
pub use lists::Lists;
pub use profiled::profiled;
pub use stored::stored_list;
