//! Texts that people take for a list of names.

use profile_core::text;

/// What a text is instead of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is {0}, not one name a line; profsym takes the ELF file itself")]
pub struct Lookalike(&'static str);

/// Refuses the text that starts with `head` if it is something else than a list.
pub fn check_text(head: &[u8]) -> Result<(), Lookalike> {
    let what = text::lines(head).take(100).find_map(|(_, line)| not_a_name(line));
    what.map(Lookalike).map_or(Ok(()), Err)
}

/// What `line` comes from, if that is a file that people take for a list or for a library.
/// Names may hold spaces, so `0000000000401136 T main` would pass for one.
fn not_a_name(line: &[u8]) -> Option<&'static str> {
    let is_hex = |word: &[u8]| word.iter().all(u8::is_ascii_hexdigit);
    // `nm -A` puts the file's name and a colon before it.
    let is_address = |word: &&[u8]| {
        word.rsplit(|&byte| byte == b':')
            .take(1)
            .any(|end| matches!(end.len(), 8 | 16) && is_hex(end))
    };
    let words: Vec<_> =
        line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let is_row = match words[..] {
        [[b'#', ..], ..] => false,
        [b"/*", b"GNU", b"ld", ..] => return Some("a linker script"),
        [first, ..] if first.starts_with(b"INPUT(") => return Some("a linker script"),
        [b"U", _] => true,
        // `nm -P`
        [_, [kind], value, ..] if kind.is_ascii_alphabetic() && is_hex(value) => true,
        [ref before_name @ .., _] => before_name.iter().any(is_address),
        [] => false,
    };
    is_row.then_some("the output of nm, readelf or objdump")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_of_symbols_are_told_from_names_with_spaces() {
        for line in [
            "0000000000401136 T main",
            "app:00401136 T main",
            "main T 401136 2d",
            "                 U puts",
            "     1: 0000000000401136    45 FUNC    GLOBAL DEFAULT   14 main",
            "/* GNU ld script",
            "INPUT(libc++.so.1 -lc++abi)",
        ] {
            assert!(not_a_name(line.as_bytes()).is_some(), "{line}");
        }
        for line in ["deadbeef", "-[View add:to:]", "f(int, a b)", "# of build 1a2b3c4d today"] {
            assert_eq!(not_a_name(line.as_bytes()), None, "{line}");
        }
    }
}
