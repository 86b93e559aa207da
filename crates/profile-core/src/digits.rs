//! Numbers in text, read and written without `str` or `fmt`.

/// The decimal number at the start of `text`, and what follows it.
/// `None` if there is no digit, or if the number does not fit.
#[inline(always)]
pub fn decimal(text: &[u8]) -> Option<(u64, &[u8])> {
    number::<10>(text)
}

/// Like [`decimal`], for hex digits of either case, without `0x`.
#[inline(always)]
pub fn hex(text: &[u8]) -> Option<(u64, &[u8])> {
    number::<16>(text)
}

/// The value of each byte as a digit; 16 or more if it is none.
const DIGIT_VALUES: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

#[inline(always)]
fn number<const RADIX: u64>(text: &[u8]) -> Option<(u64, &[u8])> {
    let (&first, mut rest) = text.split_first()?;
    let mut value = digit::<RADIX>(first)?;
    while let [byte, after @ ..] = rest
        && let Some(digit) = digit::<RADIX>(*byte)
    {
        // One comparison is cheaper than checking the product and the sum.
        value = if value < u64::MAX / RADIX {
            value * RADIX + digit
        } else {
            last_step(value, RADIX, digit)?
        };
        rest = after;
    }
    Some((value, rest))
}

#[inline(always)]
fn digit<const RADIX: u64>(byte: u8) -> Option<u64> {
    let value = if RADIX == 10 { byte.wrapping_sub(b'0') } else { DIGIT_VALUES[usize::from(byte)] };
    Some(u64::from(value)).filter(|&value| value < RADIX)
}

#[cold]
fn last_step(value: u64, radix: u64, digit: u64) -> Option<u64> {
    value.checked_mul(radix)?.checked_add(digit)
}

/// Appends `value` in decimal.
#[inline(always)]
pub fn push_decimal(out: &mut Vec<u8>, value: u64) {
    // Most numbers in a profile have one digit, and copying a known length needs no call.
    match value {
        ..10 => out.push(b'0' + value as u8),
        10..EIGHT_DIGITS => push_short_decimal(out, value),
        _ => push_long_decimal(out, value),
    }
}

const EIGHT_DIGITS: u64 = 100_000_000;
const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

#[inline]
fn push_short_decimal(out: &mut Vec<u8>, value: u64) {
    let digits = eight_digits(value);
    let zeros = digits.trailing_zeros() / 8;
    out.extend_from_slice(&((digits | ASCII_ZEROS) >> (8 * zeros)).to_le_bytes());
    out.truncate(out.len() - zeros as usize);
}

#[inline(never)]
fn push_long_decimal(out: &mut Vec<u8>, value: u64) {
    push_decimal(out, value / EIGHT_DIGITS);
    out.extend_from_slice(&(eight_digits(value % EIGHT_DIGITS) | ASCII_ZEROS).to_le_bytes());
}

/// The digits of `value`, one in each byte and the first in the lowest. Each step halves every lane
/// at once; the products divide by 100 and by 10.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

/// Appends `value` in lower-case hex, without padding or `0x`.
#[inline]
pub fn push_hex(out: &mut Vec<u8>, value: u64) {
    push_hex_with(out, value, b"0123456789abcdef");
}

/// Appends `value` in upper-case hex, without padding or `0x`.
#[inline]
pub fn push_upper_hex(out: &mut Vec<u8>, value: u64) {
    push_hex_with(out, value, b"0123456789ABCDEF");
}

#[inline]
fn push_hex_with(out: &mut Vec<u8>, value: u64, digits: &[u8; 16]) {
    let len = (value | 1).ilog2() / 4 + 1;
    out.extend((0..len).rev().map(|place| digits[(value >> (4 * place)) as usize & 15]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_round_trip() {
        let powers = (0..64).map(|bit| 1 << bit).chain((0..20).map(|power| 10u64.pow(power)));
        for value in powers.flat_map(|power| [power - 1, power]).chain([u64::MAX]) {
            let mut text = Vec::new();
            push_decimal(&mut text, value);
            text.push(b' ');
            push_hex(&mut text, value);
            text.push(b' ');
            push_upper_hex(&mut text, value);
            assert_eq!(text, format!("{value} {value:x} {value:X}").as_bytes());
            let (first, rest) = decimal(&text).unwrap();
            let (second, rest) = hex(&rest[1..]).unwrap();
            assert_eq!((first, second, hex(&rest[1..])), (value, value, Some((value, &b""[..]))));
        }
    }

    #[test]
    fn every_four_digits_are_right_in_both_lanes() {
        for value in (0..10_000).map(|four| four * 10_001) {
            let mut text = Vec::new();
            push_decimal(&mut text, value);
            assert_eq!(text, value.to_string().as_bytes());
        }
    }

    #[test]
    fn leading_zeros_do_not_overflow() {
        assert_eq!(decimal(b"0000000000000000000000007a"), Some((7, &b"a"[..])));
        assert_eq!(hex(b"000000000000000000000000Ag"), Some((10, &b"g"[..])));
    }

    #[test]
    fn no_digit_or_too_many_is_no_number() {
        for text in ["", "-1", " 1", "a", "18446744073709551616"] {
            assert_eq!(decimal(text.as_bytes()), None, "{text}");
        }
        assert_eq!(hex(b"10000000000000000"), None);
    }
}
