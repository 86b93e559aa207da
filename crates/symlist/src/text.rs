//! The text form: a name, or a GUID as `0x` and 16 hex digits, on each line.
//!
//! As in LLVM's `--prof-sym-list`, white space around a name, blank lines and lines that start
//! with `#` mean nothing. Names are escaped as [`profile_core::text::push_escaped`] says.

use std::borrow::Cow;
use std::io::{self, Write};

use profile_core::stream::MAX_LINE_LEN;
use profile_core::text::{excerpt, push_escaped, strip_bom, unescape};
use profile_core::{Guid, Located, digits, prefetch, write_in_order};
use wide::i8x16;

use crate::{Batch, Error, SymbolList};

/// One function of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol<'a> {
    /// A linkage name.
    Name(Cow<'a, [u8]>),
    /// A function whose name is not known.
    Guid(Guid),
}

impl<'a> Symbol<'a> {
    /// Reads one line of a list. `None` if it is blank or a comment.
    pub fn from_line(line: &'a [u8]) -> Result<Option<Self>, Error> {
        Symbol::parse(line, plain_len(line) == line.len())
    }

    #[inline]
    fn parse(line: &'a [u8], is_plain: bool) -> Result<Option<Self>, Error> {
        // Files that were joined have a byte order mark on any line.
        let line = if is_plain { line } else { strip_bom(line).trim_ascii() };
        match line {
            _ if line.len() > MAX_LINE_LEN => Err(Error::LongName),
            _ if !is_plain && line.contains(&b'\r') => Err(Error::CarriageReturn),
            [] | [b'#', ..] => Ok(None),
            _ if !is_plain && line.contains(&b'\t') => Err(Error::Columns),
            [b'0', b'x' | b'X', number @ ..] => match digits::hex(number) {
                Some((guid, [])) if number.len() <= 16 => Ok(Some(Symbol::Guid(Guid(guid)))),
                _ => Err(Error::BadGuid(excerpt(line))),
            },
            _ if is_plain => Ok(Some(Symbol::Name(Cow::Borrowed(line)))),
            _ => match unescape(line) {
                name if name.contains(&0) => Err(Error::NulInName),
                name => Ok(Some(Symbol::Name(name))),
            },
        }
    }
}

/// What parsing some lines found, beside their functions.
#[derive(Default)]
pub(crate) struct Lines {
    /// Up to and including a bad one.
    count: u64,
    error: Option<Error>,
    pub(crate) may_need_escaping: bool,
}

impl Lines {
    /// Hands `take` the functions of `text`, up to its first bad line.
    #[inline]
    pub(crate) fn parse<'a>(mut text: &'a [u8], mut take: impl FnMut(Symbol<'a>)) -> Lines {
        let mut lines = Lines::default();
        while !text.is_empty() && lines.error.is_none() {
            // By itself the processor does not read ahead into another page.
            prefetch(text.get(2048..2048 + 128).unwrap_or_default());
            let plain_len = plain_len(text);
            let len = match &text[plain_len..] {
                [b'\n', ..] => plain_len,
                rest => plain_len + memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            };
            let line = text[..len].trim_ascii_end();
            let is_plain = line.len() == plain_len;
            lines.count += 1;
            lines.may_need_escaping |= !is_plain;
            match Symbol::parse(line, is_plain) {
                Ok(symbol) => symbol.into_iter().for_each(&mut take),
                Err(error) => lines.error = Some(error),
            }
            text = text.get(len + 1..).unwrap_or_default();
        }
        lines
    }

    /// The number of the last line, if it is good and so many lines came `before` these.
    pub(crate) fn check(&self, before: u64) -> Result<u64, Located<Error>> {
        let last = before + self.count;
        self.error.clone().map_or(Ok(last), |error| Err(Located::at_line(last, error)))
    }
}

/// How many bytes at the start of `text` call for no closer look, now or when they are written.
#[inline]
fn plain_len(text: &[u8]) -> usize {
    let special = |block: &[u8; 16]| {
        let block = i8x16::from_array(block.map(u8::cast_signed));
        let is = |byte: u8| block.simd_eq(i8x16::splat(byte.cast_signed()));
        // Bytes above ASCII are negative.
        let is_low = block.simd_lt(i8x16::splat(b'!'.cast_signed()));
        u64::from((is_low | is(0x7f) | is(b'\\')).to_bitmask())
    };
    let (steps, rest) = text.as_chunks::<64>();
    for (nth, step) in steps.iter().enumerate() {
        let blocks = step.as_chunks().0.iter().rev();
        if let found @ 1.. = blocks.fold(0, |found, block| found << 16 | special(block)) {
            return 64 * nth + found.trailing_zeros() as usize;
        }
    }
    let is_plain = |&&byte: &&u8| byte.is_ascii_graphic() && byte != b'\\';
    64 * steps.len() + rest.iter().take_while(is_plain).count()
}

impl<'data> SymbolList<'data> {
    /// Reads a list from text, in any order.
    pub fn from_text(text: &'data [u8]) -> Result<Self, Located<Error>> {
        let mut batch = Batch::default();
        batch.add_text(text)?;
        Ok(batch.finish())
    }

    /// Writes the list as text whose lines are in bytewise order.
    pub fn write_text(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        let escaped;
        let lines = if self.names.need_escaping() {
            // Escapes change the order.
            escaped = SymbolList::from_names(self.names().map(|name| {
                let mut line = Vec::new();
                push_escaped(&mut line, name);
                line
            }));
            &escaped
        } else {
            self
        };
        let (Ok(before_guids) | Err(before_guids)) = lines.names.search(b"0x");
        lines.write_names(out, 0..before_guids, b'\n')?;
        write_in_order(out, self.guids.chunks(1 << 14), |guids, buffer| {
            for guid in guids {
                guid.push_text(buffer);
                buffer.push(b'\n');
            }
        })?;
        lines.write_names(out, before_guids..lines.names.len(), b'\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_judged_alike_in_any_place() {
        for byte in 0..=u8::MAX {
            for place in [0, 17, 63, 64, 130] {
                let mut text = [b'a'; 140];
                text[place] = byte;
                let is_plain = byte.is_ascii_graphic() && byte != b'\\';
                assert_eq!(plain_len(&text), if is_plain { text.len() } else { place });
            }
        }
    }
}
