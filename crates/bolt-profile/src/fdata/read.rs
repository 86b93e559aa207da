//! Parses and validates records.
//!
//! Nine tenths of a profile's bytes are names, and most repeat the name before them. So each name
//! is first compared with the last source name, and is scanned only if it differs.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use profile_core::text;

use super::fields::{Field, Fields};
use super::{FIRST_CODE_DIGIT, FIRST_MEMORY_DIGIT, Header, Mode, Record};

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
    /// Several lines look like one.
    #[error("lines end in a carriage return alone, where LF or CRLF is needed")]
    LoneReturn,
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
    mode: Mode,
    events: BTreeSet<Box<[u8]>>,
    last_name: &'a [u8],
}

impl<'a> Records<'a> {
    /// Reads `text`, which is from a profile whose header gave `mode`.
    pub fn new(text: &'a [u8], mode: Mode) -> Self {
        Records { rest: text, lines: 0, mode, events: BTreeSet::new(), last_name: b"[unknown]" }
    }

    /// How many lines were read, which is also the number of the last one within the text.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// The events on further `no_lbr` lines, as `cat` of several profiles leaves them.
    pub fn into_events(self) -> BTreeSet<Box<[u8]>> {
        self.events
    }

    /// Gives `take` the records up to the end, or up to and including a damaged line. This is
    /// faster than iterating, since no [`Record`] has to be put together.
    #[inline(always)]
    pub fn read(&mut self, mut take: impl FnMut(Record<'a>)) -> Result<(), Damage> {
        while !self.rest.is_empty() {
            self.line(&mut take)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn line(&mut self, take: &mut impl FnMut(Record<'a>)) -> Result<(), Damage> {
        self.lines += 1;
        let mut fields = Fields::new(self.rest);
        match self.record(&mut fields, take) {
            Some(()) => Ok(()),
            None => {
                self.other_line(self.rest.len() - fields.rest.len(), fields.last, fields.wanted)
            }
        }
    }

    #[inline(always)]
    fn record(&mut self, line: &mut Fields<'a>, take: &mut impl FnMut(Record<'a>)) -> Option<()> {
        if let Some(kind) = line.first_kind(FIRST_CODE_DIGIT) {
            let from = line.location(kind, self.last_name)?;
            if self.mode.no_lbr {
                let count = line.count(Field::Count)?;
                (self.rest, self.last_name) = (line.end()?, from.name);
                take(Record::Sample { at: from, count });
            } else {
                let kind = line.kind(FIRST_CODE_DIGIT)?;
                let to = line.location(kind, from.name)?;
                let mispredicts = line.count(Field::Mispredicts)?;
                let count = line.count(Field::Count)?;
                (self.rest, self.last_name) = (line.end()?, from.name);
                take(Record::Branch { from, to, mispredicts, count });
            }
        } else {
            let kind = line.first_kind(FIRST_MEMORY_DIGIT)?;
            let at = line.location(kind, self.last_name)?;
            let kind = line.kind(FIRST_MEMORY_DIGIT)?;
            let data = line.location(kind, at.name)?;
            let count = line.count(Field::Count)?;
            (self.rest, self.last_name) = (line.end()?, at.name);
            take(Record::Memory { at, data, count });
        }
        Some(())
    }

    /// Deals with a line that does not start a valid record. Some are harmless.
    #[cold]
    fn other_line(&mut self, position: usize, last: Field, wanted: Field) -> Result<(), Damage> {
        if let [b' ' | b'\t', ..] = self.rest {
            let indent = self.rest.iter().take_while(|byte| b" \t".contains(byte)).count();
            self.rest = &self.rest[indent..];
            self.lines -= 1;
            return Ok(());
        }
        let line = first_line(self.rest);
        self.rest = &self.rest[line.len()..];
        let mut header = Header { mode: self.mode, ..Header::default() };
        if line.trim_ascii().is_empty() || header.add_line(line) {
            if header.mode != self.mode {
                return Err(Damage::MisplacedHeader(self.mode));
            }
            self.events.extend(header.events);
            return Ok(());
        }
        let (before, after) = line.split_at(position);
        let (field, found) = match after.trim_ascii() {
            _ if line.contains(&0) => return Err(Damage::Nul),
            _ if has_lone_return(line) => return Err(Damage::LoneReturn),
            [] => return Err(Damage::Cut(wanted.name())),
            found if matches!(before, [] | [.., b' ']) || after[0] <= b' ' => (wanted, found),
            // The field before went on past its value.
            _ => (last, &line[before.rfind_byte(b' ').map_or(0, |space| space + 1)..]),
        };
        Err(Damage::Unexpected { expected: field.name(), found: text::excerpt(found.trim_ascii()) })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Damage>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut found = None;
        while found.is_none() && !self.rest.is_empty() {
            if let Err(damage) = self.line(&mut |record| found = Some(record)) {
                return Some(Err(damage));
            }
        }
        found.map(Ok)
    }
}

/// Whether `line` goes on after a carriage return.
pub(super) fn has_lone_return(line: &[u8]) -> bool {
    line.trim_ascii().contains(&b'\r')
}

fn first_line(text: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', text).map_or(text, |newline| &text[..=newline])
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
    fn only_a_header_line_that_fits_adds_its_events() {
        for no_lbr in [false, true] {
            let mut records = Records::new(b"no_lbr cycles\n", Mode { no_lbr, bolted: false });
            assert_eq!(records.read(drop).is_ok(), no_lbr);
            assert_eq!(records.into_events().len(), usize::from(no_lbr));
        }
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
            ("1 f 4 1 g\\", r"expected a name, found 'g\'"),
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
