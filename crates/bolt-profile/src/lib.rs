//! BOLT's profile formats.
//!
//! - [`fdata`] is a record a line, keyed by symbol and offset. A compiler's is about 100 MB.
//! - [`yaml`] is keyed by function and block, survives a rebuild, and carries pseudo probes.
//!
//! The readers work on chunks, so that [`profile_core::stream`] can run them on all cores.

pub mod fdata;
pub mod yaml;
