//! Bounds and overflow checks for binary input, so that parsers read like their formats.

use crate::Located;

/// Reads binary input from front to back. A read that fails names its offset and consumes nothing.
#[derive(Clone, Debug)]
pub struct Cursor<'data> {
    rest: &'data [u8],
    end_offset: u64,
}

/// Why a [`Cursor`] could not read a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CursorError {
    /// The value runs past the end.
    #[error("the data ends too early")]
    UnexpectedEnd,
    /// A variable-length number does not fit its field.
    #[error("a number is too large for its field")]
    NumberTooLarge,
}

type Result<T> = std::result::Result<T, Located<CursorError>>;

impl<'data> Cursor<'data> {
    /// A cursor over a whole input.
    pub fn new(data: &'data [u8]) -> Self {
        Cursor::at(data, 0)
    }

    /// A cursor over the part of an input that starts at `offset`.
    pub fn at(data: &'data [u8], offset: u64) -> Self {
        Cursor { rest: data, end_offset: offset + data.len() as u64 }
    }

    /// The offset of the next byte.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.end_offset - self.rest.len() as u64
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'data [u8] {
        self.rest
    }

    /// Whether all bytes were read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// An error at the next byte.
    // Not a call: that would need the cursor's address, and keep it out of registers.
    #[inline(always)]
    pub fn error<E>(&self, error: E) -> Located<E> {
        #[cold]
        fn at<E>(offset: u64, error: E) -> Located<E> {
            Located::at_offset(offset, error)
        }
        at(self.offset(), error)
    }

    /// The next `len` bytes.
    #[inline]
    pub fn bytes(&mut self, len: u64) -> Result<&'data [u8]> {
        let split = usize::try_from(len).ok().and_then(|len| self.rest.split_at_checked(len));
        let (bytes, rest) = split.ok_or_else(|| self.error(CursorError::UnexpectedEnd))?;
        self.rest = rest;
        Ok(bytes)
    }

    /// The next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let split = self.rest.split_first_chunk();
        let (bytes, rest) = split.ok_or_else(|| self.error(CursorError::UnexpectedEnd))?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// One byte.
    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    /// A little-endian `u32`.
    #[inline]
    pub fn u32_le(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A little-endian `u64`.
    #[inline]
    pub fn u64_le(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// An unsigned LEB128 number.
    #[inline]
    pub fn uleb128(&mut self) -> Result<u64> {
        let mut value = 0;
        for (index, &byte) in self.rest.iter().enumerate() {
            // The tenth byte holds only bit 63.
            if index == 9 && byte > 1 {
                return Err(self.error(CursorError::NumberTooLarge));
            }
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.rest = &self.rest[index + 1..];
                return Ok(value);
            }
        }
        Err(self.error(CursorError::UnexpectedEnd))
    }

    /// An unsigned LEB128 number that must fit 32 bits.
    #[inline(always)]
    pub fn uleb128_u32(&mut self) -> Result<u32> {
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u32::from(*byte));
        }
        self.out_of_line(Cursor::long_uleb128_u32)
    }

    /// A signed LEB128 number.
    #[inline(always)]
    pub fn sleb128(&mut self) -> Result<i64> {
        // One byte or two is a coin toss in real data, so this takes both without a branch.
        if let &[first, second, ..] = self.rest
            && first & second < 0x80
        {
            let extra = first >> 7;
            self.rest = &self.rest[1 + usize::from(extra)..];
            let unused = 57 - 7 * extra;
            return Ok((i64::from(first & 0x7f) | i64::from(second) << 7) << unused >> unused);
        }
        self.out_of_line(Cursor::long_sleb128)
    }

    /// Has `read` work on a copy, so that a hot loop can keep its cursor in registers.
    #[inline(always)]
    fn out_of_line<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut ahead = self.clone();
        let value = read(&mut ahead)?;
        self.rest = ahead.rest;
        Ok(value)
    }

    #[cold]
    fn long_uleb128_u32(&mut self) -> Result<u32> {
        let start = self.offset();
        let value = u32::try_from(self.uleb128()?);
        value.map_err(|_| Located::at_offset(start, CursorError::NumberTooLarge))
    }

    #[cold]
    fn long_sleb128(&mut self) -> Result<i64> {
        let mut value = 0;
        for (index, &byte) in self.rest.iter().enumerate() {
            // The tenth byte holds only the sign.
            if index == 9 && byte != 0 && byte != 0x7f {
                return Err(self.error(CursorError::NumberTooLarge));
            }
            value |= i64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.rest = &self.rest[index + 1..];
                let unused = 57_usize.saturating_sub(7 * index);
                return Ok(value << unused >> unused);
            }
        }
        Err(self.error(CursorError::UnexpectedEnd))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uleb128_covers_u64_and_no_more() {
        assert_eq!(Cursor::new(&[0xe8, 0x07]).uleb128(), Ok(1000));
        let mut largest = [0xff; 10];
        largest[9] = 1;
        assert_eq!(Cursor::new(&largest).uleb128(), Ok(u64::MAX));
        largest[9] = 2;
        let too_large = Located::at_offset(0, CursorError::NumberTooLarge);
        assert_eq!(Cursor::new(&largest).uleb128(), Err(too_large));
    }

    #[test]
    fn sleb128_covers_i64_and_no_more() {
        let read = |first: &[u8], last| Cursor::new(&[first, &[last]].concat()).sleb128().ok();
        assert_eq!([read(&[], 0x3f), read(&[], 0x5f)], [Some(63), Some(-33)]);
        assert_eq!([read(&[0xc0], 0), read(&[0x80], 0x7f)], [Some(64), Some(-128)]);
        assert_eq!([read(&[0xff; 9], 0), read(&[0x80; 9], 0x7f)], [Some(i64::MAX), Some(i64::MIN)]);
        assert_eq!(read(&[0x80; 9], 1), None);
    }

    #[test]
    fn a_failed_read_names_its_offset_and_consumes_nothing() {
        let mut cursor = Cursor::at(&[7, 0x80, 0x80], 100);
        assert_eq!(cursor.u8(), Ok(7));
        let cut = Located::at_offset(101, CursorError::UnexpectedEnd);
        assert_eq!(cursor.uleb128().unwrap_err(), cut);
        assert_eq!(cursor.u32_le().unwrap_err(), cut);
        assert_eq!(cursor.bytes(u64::MAX).unwrap_err(), cut);
        assert_eq!(cursor.bytes(2), Ok(&[0x80, 0x80][..]));
    }
}
