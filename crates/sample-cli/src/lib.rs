//! Sample profiles on the command line, for every tool that reads or writes them: the options that
//! choose a format ([`FormatArgs`]), and reading and writing with their errors and warnings.
//!
//! ```
//! use sample_profile::{Format, ReadOptions, WriteOptions};
//!
//! let source = sample_cli::open("../../docs/examples/run1.prof".as_ref())?;
//! let profile = sample_cli::read(source, "run1.prof", &ReadOptions::default())?;
//! let options = WriteOptions { format: Format::Text, ..WriteOptions::default() };
//! sample_cli::write(&profile, &options, tool_cli::Output::stdout())?;
//! # anyhow::Ok(())
//! ```

mod format;

use std::io;
use std::path::Path;

use anyhow::Context;
use profile_core::text::{counted, first_few};
use profile_core::{FileKind, ReadWhole};
use sample_profile::{Error, Format, Profile, ReadOptions, WriteOptions};
use tool_cli::{Output, Source, warn, wrong_kind};

pub use crate::format::FormatArgs;

/// Fails for an input that is plainly something else. Whether the rest are profiles is left to the
/// reader, which can name the line.
pub fn check_kind(source: Source) -> io::Result<Source> {
    match source.kind() {
        FileKind::TextSampleProfile | FileKind::BinarySampleProfile | FileKind::Unknown => {
            Ok(source)
        }
        other => Err(wrong_kind(other, "a sample profile")),
    }
}

/// Opens the profile at `path`; `-` is standard input.
pub fn open(path: &Path) -> anyhow::Result<Source> {
    let source = Source::open(path).and_then(check_kind).with_context(|| Source::name(path))?;
    anyhow::ensure!(!source.is_blank(), "{}: the file is empty", Source::name(path));
    Ok(source)
}

/// Reads the profile that is called `name`, and warns of what it passes over.
pub fn read(input: impl ReadWhole, name: &str, options: &ReadOptions) -> anyhow::Result<Profile> {
    let read = sample_profile::read(input, options);
    let (profile, unread) = read.map_err(|error| error.in_input::<Error>(name))?;
    unread.iter().for_each(|part| warn(format_args!("{name}: left out {part}")));
    Ok(profile)
}

/// Writes `profile`, and then warns of all that did not reach the output.
pub fn write(profile: &Profile, options: &WriteOptions, output: Output) -> anyhow::Result<()> {
    let encoded = timing::phase("encode", || sample_profile::encode(profile, options))?;
    timing::phase("write", || output.write(|out| encoded.write(out)))?;
    warn_of_losses(profile);
    if !encoded.dropped.is_empty() {
        let dropped: Vec<_> = encoded.dropped.iter().map(ToString::to_string).collect();
        let other =
            if options.format == Format::Extensible { Format::Text } else { Format::Extensible };
        warn(format_args!(
            "{} has no place for {}; {other} has",
            options.format,
            dropped.join(", ")
        ));
    }
    Ok(())
}

/// Warns of the counts that saturated and the versions of functions that were dropped.
pub fn warn_of_losses(profile: &Profile) {
    let losses = profile.losses();
    if losses.saturated {
        warn("counter overflow: some counts are held at 2^64-1");
    }
    if !losses.conflicts.is_empty() {
        warn(format_args!(
            "checksum mismatch in {}; kept the version with more samples of {}",
            counted(losses.conflicts.len() as u64, "function"),
            first_few(losses.conflicts.iter().map(|&name| profile.names().get(name)))
        ));
    }
}
