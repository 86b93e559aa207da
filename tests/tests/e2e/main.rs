//! End-to-end and property tests, as one program with a module for each tool.

// Test helpers fail on the spot, like the tests that call them.
#![allow(clippy::unwrap_used)]

mod conventions;
mod manual;
mod merge_fdata;
mod probe_annotate;
mod probe_dump;
mod profgen;
mod profsym;
mod sampleprof;
mod symbolize;
