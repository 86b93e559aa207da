//! Merges BOLT profiles: any number of them, in memory that follows the size of the result.
//!
//! [`fdata::merge`] and [`yaml::merge`] take [`profile_core::Inputs`]. The bytes of a result depend
//! only on what the inputs hold: not on their order or on threads, nor, if their functions agree, on
//! how they were grouped into earlier merges.
//!
//! ```
//! let inputs: [&[u8]; 2] = [b"1 f 4 1 g 0 1 10\n", b"1 f 4 1 g 0 2 5\n"];
//! let merged = fdata_merge::fdata::merge(&inputs[..], Default::default())?;
//! let mut text = Vec::new();
//! merged.write(&mut text)?;
//! assert_eq!(text, b"1 f 4 1 g 0 3 15\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod fdata;
mod ranking;
pub mod yaml;

pub use ranking::{Measure, Ranking};
