//! What profile tools need of an ELF file, 32- or 64-bit and of either byte order.
//!
//! - [`Image::parse`] reads the headers only: [`Section`]s, [`Segment`]s and the [`BuildId`].
//!   [`Image::with_debug_file`] puts back what was moved to a separate debug file.
//! - [`Image::symbols`] gives the [`Symbols`] in address order, grouped into [`Function`]s, and
//!   [`BoltNames`] finds them by BOLT's spelling.
//! - With the feature `code`, `code::InstructionSet` decodes instruction boundaries and branch
//!   kinds, a function at a time.
//!
//! Everything borrows from the file's bytes, and nothing is touched before it is asked for: a
//! binary may have gigabytes of DWARF and millions of symbols.
//!
//! ```
//! let file = std::fs::read("../../tests/fixtures/probes/app")?;
//! let image = elf_image::Image::parse(&file)?;
//! let symbols = image.symbols()?;
//! let alias = elf_image::BoltNames::new(&symbols).find(b"leaf_alias").ok_or("no symbol")?;
//! let function = symbols.function_at(alias.address).ok_or("no function")?;
//! assert_eq!(symbols.aliases(function)[0].name, b"leaf");
//! assert!(image.bytes_at(symbols.function(function).addresses()).is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bolt_names;
#[cfg(feature = "code")]
pub mod code;
mod error;
mod image;
mod pages;
mod relocation;
mod section;
mod symbols;

pub use bolt_names::{BoltNames, symbol_name};
pub use error::Error;
pub use image::{BuildId, DebugLink, FileType, Image, Machine, Segment};
pub use pages::Pages;
pub use relocation::Relocation;
pub use section::{Section, SectionId};
pub use symbols::{Function, FunctionId, Symbol, SymbolKind, Symbols};
