//! The fields of one record. This is the innermost loop of a merge, so a failure is a bare
//! `None`, and is explained later.

use profile_core::digits;
use wide::u8x16;

use super::{FIRST_CODE_DIGIT, Location, NameKind};

/// What a record has at some place.
#[derive(Clone, Copy)]
pub(super) enum Field {
    CodeKind,
    MemoryKind,
    Name,
    Offset,
    Mispredicts,
    Count,
    End,
}

impl Field {
    pub(super) fn name(self) -> &'static str {
        match self {
            Field::CodeKind => "a symbol kind (0, 1 or 2)",
            Field::MemoryKind => "a symbol kind (3, 4 or 5)",
            Field::Name => "a name",
            Field::Offset => "a hex offset",
            Field::Mispredicts => "a mispredict count",
            Field::Count => "a count",
            Field::End => "the end of the line",
        }
    }

    #[inline]
    fn kind(first_digit: u8) -> Field {
        if first_digit == FIRST_CODE_DIGIT { Field::CodeKind } else { Field::MemoryKind }
    }
}

/// A place in a record. After a failure it says what went wrong.
pub(super) struct Fields<'a> {
    pub(super) rest: &'a [u8],
    /// The field before `wanted`.
    pub(super) last: Field,
    pub(super) wanted: Field,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn new(text: &'a [u8]) -> Self {
        Fields { rest: text, last: Field::CodeKind, wanted: Field::CodeKind }
    }

    /// The kind digit that starts a record.
    #[inline(always)]
    pub(super) fn first_kind(&mut self, first_digit: u8) -> Option<NameKind> {
        let (digit, rest) = self.rest.split_first()?;
        let kind = match digit.wrapping_sub(first_digit) {
            0 => NameKind::NotSymbol,
            1 => NameKind::Symbol,
            2 => NameKind::LocalSymbol,
            _ => return None,
        };
        (self.rest, self.wanted) = (rest, Field::kind(first_digit));
        Some(kind)
    }

    #[inline(always)]
    pub(super) fn kind(&mut self, first_digit: u8) -> Option<NameKind> {
        self.move_to(Field::kind(first_digit))?;
        self.first_kind(first_digit)
    }

    /// A name that equals `likely` is returned as that very slice.
    #[inline(always)]
    pub(super) fn location(&mut self, kind: NameKind, likely: &'a [u8]) -> Option<Location<'a>> {
        self.move_to(Field::Name)?;
        let (name, offset);
        (name, self.rest) = match self.rest.split_at_checked(likely.len()) {
            Some((name, rest @ [b' ', ..])) if name == likely => (likely, rest),
            _ => self
                .rest
                .split_at_checked(name_len(self.rest))
                .filter(|(name, _)| !name.is_empty())?,
        };
        self.move_to(Field::Offset)?;
        (offset, self.rest) = digits::hex(self.rest)?;
        Some(Location { kind, name, offset })
    }

    #[inline(always)]
    pub(super) fn count(&mut self, field: Field) -> Option<u64> {
        self.move_to(field)?;
        let count;
        (count, self.rest) = digits::decimal(self.rest)?;
        Some(count)
    }

    /// Returns the lines after this one.
    #[inline(always)]
    pub(super) fn end(&mut self) -> Option<&'a [u8]> {
        if let [b'\n', rest @ ..] = self.rest {
            return Some(rest);
        }
        (self.last, self.wanted) = (self.wanted, Field::End);
        self.rest = skip(b" \t\r", self.rest);
        match self.rest {
            [b'\n', rest @ ..] | rest @ [] => Some(rest),
            _ => None,
        }
    }

    /// Passes one or more spaces.
    #[inline(always)]
    fn move_to(&mut self, field: Field) -> Option<()> {
        (self.last, self.wanted) = (self.wanted, field);
        self.rest = match self.rest {
            [b' ', rest @ ..] if rest.first() == Some(&b' ') => skip(b" ", rest),
            [b' ', rest @ ..] => rest,
            _ => return None,
        };
        Some(())
    }
}

#[cold]
#[inline(never)]
fn skip<'a>(blanks: &[u8], text: &'a [u8]) -> &'a [u8] {
    &text[text.iter().take_while(|byte| blanks.contains(byte)).count()..]
}

/// The length of the name at the start of `text`: up to an unescaped space, a newline or a NUL.
#[inline(never)]
fn name_len(text: &[u8]) -> usize {
    let special = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        let is_blank = block.min(u8x16::splat(b' ')).simd_eq(block);
        u64::from((is_blank | block.simd_eq(u8x16::splat(b'\\'))).to_bitmask())
    };
    let mut len = 0;
    loop {
        // Wide steps make the end of this loop easier to predict.
        while let Some(blocks) = text[len..].first_chunk::<64>() {
            let blocks = blocks.as_chunks().0.iter().rev();
            let found = blocks.fold(0, |found, block| found << 16 | special(block));
            if found != 0 {
                len += found.trailing_zeros() as usize;
                break;
            }
            len += 64;
        }
        match text[len..] {
            [] | [b' ' | b'\n' | 0, ..] | [b'\\'] | [b'\\', b'\n' | 0, ..] => return len,
            [b'\\', ..] => len += 2,
            _ => len += 1,
        }
    }
}
