//! The part of YAML that profiles use: maps and lists in block or flow style, scalars and comments.
//!
//! The caller knows the schema and asks for what it expects next, so there are no tokens or events.

mod scalar;
mod space;

use std::borrow::Cow;

use profile_core::{digits, text};

use super::Error;

/// How deep the value of an unknown key may nest.
const MAX_DEPTH: u32 = 64;

/// An error, and the line within the scanned text. The box keeps results in registers.
pub(super) type Result<T> = std::result::Result<T, Box<(u64, Error)>>;

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    position: usize,
    /// The line of `position`, from 1, and where that starts.
    line: u64,
    line_start: usize,
    /// The innermost open collection.
    parent: Parent,
    /// Whether the file ends where `text` does.
    is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Document,
    BlockMap { column: usize },
    BlockList { column: usize },
    Flow,
}

/// An open map or list.
pub(super) struct Collection {
    style: Style,
    outer: Parent,
    is_begun: bool,
    /// Where it starts.
    pub(super) line: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// With brackets or indentation of its own, so that it is the parent of what it holds.
    Nested(Parent),
    /// A map of one key in a flow list, which needs no braces: `[ cs: 5 ]`.
    Pair,
    /// A key that has no value.
    Empty,
}

/// How a document ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    /// With `...`, or with the brace of a document in flow style.
    Closed,
    /// With the end of the text.
    #[default]
    Open,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8], is_whole: bool) -> Self {
        Scanner { text, position: 0, line: 1, line_start: 0, parent: Parent::Document, is_whole }
    }

    /// How many lines were passed.
    pub(super) fn lines(&self) -> u64 {
        self.line - 1
    }

    /// Passes directives and `---`, and opens the document's map.
    pub(super) fn begin_document(&mut self) -> Result<Collection> {
        self.skip_space()?;
        while self.peek() == b'%' {
            self.skip_line();
            self.skip_space()?;
        }
        if self.is_at_marker(b"---") {
            self.position += 3;
        }
        self.map()
    }

    /// Opens the document's map, for a text that starts inside the value of one of its keys.
    pub(super) fn resume_document(&mut self) -> Collection {
        self.parent = Parent::BlockMap { column: 0 };
        Collection {
            style: Style::Nested(self.parent),
            outer: Parent::Document,
            is_begun: true,
            line: 1,
        }
    }

    /// Checks that nothing follows the document's map.
    pub(super) fn end_document(&mut self, root: &Collection) -> Result<Ending> {
        self.skip_space()?;
        let has_marker = self.is_at_marker(b"...");
        if has_marker {
            self.position += 3;
            self.skip_space()?;
        }
        match self.rest() {
            [] if has_marker || root.style == Style::Nested(Parent::Flow) => Ok(Ending::Closed),
            [] => Ok(Ending::Open),
            _ if has_marker || self.is_at_marker(b"---") => Err(self.error(Error::SecondDocument)),
            _ => Err(self.unexpected("the end of the profile")),
        }
    }

    /// Opens a map, for [`Scanner::next_key`].
    #[inline(always)]
    pub(super) fn map(&mut self) -> Result<Collection> {
        let line = self.line;
        self.skip_space()?;
        if self.peek() == b'{' && self.is_at_value() {
            return Ok(self.open_flow());
        }
        let shares_line_with_key =
            self.line == line && matches!(self.parent, Parent::BlockMap { .. });
        if self.is_at_value() && self.parent != Parent::Flow && !shares_line_with_key {
            return Ok(self.open(Style::Nested(Parent::BlockMap { column: self.column() })));
        }
        if self.parent == Parent::Flow && self.is_at_key() {
            return Ok(self.open(Style::Pair));
        }
        self.null("a map")
    }

    /// Opens a list, for [`Scanner::next_item`].
    #[inline(always)]
    pub(super) fn list(&mut self) -> Result<Collection> {
        self.skip_space()?;
        if self.peek() == b'[' && self.is_at_value() {
            return Ok(self.open_flow());
        }
        if self.is_at_block_list() {
            return Ok(self.open(Style::Nested(Parent::BlockList { column: self.column() })));
        }
        self.null("a list")
    }

    /// The next key, whose value the caller must then read; or `None`, which closes the map.
    #[inline(always)]
    pub(super) fn next_key(&mut self, map: &mut Collection) -> Result<Option<&'a [u8]>> {
        if !self.advance(map, b'}')? {
            self.parent = map.outer;
            return Ok(None);
        }
        self.key().map(Some)
    }

    /// Whether there is another item, which the caller must then read. `false` closes the list.
    #[inline(always)]
    pub(super) fn next_item(&mut self, list: &mut Collection) -> Result<bool> {
        let mut has_item = self.advance(list, b']')?;
        if has_item && self.parent != Parent::Flow {
            // A list may be in line with the keys of the map that holds it.
            has_item = self.is_at_dash();
            self.position += usize::from(has_item);
        }
        if !has_item {
            self.parent = list.outer;
        }
        Ok(has_item)
    }

    /// A number in decimal, or in hex after `0x`.
    #[inline(always)]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let expected = if size_of::<T>() == 4 { "a 32-bit number" } else { "a 64-bit number" };
        self.skip_space()?;
        let start = self.position;
        let quote = Some(self.peek()).filter(|byte| matches!(byte, b'"' | b'\''));
        let parsed = match &self.text[start + usize::from(quote.is_some())..] {
            [b'0', b'x' | b'X', hex @ ..] => digits::hex(hex),
            // YAML 1.1 reads this as octal, and YAML 1.2 as decimal.
            [b'0', b'0'..=b'9', ..] => None,
            decimal => digits::decimal(decimal),
        };
        if let Some((value, rest)) = parsed
            && let Ok(value) = T::try_from(value)
            && self.is_at_value()
            && match quote {
                Some(quote) => rest.first() == Some(&quote),
                None => rest.first().is_none_or(|&byte| scalar::ends_word(byte)),
            }
        {
            self.position = self.text.len() - rest.len() + usize::from(quote.is_some());
            return Ok(value);
        }
        self.tagged_number(expected)
    }

    #[cold]
    #[inline(never)]
    fn tagged_number<T: TryFrom<u64>>(&mut self, expected: &'static str) -> Result<T> {
        if self.skip_scalar_tag() { self.number() } else { Err(self.unexpected(expected)) }
    }

    /// A scalar of any style. A key without a value has the empty string.
    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.skip_space()?;
        if self.is_at_value() {
            return self.scalar();
        }
        self.null("a string").map(|_| Cow::default())
    }

    /// The value that `choose` gives a scalar.
    pub(super) fn word<T>(
        &mut self,
        expected: &'static str,
        choose: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<T> {
        self.skip_space()?;
        let start = (self.position, self.line);
        let chosen = choose(&self.string()?);
        chosen.ok_or_else(|| {
            (self.position, self.line) = start;
            self.unexpected(expected)
        })
    }

    /// Any of the spellings that LLVM reads.
    pub(super) fn bool(&mut self) -> Result<bool> {
        self.word("true or false", |word| {
            let is_any =
                |words: [&[u8]; 4]| words.iter().any(|other| other.eq_ignore_ascii_case(word));
            let value = is_any([b"true", b"yes", b"on", b"y"]);
            (value || is_any([b"false", b"no", b"off", b"n"])).then_some(value)
        })
    }

    /// Passes over a value of any shape.
    pub(super) fn skip_value(&mut self, depth: u32) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(self.error(Error::Unsupported("values nested more than 64 deep")));
        }
        let before = (self.position, self.line, self.line_start);
        self.skip_space()?;
        let is_list = self.is_at_block_list() || (self.is_at_value() && self.peek() == b'[');
        let is_map = !is_list && self.is_at_value() && (self.peek() == b'{' || self.is_at_key());
        (self.position, self.line, self.line_start) = before;
        if is_list {
            let mut list = self.list()?;
            while self.next_item(&mut list)? {
                self.skip_value(depth + 1)?;
            }
        } else if is_map {
            let mut map = self.map()?;
            while self.next_key(&mut map)?.is_some() {
                self.skip_value(depth + 1)?;
            }
        } else {
            self.string()?;
        }
        Ok(())
    }

    /// Whether the file ends here, without `...`.
    pub(super) fn is_at_end_of_file(&self) -> bool {
        self.is_whole && self.rest().is_empty()
    }

    #[cold]
    pub(super) fn error(&self, error: Error) -> Box<(u64, Error)> {
        let is_past_last_line = self.rest().is_empty() && self.column() == 0 && self.line > 1;
        Box::new((self.line - u64::from(is_past_last_line), error))
    }

    #[cold]
    fn unexpected(&self, expected: &'static str) -> Box<(u64, Error)> {
        let line = self.rest().split(|&byte| byte == b'\n').next().unwrap_or_default();
        self.error(match line {
            _ if self.is_at_end_of_file() => Error::Cut(expected),
            [b'&' | b'*', ..] => Error::Unsupported("anchors and aliases"),
            [b'!', ..] => Error::Unsupported("tags"),
            [b'|' | b'>', ..] => Error::Unsupported("block scalars"),
            [b'?'] | [b'?', b' ', ..] => Error::Unsupported("keys marked with '?'"),
            _ => Error::Unexpected { expected, found: text::excerpt(line.trim_ascii_end()) },
        })
    }

    #[inline]
    fn open(&mut self, style: Style) -> Collection {
        let outer = self.parent;
        if let Style::Nested(parent) = style {
            self.parent = parent;
        }
        Collection { style, outer, is_begun: false, line: self.line }
    }

    #[inline]
    fn open_flow(&mut self) -> Collection {
        self.position += 1;
        self.open(Style::Nested(Parent::Flow))
    }

    /// An empty collection, if no value is here or the value is `null`.
    #[cold]
    fn null(&mut self, expected: &'static str) -> Result<Collection> {
        if self.is_at_end_of_file() {
            return Err(self.unexpected(expected));
        }
        if self.is_at_value() {
            self.word(expected, |word| matches!(word, b"~" | b"null").then_some(()))?;
        }
        Ok(self.open(Style::Empty))
    }

    /// Moves to the collection's next entry, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self, collection: &mut Collection, closer: u8) -> Result<bool> {
        let is_begun = std::mem::replace(&mut collection.is_begun, true);
        let line = self.line;
        self.skip_space()?;
        match collection.style {
            Style::Nested(Parent::Flow) => {
                if is_begun && self.peek() == b',' {
                    self.position += 1;
                    self.skip_space()?;
                } else if is_begun && self.peek() != closer {
                    return Err(self.unexpected(if closer == b'}' {
                        "',' or '}'"
                    } else {
                        "',' or ']'"
                    }));
                }
                let is_closed = self.peek() == closer;
                self.position += usize::from(is_closed);
                Ok(!is_closed)
            }
            Style::Nested(Parent::BlockMap { column } | Parent::BlockList { column })
                if is_begun =>
            {
                if self.is_at_end_of_document() {
                    return Ok(false);
                }
                if self.line == line && !self.starts_line() {
                    return Err(self.unexpected("the end of the line"));
                }
                if self.column() > column {
                    return Err(self.unexpected("a line in line with those above it"));
                }
                Ok(self.column() == column)
            }
            Style::Nested(_) | Style::Pair => Ok(!is_begun),
            Style::Empty => Ok(false),
        }
    }
}
