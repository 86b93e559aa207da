//! Names in the texts that the tools exchange. Any byte that a reader or a terminal could take for
//! something else is written `\xNN`, so every name comes back as it was.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::strip_bom;
use crate::digits;

/// Whether [`push_escaped`] would change `name`.
#[inline]
pub fn needs_escaping(name: &[u8]) -> bool {
    // Without an early exit this loop is vectorized, and nearly every name is cleared by it.
    let has_suspect = name
        .iter()
        .fold(false, |found, &byte| found | !(b'!'..=b'~').contains(&byte) | (byte == b'\\'));
    starts_like_no_name(name) || has_suspect && (0..name.len()).any(|at| is_escaped(name, at))
}

/// Appends `name`, with `\xNN` for control characters, for a backslash that would start such an
/// escape, for a space at either end, and for a first byte that would start a GUID or a comment.
#[inline]
pub fn push_escaped(out: &mut Vec<u8>, name: &[u8]) {
    if !needs_escaping(name) {
        return out.extend_from_slice(name);
    }
    for (at, &byte) in name.iter().enumerate() {
        if is_escaped(name, at) {
            out.extend_from_slice(if byte < 16 { br"\x0" } else { br"\x" });
            digits::push_hex(out, byte.into());
        } else {
            out.push(byte);
        }
    }
}

/// Undoes [`push_escaped`]. A backslash that starts no `\xNN` stands for itself.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if text.find_byte(b'\\').is_none() {
        return Cow::Borrowed(text);
    }
    let mut name = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let (byte, len) = escape_at_start(text).map_or((first, 1), |byte| (byte, 4));
        name.push(byte);
        text = &text[len..];
    }
    Cow::Owned(name)
}

fn escape_at_start(text: &[u8]) -> Option<u8> {
    let (byte, rest) = digits::hex(text.strip_prefix(br"\x")?.get(..2)?)?;
    rest.is_empty().then_some(byte as u8)
}

#[inline]
fn starts_like_no_name(name: &[u8]) -> bool {
    matches!(name, [b'#', ..] | [b'0', b'x' | b'X', ..]) || strip_bom(name).len() < name.len()
}

fn is_escaped(name: &[u8], at: usize) -> bool {
    // U+0080 to U+009F, which terminals obey as they do the controls of ASCII.
    let is_c1_control = |start: usize| matches!(name[start..], [0xc2, 0x80..=0x9f, ..]);
    match name[at] {
        ..b' ' | 0x7f => true,
        b' ' => at == 0 || at == name.len() - 1,
        b'\\' => escape_at_start(&name[at..]).is_some(),
        _ if at == 0 => starts_like_no_name(name) || is_c1_control(0),
        _ => is_c1_control(at) || is_c1_control(at - 1),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn escaped(name: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        push_escaped(&mut text, name);
        text
    }

    #[test]
    fn only_what_could_be_misread_is_escaped() {
        let cases: &[(&[u8], &[u8])] = &[
            (b"gr\xc3\xb6 a\\b#0x\xff", b"gr\xc3\xb6 a\\b#0x\xff"),
            (b"a\tb\n\x1b[2J\x7f\xc2\x9b", br"a\x09b\x0a\x1b[2J\x7f\xc2\x9b"),
            (br"\x41\x4", br"\x5cx41\x4"),
            (b" a ", br"\x20a\x20"),
            (b"#f", br"\x23f"),
            (b"0x12", br"\x30x12"),
            (b"\xef\xbb\xbff", b"\\xef\xbb\xbff"),
        ];
        for &(name, text) in cases {
            assert_eq!(escaped(name).as_bstr(), text.as_bstr());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_name_comes_back(
            name in prop::collection::vec(prop::sample::select(&b"\\\\xx0a# \n\xc2\x85"[..]), 0..12),
        ) {
            let text = escaped(&name);
            prop_assert_eq!(needs_escaping(&name), text != name);
            prop_assert_eq!(unescape(text.trim_ascii()), name);
        }
    }
}
