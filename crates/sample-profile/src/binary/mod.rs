//! LLVM's binary formats. Raw binary is a summary, a name table and records, back to back.
//! Extensible binary has the same things, and more, in sections.
//!
//! Numbers are unsigned LEB128 unless a width is given, and nothing is aligned.

mod container;
mod decode;
mod encode;
mod image;
mod lookup;
mod names;
mod read;
mod section;
mod tables;
mod write;
mod zlib;

use profile_core::Cursor;

pub use self::container::Container;
pub use self::decode::Block;
pub(crate) use self::encode::encode_all;
pub(crate) use self::image::Image;
pub(crate) use self::read::read_raw;
pub use self::read::stored_summary;
pub use self::section::{Section, SectionType};
pub(crate) use self::write::{encode, encode_raw};
use crate::Error;
use crate::error::{Fault, Result};

/// `SPROF42`, to be followed by the format's byte.
const MAGIC: u64 = u64::from_be_bytes(*b"SPROF42\0");
const RAW: u8 = 0xff;
const COMPACT: u8 = 2;
const EXTENSIBLE: u8 = 4;

const FIRST_VERSION: u64 = 103;
/// The first version with composite sections, and the last that is known.
const COMPOSITE_VERSION: u64 = 105;

/// The composite block that holds a node's total and lines.
const COUNTS_BLOCK: u64 = 0;

pub(crate) fn is_extensible(data: &[u8]) -> bool {
    Cursor::new(data).uleb128() == Ok(MAGIC | u64::from(EXTENSIBLE))
}

/// Reads the magic of `format`, and returns the version.
fn read_start(cursor: &mut Cursor<'_>, format: u8) -> Result<u64> {
    match cursor.uleb128()? ^ MAGIC {
        found if found == u64::from(format) => {}
        found if found == u64::from(COMPACT) => return Err(Fault::new(None, Error::CompactBinary)),
        found => return Err(Fault::new(None, Error::UnknownFormat(found as u8))),
    }
    let offset = cursor.offset();
    match cursor.uleb128()? {
        version @ FIRST_VERSION..=COMPOSITE_VERSION => Ok(version),
        version => Err(Fault::at(offset, Error::UnknownVersion(version))),
    }
}

fn push_start(out: &mut Vec<u8>, format: u8, version: u64) {
    push_number(out, MAGIC | u64::from(format));
    push_number(out, version);
}

#[inline]
fn push_number(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Fails unless all was read.
fn expect_end(cursor: &Cursor<'_>) -> Result<()> {
    match cursor.rest().len() {
        0 => Ok(()),
        left => Err(cursor.error(Error::LeftOver(left)).into()),
    }
}

/// The entry of `table` that an index, read at `offset`, refers to.
#[inline]
pub(crate) fn entry<T: Copy>(
    table: &[T],
    what: &'static str,
    index: u64,
    offset: u64,
) -> Result<T> {
    match usize::try_from(index).ok().and_then(|index| table.get(index)) {
        Some(&entry) => Ok(entry),
        None => Err(Fault::at(offset, Error::NoSuchEntry { what, index, len: table.len() })),
    }
}
