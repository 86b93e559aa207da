//! Reading one input, whatever its format.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Deref, Range};

use profile_core::{Cursor, FileKind, Located, ReadWhole};
use symlist::{Form, SymbolList};

use crate::builder::Sink;
use crate::error::{Fault, Result};
use crate::{Builder, Error, Kind, Profile, binary, gcov, text};

/// How inputs are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether the formats that cannot say so have flow-sensitive discriminators.
    pub flow_sensitive: bool,
    /// The bits that are kept of flow-sensitive discriminators.
    pub discriminator_mask: u32,
    /// How many entries of a symbol list are read.
    pub symbol_limit: usize,
    /// Keep the source files and timestamps of gcov version 3. Functions of one name then stay
    /// apart if their files differ, which no other format can hold.
    pub gcov_origins: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        ReadOptions {
            flow_sensitive: false,
            discriminator_mask: u32::MAX,
            symbol_limit: usize::MAX,
            gcov_origins: false,
        }
    }
}

/// A part of an input that the model has no place for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// A section of this unknown type.
    Section(u64),
    /// Composite blocks of this unknown type.
    Block(u64),
    /// The source files and timestamps of gcov version 3.
    GcovOrigins,
    /// Bytes after the end of a binary profile.
    Trailer,
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unread::Section(number) => write!(f, "a section of unknown type {number}"),
            Unread::Block(number) => write!(f, "composite blocks of unknown type {number}"),
            Unread::GcovOrigins => f.write_str("the source files and timestamps of functions"),
            Unread::Trailer => f.write_str("the bytes after the end of the profile"),
        }
    }
}

/// Reads a profile in any format, on all cores, and says what it passed over.
pub fn read(
    input: impl ReadWhole,
    options: &ReadOptions,
) -> std::result::Result<(Profile, BTreeSet<Unread>), Located<Error>> {
    let builder = Builder::default();
    let (found, list) = read_into(input, builder.sink(), options)?;
    let mut profile = builder.finish(found.kind);
    if let Some(list) = list {
        profile.symbols =
            SymbolList::from_section(&list, list.form).map_err(Fault::from)?.into_owned();
    }
    Ok((profile, found.unread))
}

/// What a reader learns of an input, besides its records.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub(crate) kind: Kind,
    pub(crate) has_records: bool,
    pub(crate) unread: BTreeSet<Unread>,
}

/// Accounts for what is left of a binary file after the end of its profile.
pub(crate) fn trailer(cursor: &Cursor<'_>) -> Result<Option<Unread>> {
    let rest = cursor.rest();
    if let FileKind::BinarySampleProfile | FileKind::TextSampleProfile = FileKind::of(rest) {
        return Err(cursor.error(Error::SecondProfile).into());
    }
    let is_padding = rest.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace());
    Ok((!is_padding).then_some(Unread::Trailer))
}

/// Whether `data` is a profile in GCC's format.
pub fn is_gcov(data: &[u8]) -> bool {
    data.starts_with(gcov::MAGIC) && FileKind::of(data) == FileKind::BinarySampleProfile
}

/// Gives the records of `input` to `sink`. If that fails, some may have been given.
pub(crate) fn read_into<R: ReadWhole>(
    input: R,
    sink: Sink<'_>,
    options: &ReadOptions,
) -> Result<(Found, Option<SymbolPayload<R::Whole>>)> {
    let flagless = sink.masked(options, options.flow_sensitive);
    let mut found = if FileKind::of(input.head()) == FileKind::BinarySampleProfile {
        let data = input.into_whole()?;
        if binary::is_extensible(&data) {
            let container = binary::Container::open(&data)?;
            let found = container.read_records(sink, options)?;
            let place = container.symbol_place(options.symbol_limit)?;
            return Ok((found, place.map(|(place, form)| SymbolPayload::new(data, place, form))));
        }
        if is_gcov(&data) {
            gcov::read(&data, flagless, options.gcov_origins)?
        } else {
            binary::read_raw(&data, flagless)?
        }
    } else {
        text::read(input, flagless)?
    };
    found.kind.flow_sensitive = options.flow_sensitive;
    Ok((found, None))
}

/// The payload of an input's symbol list, which was found to be sound.
pub(crate) struct SymbolPayload<W> {
    bytes: SymbolBytes<W>,
    pub(crate) form: Form,
}

enum SymbolBytes<W> {
    InFile(W, Range<usize>),
    Own(Vec<u8>),
}

pub(crate) enum SymbolPlace {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

impl<W: Deref<Target = [u8]>> SymbolPayload<W> {
    /// The file is kept only if it is mostly the list.
    fn new(file: W, place: SymbolPlace, form: Form) -> Self {
        let bytes = match place {
            SymbolPlace::InFile(range) if range.len() > file.len() / 2 => {
                SymbolBytes::InFile(file, range)
            }
            SymbolPlace::InFile(range) => SymbolBytes::Own(file[range].to_vec()),
            SymbolPlace::Unpacked(bytes) => SymbolBytes::Own(bytes),
        };
        SymbolPayload { bytes, form }
    }
}

impl<W: Deref<Target = [u8]>> Deref for SymbolPayload<W> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.bytes {
            SymbolBytes::InFile(file, range) => &file[range.clone()],
            SymbolBytes::Own(bytes) => bytes,
        }
    }
}
