//! The branch records of a line, which are nine tenths of a script.
//!
//! Addresses are long and differ in length, so a loop over their digits would mispredict its end.
//! Each field is looked at as one block of 16 bytes instead.

use wide::u8x16;

use crate::event::Branch;

/// Appends the records `0xFROM/0xTO[/FLAGS]` of `text`, or fails with the text from the first bad one.
pub(super) fn parse_branches<'a>(
    mut text: &'a [u8],
    branches: &mut Vec<Branch>,
) -> Result<(), &'a [u8]> {
    while !text.is_empty() {
        let (branch, rest) = parse_branch(text).ok_or(text)?;
        branches.push(branch);
        text = rest.trim_ascii_start();
    }
    Ok(())
}

#[inline]
fn parse_branch(text: &[u8]) -> Option<(Branch, &[u8])> {
    let (from, rest) = address(text.strip_prefix(b"0x")?)?;
    let (to, mut rest) = address(rest.strip_prefix(b"/0x")?)?;
    if rest.first().is_some_and(|&next| next != b'/' && next > b' ') {
        return None;
    }
    loop {
        let flags_len = leading(within(block(rest), b'!', u8::MAX));
        rest = &rest[flags_len..];
        if flags_len < 16 {
            return Some((Branch { from, to }, rest));
        }
    }
}

/// The up to 16 hex digits at the start of `text`, and what follows them.
#[inline]
fn address(text: &[u8]) -> Option<(u64, &[u8])> {
    let bytes = block(text);
    let is_letter = within(bytes | u8x16::splat(0x20), b'a', b'f');
    let len = leading(within(bytes, b'0', b'9') | is_letter);
    let nibbles = (bytes + (is_letter & u8x16::splat(9))) & u8x16::splat(0xf);
    let nibbles = u128::from_be_bytes(nibbles.to_array());
    let all = pack((nibbles >> 64) as u64) << 32 | pack(nibbles as u64);
    Some((all.checked_shr(64 - 4 * len as u32)?, &text[len..]))
}

/// The number whose hex digits are the bytes of `nibbles`.
#[inline]
fn pack(nibbles: u64) -> u64 {
    let bytes = (nibbles | nibbles >> 4) & 0x00ff_00ff_00ff_00ff;
    let halves = (bytes | bytes >> 8) & 0x0000_ffff_0000_ffff;
    (halves | halves >> 16) & 0xffff_ffff
}

/// The start of `text`, filled up with zeros.
#[inline]
fn block(text: &[u8]) -> u8x16 {
    #[cold]
    fn padded(text: &[u8]) -> u8x16 {
        let mut bytes = [0; 16];
        bytes[..text.len()].copy_from_slice(text);
        u8x16::from_array(bytes)
    }
    text.first_chunk().map_or_else(|| padded(text), |&bytes| u8x16::from_array(bytes))
}

/// All ones in each byte that lies from `low` to `high`.
#[inline]
fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let above = bytes - u8x16::splat(low);
    above.min(u8x16::splat(high - low)).simd_eq(above)
}

/// How many bytes at the start are all ones.
#[inline]
fn leading(mask: u8x16) -> usize {
    mask.to_bitmask().trailing_ones() as usize
}

#[cfg(test)]
mod tests {
    use profile_core::digits;

    use super::*;

    #[test]
    fn addresses_of_every_length_end_at_any_other_byte() {
        for len in 0..16 {
            for next in 0..=u8::MAX {
                for tail in [&b""[..], b"/0x0123456789abcdef"] {
                    let text = [&b"F9a0Af1e2D3c4b58"[..len], &[next], tail].concat();
                    assert_eq!(address(&text), digits::hex(&text), "{}", text.escape_ascii());
                }
            }
        }
    }

    #[test]
    fn flags_may_be_long_but_addresses_may_not() {
        let mut found = Vec::new();
        let text = b"0xa/0xb/P/-/-/12/COND/NON_SPEC_CORRECT_PATH 0xc/0xd\t0x1/0x12345678901234567";
        assert_eq!(parse_branches(text, &mut found), Err(&b"0x1/0x12345678901234567"[..]));
        assert_eq!(found, [Branch { from: 10, to: 11 }, Branch { from: 12, to: 13 }]);
    }
}
