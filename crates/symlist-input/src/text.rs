//! A LIST that is text.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail};
use profile_core::stream::MAX_LINE_LEN;
use profile_core::{Located, Position, text};
use symlist::{SymbolList, Union};
use tool_cli::{Contents, Source};

/// A stream is held whole up to this size, which saves copying its names.
const PIECE_LEN: u64 = 256 << 20;

pub(crate) enum Text {
    Whole(Contents),
    /// The functions of a long stream, such as thousands of lists through `cat`.
    Gathered(SymbolList<'static>),
}

impl Text {
    pub(crate) fn open(source: Source, name: &str) -> Result<Text> {
        if let Some(what) =
            text::lines(source.head()).take(100).find_map(|(_, line)| not_a_name(line))
        {
            bail!("{name}: this is {what}, not one name a line; give the ELF file itself");
        }
        if source.is_stream() {
            return Text::of_stream(source, PIECE_LEN, name);
        }
        Ok(Text::Whole(source.into_contents().with_context(|| name.to_owned())?))
    }

    fn of_stream(stream: impl Read, piece_len: u64, name: &str) -> Result<Text> {
        let (mut stream, mut piece) = (BufReader::new(stream), Vec::new());
        let (mut union, mut lines_before) = (Union::default(), 0);
        loop {
            let is_last =
                read_piece(&mut stream, piece_len, &mut piece).with_context(|| name.to_owned())?;
            if is_last && lines_before == 0 {
                return Ok(Text::Whole(piece.into()));
            }
            union.add(&SymbolList::from_text(&piece).map_err(|Located { position, error }| {
                let (Position::Line(line) | Position::Offset(line)) = position;
                Located::<symlist::Error>::at_line(lines_before + line, error)
                    .in_input::<symlist::Error>(name)
            })?);
            if is_last {
                return Ok(Text::Gathered(union.finish()));
            }
            lines_before += memchr::memchr_iter(b'\n', &piece).count() as u64;
        }
    }
}

/// Reads `len` bytes and the rest of their last line, and says whether the stream has ended.
fn read_piece(stream: &mut impl BufRead, len: u64, piece: &mut Vec<u8>) -> std::io::Result<bool> {
    piece.clear();
    if (stream.take(len).read_to_end(piece)? as u64) < len {
        return Ok(true);
    }
    // A line that is cut here is refused for its length.
    stream.take(MAX_LINE_LEN as u64 + 1).read_until(b'\n', piece)?;
    Ok(stream.fill_buf()?.is_empty())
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
    fn a_stream_gives_the_same_list_in_pieces_of_any_size() {
        let text = b"main\n\nb\r\n0xdb956436e78dd5fa\n0x1\nb\n# c\nlast";
        for piece_len in 1..=text.len() as u64 + 1 {
            let list = match Text::of_stream(&text[..], piece_len, "pipe").unwrap() {
                Text::Gathered(list) => list,
                Text::Whole(whole) => {
                    assert!(piece_len > 30);
                    SymbolList::from_text(&whole).unwrap().into_owned()
                }
            };
            assert_eq!(list.borrowed(), SymbolList::from_text(text).unwrap());
        }
    }

    #[test]
    fn an_error_in_a_later_piece_has_its_line() {
        let error = Text::of_stream(&b"a\n\nb\nc\n0xg\nd\n"[..], 3, "pipe").err().unwrap();
        assert!(format!("{error:#}").starts_with("pipe:5: '0xg'"), "{error:#}");
    }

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
