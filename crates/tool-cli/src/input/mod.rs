//! Where bytes come from.

#[cfg(feature = "elf")]
mod binary;
mod compression;
#[cfg(feature = "dwarf")]
mod debug_files;
mod list;
mod progress;
mod source;

use std::io;

use profile_core::FileKind;

#[cfg(feature = "elf")]
pub use self::binary::{Binary, BinaryArgs};
#[cfg(feature = "dwarf")]
pub use self::debug_files::{DebugFiles, DwarfArgs};
pub use self::list::{InputArgs, InputList};
pub use self::source::{Contents, Source};

/// The error for an input that is of kind `found` and not `expected`, such as "a BOLT profile".
/// It says which tool takes the file.
pub fn wrong_kind(found: FileKind, expected: &str) -> io::Error {
    let advice = match found {
        FileKind::Fdata => "; merge-fdata and profgen --fdata take it",
        FileKind::BoltYaml => "; merge-fdata takes it",
        FileKind::PreAggregated => "; perf2bolt --pa takes it",
        FileKind::TextSampleProfile | FileKind::BinarySampleProfile => "; sampleprof takes it",
        FileKind::InstrumentationProfile => "; llvm-profdata takes it",
        FileKind::GccCounters => "; gcov-tool takes it",
        FileKind::PerfData => "; perf2bolt and profgen --perfdata take it",
        FileKind::PerfScript => "; profgen --perfscript takes it",
        FileKind::Elf => "; probe-dump takes it, and profsym as a LIST",
        FileKind::Bitcode => "; it has no machine code until it is linked",
        FileKind::Archive => "; unpack it first",
        FileKind::Utf16Text => "; save it as UTF-8",
        FileKind::Unknown => "",
    };
    io::Error::new(io::ErrorKind::InvalidData, format!("this is {found}, not {expected}{advice}"))
}
