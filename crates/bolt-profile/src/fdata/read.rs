//! Parses and validates records.
//!
//! Nine tenths of a profile's bytes are names, and most repeat the name before them. So each name
//! is first compared with the last source name, and is scanned only if it differs.

use std::collections::BTreeSet;

use profile_core::{digits, text};
use wide::u8x16;

use super::{FIRST_CODE_DIGIT, FIRST_MEMORY_DIGIT, Header, Location, Mode, NameKind, Record};

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    /// The line ends before the record does.
    #[error("the record is cut short: {0} is missing")]
    Cut(&'static str),
    /// A field is not what the format has there.
    #[error("expected {expected}, found '{found}'")]
    Unexpected {
        /// What the format has there.
        expected: &'static str,
        /// The start of what the line has.
        found: String,
    },
    /// What a crash leaves where data was not yet on disk.
    #[error("the line holds NUL bytes")]
    Nul,
    /// Profiles of different modes were joined into one file.
    #[error("this header line does not fit the start of the file, which is {0}")]
    MisplacedHeader(Mode),
}

/// The records in a run of whole lines. After a damaged line, it goes on with the next.
///
/// A name that equals the source name of its record, or of the record before, is returned as that
/// very slice, so a caller can tell so by the address and skip its own lookup.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    rest: &'a [u8],
    lines: u64,
    /// Starts as the file's mode, and takes in the header lines that turn up later.
    header: Header,
    last_name: &'a [u8],
}

impl<'a> Records<'a> {
    /// Reads `text`, which is from a profile whose header gave `mode`.
    pub fn new(text: &'a [u8], mode: Mode) -> Self {
        Records {
            rest: text,
            lines: 0,
            header: Header { mode, ..Header::default() },
            last_name: b"[unknown]",
        }
    }

    /// How many lines were read, which is also the number of the last one within the text.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// The events on further `no_lbr` lines, as `cat` of several profiles leaves them.
    pub fn into_events(self) -> BTreeSet<Box<[u8]>> {
        self.header.events
    }

    #[inline(always)]
    fn record(&mut self) -> Result<Record<'a>, Expected<'a>> {
        let mut line = Fields(self.rest);
        let is_memory = matches!(line.0, [FIRST_MEMORY_DIGIT..=b'5', ..]);
        let first_digit = if is_memory { FIRST_MEMORY_DIGIT } else { FIRST_CODE_DIGIT };
        let at = line.location(first_digit, self.last_name)?;
        let record = if is_memory {
            let data = line.spaces("a data address")?.location(first_digit, at.name)?;
            Record::Memory { at, data, count: line.count("a count")? }
        } else if self.header.mode.no_lbr {
            Record::Sample { at, count: line.count("a count")? }
        } else {
            let to = line.spaces("a branch target")?.location(first_digit, at.name)?;
            Record::Branch {
                from: at,
                to,
                mispredicts: line.count("a mispredict count")?,
                count: line.count("a count")?,
            }
        };
        self.rest = line.end()?;
        self.last_name = at.name;
        Ok(record)
    }

    /// Deals with a line that does not start a valid record. Some are harmless.
    #[cold]
    fn other_line(&mut self, Expected { what, at }: Expected<'a>) -> Result<(), Damage> {
        if let [b' ' | b'\t', ..] = self.rest {
            let indent = self.rest.iter().take_while(|byte| b" \t".contains(byte)).count();
            self.rest = &self.rest[indent..];
            self.lines -= 1;
            return Ok(());
        }
        let line = first_line(self.rest);
        self.rest = &self.rest[line.len()..];
        let mode = self.header.mode;
        if line.trim_ascii().is_empty() || self.header.add_line(line) {
            let fits = std::mem::replace(&mut self.header.mode, mode) == mode;
            return if fits { Ok(()) } else { Err(Damage::MisplacedHeader(mode)) };
        }
        Err(match first_line(at).trim_ascii() {
            _ if line.contains(&0) => Damage::Nul,
            [] => Damage::Cut(what),
            found => Damage::Unexpected { expected: what, found: text::excerpt(found) },
        })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Damage>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            self.lines += 1;
            match self.record() {
                Ok(record) => return Some(Ok(record)),
                Err(expected) => {
                    if let Err(damage) = self.other_line(expected) {
                        return Some(Err(damage));
                    }
                }
            }
        }
        None
    }
}

fn first_line(text: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', text).map_or(text, |newline| &text[..=newline])
}

/// Where a record went wrong. It is made into a [`Damage`] off the hot path.
struct Expected<'a> {
    what: &'static str,
    at: &'a [u8],
}

/// The rest of the text, from somewhere inside a record.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    fn location(
        &mut self,
        first_digit: u8,
        likely_name: &'a [u8],
    ) -> Result<Location<'a>, Expected<'a>> {
        let what = if first_digit == FIRST_CODE_DIGIT {
            "a symbol kind (0, 1 or 2)"
        } else {
            "a symbol kind (3, 4 or 5)"
        };
        let kind = match self.0.first().map(|digit| digit.wrapping_sub(first_digit)) {
            Some(0) => NameKind::NotSymbol,
            Some(1) => NameKind::Symbol,
            Some(2) => NameKind::LocalSymbol,
            _ => return Err(self.expected(what)),
        };
        self.0 = &self.0[1..];
        let name = self.spaces("a name")?.name(likely_name)?;
        let offset = digits::hex(self.spaces("a hex offset")?.0);
        Ok(Location { kind, name, offset: self.whole_field("a hex offset", offset)? })
    }

    #[inline(always)]
    fn name(&mut self, likely: &'a [u8]) -> Result<&'a [u8], Expected<'a>> {
        if self.0.get(likely.len()) == Some(&b' ') && self.0.starts_with(likely) {
            self.0 = &self.0[likely.len()..];
            return Ok(likely);
        }
        let (name, rest) = self.0.split_at(name_len(self.0));
        if name.is_empty() {
            return Err(self.expected("a name"));
        }
        self.0 = rest;
        Ok(name)
    }

    #[inline(always)]
    fn count(&mut self, what: &'static str) -> Result<u64, Expected<'a>> {
        let count = digits::decimal(self.spaces(what)?.0);
        self.whole_field(what, count)
    }

    /// Moves past a number, if there is one and it fills its field.
    #[inline(always)]
    fn whole_field(
        &mut self,
        what: &'static str,
        number: Option<(u64, &'a [u8])>,
    ) -> Result<u64, Expected<'a>> {
        match number {
            Some((value, rest)) if rest.first().is_none_or(|&byte| byte <= b' ') => {
                self.0 = rest;
                Ok(value)
            }
            _ => Err(self.expected(what)),
        }
    }

    /// One or more spaces before the field `what`.
    #[inline(always)]
    fn spaces(&mut self, what: &'static str) -> Result<&mut Self, Expected<'a>> {
        self.0 = self.0.strip_prefix(b" ").ok_or_else(|| self.expected(what))?;
        while let [b' ', rest @ ..] = self.0 {
            self.0 = rest;
        }
        Ok(self)
    }

    /// Returns the lines after this one.
    #[inline(always)]
    fn end(mut self) -> Result<&'a [u8], Expected<'a>> {
        while !self.0.is_empty() {
            if let Some(rest) = self.0.strip_prefix(b"\n") {
                return Ok(rest);
            }
            self.0 = skip_blank(self.0).ok_or_else(|| self.expected("the end of the line"))?;
        }
        Ok(self.0)
    }

    #[inline(always)]
    fn expected(&self, what: &'static str) -> Expected<'a> {
        Expected { what, at: self.0 }
    }
}

#[cold]
fn skip_blank(text: &[u8]) -> Option<&[u8]> {
    text.split_first().filter(|(byte, _)| b" \t\r".contains(byte)).map(|(_, rest)| rest)
}

/// The length of the name at the start of `text`: up to an unescaped space, a newline or a NUL.
#[inline]
fn name_len(text: &[u8]) -> usize {
    let mut len = 0;
    loop {
        while let Some(block) = text[len..].first_chunk() {
            let block = u8x16::from_array(*block);
            let special =
                block.min(u8x16::splat(b' ')).simd_eq(block) | block.simd_eq(u8x16::splat(b'\\'));
            if special.any() {
                len += special.to_bitmask().trailing_zeros() as usize;
                break;
            }
            len += 16;
        }
        match text[len..] {
            [] | [b' ' | b'\n' | 0, ..] | [b'\\'] | [b'\\', b'\n' | 0, ..] => return len,
            [b'\\', ..] => len += 2,
            _ => len += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each record written again, or its line number and damage.
    fn reread(text: &str, no_lbr: bool) -> String {
        let mut records = Records::new(text.as_bytes(), Mode { no_lbr, bolted: false });
        let mut out = Vec::new();
        while let Some(record) = records.next() {
            match record {
                Ok(record) => record.write(&mut out),
                Err(damage) => out.extend(format!("{}: {damage}\n", records.lines()).bytes()),
            }
        }
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn clean_records_come_back_unchanged() {
        let branches = "0 [unknown] 0 2 f/a.c/1 ffffffffffffffff 3 4\n1 a\\ b\\\\ 4 1 a\\ b\\\\c 0 0 1\n5 f 8 3 x 20 7\n";
        assert_eq!(reread(branches, false), branches);
        let samples = "1 f 4 9\n1 f\t1 4 9\n4 f 8 4 f 20 7\n";
        assert_eq!(reread(samples, true), samples);
    }

    #[test]
    fn layout_does_not_matter() {
        let text = "\r\n  1  f  0A 1 f 00 00 07 \t\r\n \n1 f a 1 f 0 0 7";
        assert_eq!(reread(text, false), "1 f a 1 f 0 0 7\n".repeat(2));
    }

    #[test]
    fn names_end_right_at_every_length() {
        for len in 0..70 {
            let line = format!("1 {0}\\ {0} 4 9\n", "x".repeat(len));
            assert_eq!(reread(&line, true), line);
        }
    }

    #[test]
    fn damage_is_named_and_spares_the_next_line() {
        for (line, damage) in [
            ("1 f 4 1 g 0 2", "the record is cut short: a count is missing"),
            ("1 f 4 1 g\r", "the record is cut short: a hex offset is missing"),
            ("1 f 4 1 g\\", r"expected a hex offset, found '\'"),
            ("1 f 4 1 g1 h 18 1 h 24 0 9", "expected a hex offset, found 'h 18 1 h 24 0 9'"),
            ("1 f 0x4 1 g 0 0 1", "expected a hex offset, found '0x4 1 g 0 0 1'"),
            ("1 f 4 1 g 0 0 -1", "expected a count, found '-1'"),
            (
                "1 f 4 1 g 0 0 18446744073709551616",
                "expected a count, found '18446744073709551616'",
            ),
            ("1 f 4 1 g 0 0 1 1", "expected the end of the line, found '1'"),
            ("1 f 4 4 g 0 0 1", "expected a symbol kind (0, 1 or 2), found '4 g 0 0 1'"),
            ("4 f 4 1 g 0 1", "expected a symbol kind (3, 4 or 5), found '1 g 0 1'"),
            ("1 f\0\0 4 1 g 0 0 1", "the line holds NUL bytes"),
            (
                "no_lbr",
                "this header line does not fit the start of the file, which is a branch profile without boltedcollection",
            ),
        ] {
            let good = "1 f 4 1 f 8 0 1\n";
            assert_eq!(
                reread(&format!("\n {line}\n{good}"), false),
                format!("2: {damage}\n{good}")
            );
        }
    }
}
