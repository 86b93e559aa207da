//! White space and comments, and what indentation says about the place that follows them.

use super::{Error, Parent, Result, Scanner};

impl<'a> Scanner<'a> {
    /// Passes spaces, line breaks and comments.
    #[inline(always)]
    pub(super) fn skip_space(&mut self) -> Result<()> {
        // Most gaps are one space or none, and a branch that is predicted beats a measurement.
        match self.rest() {
            [b'$'..=u8::MAX, ..] => return Ok(()),
            [b' ', b'$'..=u8::MAX, ..] => {
                self.position += 1;
                return Ok(());
            }
            _ => {}
        }
        loop {
            self.position += leading_spaces(self.rest());
            match self.peek() {
                b'$'.. => return Ok(()),
                b'\n' => self.pass_newline(),
                _ if self.skip_rare_space()? => {}
                _ => return Ok(()),
            }
        }
    }

    /// Passes a comment, a carriage return or tabs, and says whether there was any.
    #[cold]
    fn skip_rare_space(&mut self) -> Result<bool> {
        let follows_space = self.text[..self.position].last().is_none_or(u8::is_ascii_whitespace);
        match self.rest() {
            [b'#', ..] if follows_space => self.skip_line(),
            [b'\r', ..] => self.position += 1,
            [b'\t', ..] => {
                let is_indent = self.parent != Parent::Flow && self.starts_line();
                self.position +=
                    self.rest().iter().take_while(|byte| b" \t".contains(byte)).count();
                if is_indent && !matches!(self.rest(), [] | [b'\r' | b'\n' | b'#', ..]) {
                    return Err(self.error(Error::Unsupported("tabs as indentation")));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn pass_newline(&mut self) {
        self.position += 1;
        self.line += 1;
        self.line_start = self.position;
    }

    /// Stops before the newline, or before the NUL bytes that a crash leaves, lest they hide.
    pub(super) fn skip_line(&mut self) {
        self.position += memchr::memchr2(b'\n', 0, self.rest()).unwrap_or(self.rest().len());
    }

    /// Whether what is here belongs to the key or dash just passed.
    #[inline(always)]
    pub(super) fn is_at_value(&self) -> bool {
        match self.parent {
            Parent::Flow => !matches!(self.peek(), b',' | b'}' | b']'),
            Parent::BlockMap { column } | Parent::BlockList { column } => {
                self.column() > column && self.position < self.text.len()
            }
            Parent::Document => !self.is_at_end_of_document(),
        }
    }

    #[inline]
    pub(super) fn is_at_block_list(&self) -> bool {
        self.is_at_dash()
            && match self.parent {
                Parent::BlockMap { column } => self.column() >= column && self.starts_line(),
                Parent::BlockList { column } => self.column() > column,
                Parent::Document | Parent::Flow => false,
            }
    }

    #[inline(always)]
    pub(super) fn is_at_dash(&self) -> bool {
        matches!(self.rest(), [b'-'] | [b'-', ..=b' ', ..])
    }

    #[inline(always)]
    pub(super) fn is_at_end_of_document(&self) -> bool {
        self.rest().is_empty() || self.is_at_marker(b"...") || self.is_at_marker(b"---")
    }

    #[inline(always)]
    pub(super) fn is_at_marker(&self, marker: &[u8; 3]) -> bool {
        self.column() == 0
            && self
                .rest()
                .strip_prefix(marker)
                .is_some_and(|rest| matches!(rest, [] | [..=b' ', ..]))
    }

    /// Whether only spaces come before `position` on its line.
    #[inline]
    pub(super) fn starts_line(&self) -> bool {
        leading_spaces(&self.text[self.line_start..]) >= self.column()
    }

    #[inline(always)]
    pub(super) fn column(&self) -> usize {
        self.position - self.line_start
    }

    /// The next byte; NUL, which is valid nowhere, at the end.
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.text.get(self.position).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }
}

/// Half of a profile's bytes are indentation and padding.
#[inline(always)]
pub(super) fn leading_spaces(text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(block) = text[count..].first_chunk() {
        let spaces = wide::u8x16::from_array(*block).simd_eq(wide::u8x16::splat(b' ')).to_bitmask();
        count += spaces.trailing_ones() as usize;
        if spaces != 0xffff {
            return count;
        }
    }
    count + text[count..].iter().take_while(|&&byte| byte == b' ').count()
}
