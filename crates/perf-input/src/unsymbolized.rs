//! llvm-profgen's unsymbolized text: samples reduced to counts of ranges and branches.
//!
//! ```text
//! [0x6d8 @ 0x6df]     a calling context; a flat profile has none, and no indent
//!   1                 so many ranges:
//!   6b0-6ce:17        the first and the last instruction, and a count
//!   1                 so many branches:
//!   6ce->6b0:16
//! ```

use profile_core::digits::{self, push_decimal, push_hex};
use profile_core::{Located, text};
use rayon::prelude::*;

/// Two addresses, which are a range or a branch, and how often it was seen.
pub type Counted = ((u64, u64), u64);

/// The counts of one calling context.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Stretches of code that ran without a taken branch, by their first and last instruction.
    pub ranges: Vec<Counted>,
    /// Taken branches, by source and target.
    pub branches: Vec<Counted>,
}

impl Counts {
    /// Whether there is neither a range nor a branch.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty() && self.branches.is_empty()
    }

    /// Takes over the entries of `other`, even those that are here already.
    pub fn append(&mut self, mut other: Counts) {
        if self.is_empty() {
            return *self = other;
        }
        self.ranges.append(&mut other.ranges);
        self.branches.append(&mut other.branches);
    }

    /// Sorts the entries by address, and adds up those that are equal.
    pub fn settle(&mut self) {
        for table in [&mut self.ranges, &mut self.branches] {
            // After an append there are two sorted runs, which a stable sort only merges.
            table.par_sort_by_key(|&(addresses, _)| addresses);
            table.dedup_by(|next, kept| {
                let is_same = next.0 == kept.0;
                kept.1 = kept.1.saturating_add(if is_same { next.1 } else { 0 });
                is_same
            });
            table.shrink_to_fit();
        }
    }
}

/// One block of the text.
#[derive(Debug, PartialEq, Eq)]
pub struct Block<'a> {
    /// The line that it starts on.
    pub line: u64,
    /// What stands between the brackets.
    pub context: Option<&'a [u8]>,
    /// Its counts, in the order of the text.
    pub counts: Counts,
}

/// What is wrong with the text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// A line is not what must come next.
    #[error("expected {expected}, found '{found}'")]
    Unexpected {
        /// What must come.
        expected: &'static str,
        /// The start of the line.
        found: String,
    },
    /// The text ends inside a block.
    #[error("the file ends where {0} should follow")]
    CutShort(&'static str),
    /// A range runs backwards.
    #[error("the range ends before it starts")]
    Reversed,
}

type Result<T> = std::result::Result<T, Located<SyntaxError>>;

/// The blocks of `text`, with `base` added to their addresses. Stop at the first error.
pub fn blocks(text: &[u8], base: u64) -> impl Iterator<Item = Result<Block<'_>>> {
    let lines = text::lines(text).map(|(number, line)| (number, line.trim_ascii_start()));
    let mut parser = Parser { lines: lines.peekable(), line: 0, base };
    std::iter::from_fn(move || {
        let &(line, first) = parser.lines.peek()?;
        Some(parser.block(line, first))
    })
}

/// Whether the text that starts with `head` looks like this.
pub fn is_likely(head: &[u8]) -> bool {
    let is_entry = |line: &[u8]| {
        let after = digits::hex(line.trim_ascii_start()).map(|(_, after)| after);
        after.is_some_and(|after| after.starts_with(b"-") && after.contains(&b':'))
    };
    text::lines(head).take(4).any(|(_, line)| is_entry(line))
}

struct Parser<I: Iterator> {
    lines: std::iter::Peekable<I>,
    line: u64,
    base: u64,
}

impl<'a, I: Iterator<Item = (u64, &'a [u8])>> Parser<I> {
    fn block(&mut self, line: u64, first: &[u8]) -> Result<Block<'a>> {
        let bracketed = |line: &'a [u8]| line.strip_prefix(b"[")?.strip_suffix(b"]");
        let context = first.starts_with(b"[").then(|| self.next("[CONTEXT]", bracketed));
        let context = context.transpose()?;
        let mut counts = Counts::default();
        for _ in 0..self.next("the number of ranges", number)? {
            let range @ ((first, last), _) = self.pair("a range, FIRST-LAST:COUNT", b"-")?;
            if first > last {
                return Err(Located::at_line(self.line, SyntaxError::Reversed));
            }
            counts.ranges.push(range);
        }
        for _ in 0..self.next("the number of branches", number)? {
            counts.branches.push(self.pair("a branch, FROM->TO:COUNT", b"->")?);
        }
        Ok(Block { line, context, counts })
    }

    fn pair(&mut self, expected: &'static str, separator: &[u8]) -> Result<Counted> {
        let base = self.base;
        self.next(expected, |line| {
            let (first, rest) = digits::hex(line)?;
            let (second, rest) = digits::hex(rest.strip_prefix(separator)?)?;
            let count = number(rest.strip_prefix(b":")?)?;
            Some(((first.wrapping_add(base), second.wrapping_add(base)), count))
        })
    }

    fn next<T>(
        &mut self,
        expected: &'static str,
        parse: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T> {
        let cut_short = || Located::at_line(self.line, SyntaxError::CutShort(expected));
        let (number, line) = self.lines.next().ok_or_else(cut_short)?;
        self.line = number;
        parse(line).ok_or_else(|| {
            Located::at_line(
                number,
                SyntaxError::Unexpected { expected, found: text::excerpt(line) },
            )
        })
    }
}

fn number(text: &[u8]) -> Option<u64> {
    digits::decimal(text).filter(|(_, rest)| rest.is_empty()).map(|(number, _)| number)
}

/// Appends one block, with `base` taken from its addresses.
pub fn push_block(out: &mut Vec<u8>, context: Option<&[u8]>, counts: &Counts, base: u64) {
    let indent: &[u8] = if context.is_some() { b"  " } else { b"" };
    if let Some(context) = context {
        out.extend([b"[", context, b"]\n"].into_iter().flatten());
    }
    for (table, separator) in [(&counts.ranges, &b"-"[..]), (&counts.branches, b"->")] {
        out.extend_from_slice(indent);
        push_decimal(out, table.len() as u64);
        out.push(b'\n');
        for &((first, second), count) in table {
            out.extend_from_slice(indent);
            push_hex(out, first.wrapping_sub(base));
            out.extend_from_slice(separator);
            push_hex(out, second.wrapping_sub(base));
            out.push(b':');
            push_decimal(out, count);
            out.push(b'\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_round_trip() {
        let text = "1\n10-1f:7\n1\nfffffffffffff001->10:2\n[main:2 @ f]\n  0\n  1\n  4->8:1\n";
        let mut written = Vec::new();
        for block in blocks(text.as_bytes(), 0x1000).map(Result::unwrap) {
            assert!(block.context.is_some() || block.counts.branches == [((1, 0x1010), 2)]);
            push_block(&mut written, block.context, &block.counts, 0x1000);
        }
        assert_eq!(written, text.as_bytes());
    }

    #[test]
    fn errors_name_their_line() {
        for (text, message) in [
            ("2\n1-2:3\n0\n", "line 3: expected a range, FIRST-LAST:COUNT, found '0'"),
            ("1\n2-1:3\n0\n", "line 2: the range ends before it starts"),
            (
                "0\n99999999999\n",
                "line 2: the file ends where a branch, FROM->TO:COUNT should follow",
            ),
            ("[main\n", "line 1: expected [CONTEXT], found '[main'"),
        ] {
            let error = blocks(text.as_bytes(), 0).next().unwrap().unwrap_err();
            assert_eq!(error.to_string(), message);
        }
    }
}
