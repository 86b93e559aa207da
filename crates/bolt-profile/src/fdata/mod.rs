//! The fdata format: up to two header lines, then a record a line.
//!
//! ```text
//! boltedcollection
//! 1 main 4e 1 parse 0 2 50        a branch: from, to, mispredicts, count
//! 4 parse 8 4 table 20 7          a memory access: instruction, data, count
//! ```
//!
//! Under a `no_lbr` header, samples (`1 main 4e 50`) take the place of branches.
//! Read the [`Header`] first, then give any run of whole lines to [`Records`].

mod fields;
mod header;
mod read;

use std::borrow::Cow;

use profile_core::digits::{push_decimal, push_hex};

pub use self::header::{Header, Mode};
pub use self::read::{Damage, Records};

/// The largest count that llvm-bolt reads.
pub const MAX_COUNT: u64 = i64::MAX as u64;

/// One line of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// A jump, call, return or fall-through.
    Branch {
        /// The branch instruction.
        from: Location<'a>,
        /// Its target.
        to: Location<'a>,
        /// How often it was mispredicted.
        mispredicts: u64,
        /// How often it was taken.
        count: u64,
    },
    /// Samples of the instruction pointer, in a `no_lbr` profile.
    Sample {
        /// The instruction.
        at: Location<'a>,
        /// How often it was seen.
        count: u64,
    },
    /// A load or a store. llvm-bolt reads these only after all other records.
    Memory {
        /// The instruction.
        at: Location<'a>,
        /// The data that it touched.
        data: Location<'a>,
        /// How often.
        count: u64,
    },
}

/// An address, as a name and an offset from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// What the name is.
    pub kind: NameKind,
    /// The name as it is written, with a backslash before each space and backslash; see [`unescape`].
    pub name: &'a [u8],
    /// The distance from the name's start.
    pub offset: u64,
}

/// What a location's name is. It is written as the digit 0 to 2, or 3 to 5 in a memory record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NameKind {
    /// A shared object, or `[unknown]`.
    NotSymbol = 0,
    /// A symbol.
    Symbol = 1,
    /// A local symbol, in old profiles. llvm-bolt treats it as any other symbol.
    LocalSymbol = 2,
}

const FIRST_CODE_DIGIT: u8 = b'0';
const FIRST_MEMORY_DIGIT: u8 = b'3';

impl Record<'_> {
    /// Appends the record's line.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        let count = match *self {
            Record::Branch { from, to, mispredicts, count } => {
                from.write(FIRST_CODE_DIGIT, out);
                to.write(FIRST_CODE_DIGIT, out);
                push_decimal(out, mispredicts);
                out.push(b' ');
                count
            }
            Record::Sample { at, count } => {
                at.write(FIRST_CODE_DIGIT, out);
                count
            }
            Record::Memory { at, data, count } => {
                at.write(FIRST_MEMORY_DIGIT, out);
                data.write(FIRST_MEMORY_DIGIT, out);
                count
            }
        };
        push_decimal(out, count);
        out.push(b'\n');
    }
}

impl Location<'_> {
    /// Whether the name is a symbol of the profiled binary.
    pub fn is_symbol(&self) -> bool {
        self.kind != NameKind::NotSymbol
    }

    #[inline]
    fn write(&self, first_digit: u8, out: &mut Vec<u8>) {
        out.extend_from_slice(&[first_digit + self.kind as u8, b' ']);
        out.extend_from_slice(self.name);
        out.push(b' ');
        push_hex(out, self.offset);
        out.push(b' ');
    }
}

/// The symbol that a written name stands for.
pub fn unescape(name: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', name).is_none() {
        return name.into();
    }
    let mut bytes = name.iter().copied();
    std::iter::from_fn(|| {
        bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) })
    })
    .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_backslash_protects_the_next_byte() {
        assert_eq!(*super::unescape(br"a\ b\\c"), *br"a b\c");
    }
}
