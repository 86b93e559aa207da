//! The functions of a binary, and the source position of their code, from DWARF 2 to 5.
//!
//! A [`Symbolizer`] answers for many addresses at once. It reads only the units that hold them, on
//! all cores, and keeps nothing of a unit but the answer, since a binary may have gigabytes of
//! DWARF and tens of thousands of units.
//!
//! - A [`Function`] is a name and the ranges of its code.
//! - Its [`Source`] gives the inline stack, with lines and discriminators, of each of its
//!   addresses, as llvm-symbolizer would.
//! - Split DWARF and the files that `dwz` makes come from the caller, through [`Files`].
//!
//! ```
//! struct OneFile;
//! impl symbolize::Files for OneFile {}
//!
//! # let path = "../../tests/fixtures/probes/app";
//! let file = std::fs::read(path)?;
//! let image = elf_image::Image::parse(&file)?;
//! let symbolizer = symbolize::Symbolizer::new(&image, &OneFile)?.ok_or("no DWARF")?;
//! let (function, source) = &symbolizer.sources_at(&[0x201670])?[0];
//! assert_eq!(symbolizer.name(function.name), b"main");
//! assert_eq!(source.spans[0].location.line, 44);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod entries;
mod error;
mod files;
mod intervals;
mod lines;
mod model;
mod origin;
mod program;
mod sections;
mod source;
mod symbolizer;
mod symtab;
mod units;

pub use error::Error;
pub use files::{File, Files};
pub use model::{Function, Location, Scope, ScopeId, Source, Span};
pub use symbolizer::Symbolizer;
pub use symtab::{source_name, symbols_outside};

type Reader<'data> = gimli::EndianSlice<'data, gimli::RunTimeEndian>;
