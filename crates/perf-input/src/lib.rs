//! Branch samples from `perf.data` and `perf script`, as addresses of one binary.
//!
//! A [`Recording`] is a sequence of samples, with events between them that say which process maps
//! which file where. [`read_samples`] follows the events and hands each sample that touches the
//! [`Target`] to a [`Sink`], on all cores and in memory that does not grow with the samples.
//! [`dump`] prints a recording instead. [`unsymbolized`] is the text that llvm-profgen reduces
//! samples to.
//!
//! This crate knows a binary only by its name, build id and segments.
//!
//! ```
//! let script = &b"app 7 [001] 5.25: 4010 0x4008/0x4010/P/-/-/3\n"[..];
//! let mut text = Vec::new();
//! perf_input::dump(perf_input::Recording::script(script), None, &mut text)?;
//! assert_eq!(text, b"      7              4010 0x4008/0x4010/-/-/-/0 \n");
//! # Ok::<(), perf_input::DumpError>(())
//! ```

mod data;
mod dump;
mod event;
mod read;
mod recording;
mod script;
mod spaces;
mod target;
pub mod unsymbolized;

pub use crate::dump::{DumpError, Dumped, dump};
pub use crate::event::{Branch, BuildId, Pid};
pub use crate::read::{ReadError, Report, Sample, Sink, read_samples};
pub use crate::recording::Recording;
pub use crate::script::Malformed;
pub use crate::target::{Matches, Placement, Segment, Target};

/// Stands for every address that is not the target's. The value is llvm-profgen's, which shows in
/// unsymbolized text.
pub const EXTERNAL: u64 = 1;
