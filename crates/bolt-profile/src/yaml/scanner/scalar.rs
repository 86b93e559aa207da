//! Keys, and plain, single-quoted and double-quoted scalars.

use std::borrow::Cow;

use profile_core::digits;

use super::{Parent, Result, Scanner};

/// Whether `byte` ends a number or may end a plain scalar.
#[inline(always)]
pub(super) fn ends_word(byte: u8) -> bool {
    const ENDS_WORD: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = matches!(byte as u8, 0..=b' ' | b':' | b',' | b'[' | b']' | b'{' | b'}');
            byte += 1;
        }
        table
    };
    ENDS_WORD[usize::from(byte)]
}

impl<'a> Scanner<'a> {
    /// A key and its colon. Escapes in a quoted key are left as they are; no known key has any.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<&'a [u8]> {
        let start = self.position;
        let key =
            if self.peek().is_ascii_alphabetic() { self.plain_line() } else { self.unusual_key()? };
        if self.peek() != b':' {
            self.position += super::space::leading_spaces(self.rest());
            if self.peek() != b':' {
                if !self.is_at_end_of_file() {
                    self.position = start;
                }
                return Err(self.unexpected("a key and ':'"));
            }
        }
        self.position += 1;
        Ok(key)
    }

    /// Whether a key and its colon come next.
    #[cold]
    pub(super) fn is_at_key(&mut self) -> bool {
        let before = (self.position, self.line, self.line_start);
        let is_key = self.key().is_ok();
        (self.position, self.line, self.line_start) = before;
        is_key
    }

    /// A library that is told to quote everything marks what is not a string, as in `!!int "5"`.
    /// The schema already says so. Passes such a tag, and says whether there was one.
    pub(super) fn skip_scalar_tag(&mut self) -> bool {
        let tags = [&b"! "[..], b"!!int ", b"!!bool "];
        let is_here =
            |tag: &&[u8]| matches!(self.rest().strip_prefix(*tag), Some([b'"' | b'\'', ..]));
        tags.into_iter().find(is_here).inspect(|tag| self.position += tag.len()).is_some()
    }

    #[cold]
    fn unusual_key(&mut self) -> Result<&'a [u8]> {
        self.skip_scalar_tag();
        let (start, line) = (self.position, self.line);
        if !matches!(self.peek(), b'"' | b'\'') {
            return if self.is_at_plain() {
                Ok(self.plain_line())
            } else {
                Err(self.unexpected("a key"))
            };
        }
        self.quoted()?;
        if self.line != line {
            return Err(self.unexpected("a key on one line"));
        }
        Ok(&self.text[start + 1..self.position - 1])
    }

    pub(super) fn scalar(&mut self) -> Result<Cow<'a, [u8]>> {
        self.skip_scalar_tag();
        if matches!(self.peek(), b'"' | b'\'') {
            return self.quoted().map(Cow::Owned);
        }
        if !self.is_at_plain() {
            return Err(self.unexpected("a string"));
        }
        let mut value = Cow::Borrowed(self.plain_line());
        // YAML libraries fold a long plain scalar onto further lines.
        loop {
            let before = (self.position, self.line, self.line_start);
            let breaks = self.pass_line_breaks();
            let goes_on = breaks > 0 && self.peek() != b'#' && self.is_at_value();
            let more = if goes_on { self.plain_line() } else { &[] };
            // A key there is a mistake in indentation, which the map will report.
            if more.is_empty() || self.peek() == b':' {
                (self.position, self.line, self.line_start) = before;
                return Ok(value);
            }
            fold(breaks, value.to_mut());
            value.to_mut().extend_from_slice(more);
        }
    }

    /// Whether a plain scalar may start here.
    fn is_at_plain(&self) -> bool {
        match self.rest() {
            [b'-' | b'?' | b':', next, ..] => *next > b' ',
            [first, ..] => !ends_word(*first) && !b"-?#&*!|>%@`".contains(first),
            [] => false,
        }
    }

    /// The part of a plain scalar that is on this line, without trailing spaces.
    #[inline(always)]
    fn plain_line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let mut len = 0;
        loop {
            len += rest[len..].iter().position(|&byte| ends_word(byte)).unwrap_or(rest.len() - len);
            if rest[len..].starts_with(b": ") {
                break;
            }
            match self.inner_punctuation(&rest[len..]) {
                0 => break,
                more => len += more,
            }
        }
        self.position += len;
        &rest[..len]
    }

    /// How many bytes of `text`, which starts where a word ends, still belong to a plain scalar.
    #[inline(never)]
    fn inner_punctuation(&self, text: &[u8]) -> usize {
        let blanks = text.iter().take_while(|byte| b" \t".contains(byte)).count();
        let ends_scalar =
            |byte: u8| byte <= b' ' || (self.parent == Parent::Flow && b",[]{}".contains(&byte));
        match text[blanks..] {
            [] | [b':'] | [b'#', ..] => 0,
            [b':', next, ..] if ends_scalar(next) => 0,
            [next, ..] if ends_scalar(next) => 0,
            _ => blanks + 1,
        }
    }

    fn quoted(&mut self) -> Result<Vec<u8>> {
        let quote = self.peek();
        let (opening, line) = (self.position, self.line);
        self.position += 1;
        let mut value = Vec::new();
        loop {
            let rest = self.rest();
            let len = rest
                .iter()
                .position(|&byte| matches!(byte, b'\'' | b'"' | b'\\' | b'\r' | b'\n' | 0));
            let (text, rest) = rest.split_at(len.unwrap_or(rest.len()));
            self.position += text.len();
            value.extend_from_slice(if matches!(rest, [b'\r' | b'\n', ..]) {
                text.trim_ascii_end()
            } else {
                text
            });
            match (quote, rest) {
                (_, [] | [0, ..]) => break,
                (_, [b'\r' | b'\n', ..]) => {
                    fold(self.pass_line_breaks(), &mut value);
                    if self.is_at_end_of_document() {
                        break;
                    }
                }
                (b'\'', [b'\'', b'\'', ..]) => {
                    value.push(quote);
                    self.position += 2;
                }
                (b'"', [b'\\', ..]) => self.escape(&mut value)?,
                (_, [byte, ..]) => {
                    self.position += 1;
                    if *byte == quote {
                        return Ok(value);
                    }
                    value.push(*byte);
                }
            }
        }
        if !self.is_at_end_of_file() {
            (self.position, self.line) = (opening, line);
        }
        Err(self.unexpected("a closing quote"))
    }

    fn escape(&mut self, value: &mut Vec<u8>) -> Result<()> {
        if let [b'\\', b'\r' | b'\n', ..] = self.rest() {
            self.position += 1;
            let empty_lines = self.pass_line_breaks().saturating_sub(1);
            value.resize(value.len() + empty_lines, b'\n');
            return Ok(());
        }
        let (character, len) =
            escaped(self.rest()).ok_or_else(|| self.unexpected("an escape sequence"))?;
        value.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        self.position += len;
        Ok(())
    }

    /// Passes white space, but not comments, and counts the line breaks in it.
    fn pass_line_breaks(&mut self) -> usize {
        let line = self.line;
        loop {
            match self.peek() {
                b'\n' => self.pass_newline(),
                b' ' | b'\t' | b'\r' => self.position += 1,
                _ => return (self.line - line) as usize,
            }
        }
    }
}

/// One line break inside a scalar is a space; each further one is a newline.
fn fold(breaks: usize, value: &mut Vec<u8>) {
    match breaks {
        0 | 1 => value.push(b' '),
        _ => value.resize(value.len() + breaks - 1, b'\n'),
    }
}

/// The character and length of the escape sequence that starts `text`.
fn escaped(text: &[u8]) -> Option<(char, usize)> {
    let code = |at: usize, len: usize| match digits::hex(text.get(at..at + len)?)? {
        (code, []) => Some(code as u32),
        _ => None,
    };
    let character = match *text.get(1)? {
        b'x' => return Some((char::from_u32(code(2, 2)?)?, 4)),
        b'U' => return Some((char::from_u32(code(2, 8)?)?, 10)),
        b'u' => {
            // JSON writes a character above U+FFFF as two escapes.
            let second = text.get(6..8).filter(|next| next == b"\\u").and_then(|_| code(8, 4));
            let units = [code(2, 4)?].into_iter().chain(second).map(|unit| unit as u16);
            let character = char::decode_utf16(units).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        b'0' => '\0',
        b'a' => '\x07',
        b'b' => '\x08',
        b't' => '\t',
        b'n' => '\n',
        b'v' => '\x0b',
        b'f' => '\x0c',
        b'r' => '\r',
        b'e' => '\x1b',
        b'N' => '\u{85}',
        b'_' => '\u{a0}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        same @ (b' ' | b'\t' | b'"' | b'/' | b'\\') => char::from(same),
        _ => return None,
    };
    Some((character, 2))
}
