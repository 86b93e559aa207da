//! Some lines of a list, parsed in buffers that are used again.

use std::borrow::Cow;
use std::ops::Range;

use profile_core::Guid;

use crate::Symbol;
use crate::text::Lines;

#[derive(Default)]
pub(crate) struct Chunk {
    /// The text, and after it the names that had escapes.
    pub(crate) bytes: Vec<u8>,
    names: Vec<Range<usize>>,
    /// Whether the names are distinct and in order.
    pub(crate) ascends: bool,
    pub(crate) guids: Vec<Guid>,
    pub(crate) lines: Lines,
}

impl Chunk {
    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.names.iter().map(|name| &self.bytes[name.clone()])
    }

    /// The GUID of each name.
    pub(crate) fn guids_of_names(&self) -> Vec<Guid> {
        Guid::of_all(&self.names, |name| &self.bytes[name.clone()])
    }

    /// Parses the first `len` of the `bytes`.
    pub(crate) fn parse(&mut self, len: usize) {
        let (text, mut unescaped) = (&self.bytes[..len], Vec::new());
        self.names.clear();
        self.guids.clear();
        self.lines = Lines::parse(text, |symbol| match symbol {
            Symbol::Name(Cow::Borrowed(name)) => {
                let start = name.as_ptr().addr() - text.as_ptr().addr();
                self.names.push(start..start + name.len());
            }
            Symbol::Name(Cow::Owned(name)) => {
                let start = len + unescaped.len();
                self.names.push(start..start + name.len());
                unescaped.extend(name);
            }
            Symbol::Guid(guid) => self.guids.push(guid),
        });
        if !unescaped.is_empty() {
            self.bytes.splice(len.., unescaped);
        }
        self.ascends = self.names().is_sorted_by(|a, b| a < b);
    }
}
