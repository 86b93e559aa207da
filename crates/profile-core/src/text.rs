//! Text as people save it, and names as they are shown to people.

mod escape;

use std::fmt::{self, Write};

use bstr::ByteSlice;

pub use self::escape::{needs_escaping, push_escaped, unescape};

/// Appends `count` spaces.
#[inline]
pub fn push_spaces(out: &mut Vec<u8>, count: usize) {
    // Copying a known length needs no call.
    const SPACES: [u8; 64] = [b' '; 64];
    let end = out.len() + count;
    out.extend_from_slice(&SPACES);
    out.resize(end, b' ');
}

/// `text` without a leading UTF-8 byte order mark.
pub fn strip_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// The lines of a whole text that are not blank, each with its number and without trailing white
/// space. A byte order mark, CRLF and a missing last newline change nothing.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (1..)
        .zip(strip_bom(text).lines().map(<[u8]>::trim_ascii_end))
        .filter(|(_, line)| !line.is_empty())
}

/// Shows bytes in a message. Control characters and bytes that are not UTF-8 appear as `\xNN`, so
/// a name can neither break the line nor drive a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a [u8]);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn escape(bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
            bytes.iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))
        }
        for chunk in <[u8]>::utf8_chunks(self.0) {
            for character in chunk.valid().chars() {
                if character.is_control() {
                    escape(character.encode_utf8(&mut [0; 4]).as_bytes(), f)?;
                } else {
                    f.write_char(character)?;
                }
            }
            escape(chunk.invalid(), f)?;
        }
        Ok(())
    }
}

/// The start of a piece of bad input, short and printable enough to quote in a message.
pub fn excerpt(text: &[u8]) -> String {
    const LEN: usize = 32;
    match text.split_at_checked(LEN) {
        Some((start, [_, ..])) => format!("{}...", Printable(start)),
        _ => Printable(text).to_string(),
    }
}

/// Names the first few of `items` and counts the rest, for a warning that is shown once.
pub fn first_few<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const NAMED: usize = 5;
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `1 line` or `2 lines`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers() {
        let found: Vec<_> = lines(b"\xef\xbb\xbfa \r\n\r\n b").collect();
        assert_eq!(found, [(1, &b"a"[..]), (3, b" b")]);
    }

    #[test]
    fn printable_text_cannot_drive_a_terminal() {
        let name = b"gr\xc3\xb6\n\x1b[2J\xc2\x9b\xff";
        assert_eq!(Printable(name).to_string(), r"grö\x0a\x1b[2J\xc2\x9b\xff");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(first_few(1..=2), "1, 2");
        assert_eq!(first_few(1..=8), "1, 2, 3, 4, 5 and 3 more");
    }
}
