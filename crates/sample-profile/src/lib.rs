//! Sample profiles, as LLVM and GCC use them: one model, every format, and what is done to them.
//!
//! - A [`Profile`] is sorted [`Function`]s and their [`Names`]. It comes from [`read`], from
//!   [`merge`], or from counts through a [`Builder`].
//! - Its methods summarize and change it, and [`overlap`] compares two.
//! - [`encode`] writes it in any [`Format`].
//! - [`Container`] reaches into an extensible binary file without decoding all of it.
//!
//! People merge thousands of profiles with millions of inlined calls each. So names are 32-bit ids,
//! a function is three flat sorted arrays, inputs are added record by record to one running total,
//! and nothing recurses on the input's depth. Parallel work runs on the current rayon pool.
//!
//! ```
//! use sample_profile::{Format, MergeOptions, WriteOptions};
//!
//! let inputs: [&[u8]; 2] = [b"main:5:1\n 1: 5\n", b"main:2:1\n 2: 2\n"];
//! let merged = sample_profile::merge(&inputs[..], &MergeOptions::default())?;
//! let options = WriteOptions { format: Format::Text, ..WriteOptions::default() };
//! let mut text = Vec::new();
//! sample_profile::encode(&merged.profile, &options)?.write(&mut text)?;
//! assert_eq!(text, b"main:7:2\n 1: 5\n 2: 2\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod builder;
mod error;
mod fit;
mod function;
mod gcov;
mod merge;
mod name;
pub mod overlap;
mod profile;
mod read;
mod records;
mod summary;
mod text;
mod transform;
mod write;

pub use profile_core::names::NameId;

pub use crate::binary::{Block, Container, Section, SectionType, stored_summary};
pub use crate::builder::{Builder, Worker};
pub use crate::error::{Error, MAX_DEPTH};
pub use crate::fit::Dropped;
pub use crate::function::{
    Attributes, Draft, Excerpt, Frame, Function, Instance, Item, Line, Location, Node, NodeId,
    Target, by_frequency, write_each,
};
pub use crate::gcov::GcovVersion;
pub use crate::merge::{MergeError, MergeOptions, Merged, Note, merge};
pub use crate::name::{Name, Names};
pub use crate::profile::{Kind, Losses, Profile};
pub use crate::read::{ReadOptions, Unread, is_gcov, read};
pub use crate::summary::{Summary, SummaryEntry};
pub use crate::transform::ColdContexts;
pub use crate::write::{Encoded, Format, WriteError, WriteOptions, encode};
