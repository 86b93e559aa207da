//! The text form: a name, or a GUID as `0x` and 16 hex digits, on each line.
//!
//! As in LLVM's `--prof-sym-list`, white space around a name, blank lines and lines that start
//! with `#` mean nothing. Names are escaped as [`profile_core::text::push_escaped`] says.

use std::borrow::Cow;
use std::io::{self, Write};

use profile_core::stream::MAX_LINE_LEN;
use profile_core::text::{excerpt, push_escaped, strip_bom, unescape};
use profile_core::{Guid, Located, digits, write_in_order};
use rayon::prelude::*;

use crate::names::{Names, Pile, cut_into_blocks};
use crate::{Error, Symbol, SymbolList};

impl<'a> Symbol<'a> {
    /// Reads one line of a list. `None` if it is blank or a comment.
    pub fn from_line(line: &'a [u8]) -> Result<Option<Self>, Error> {
        Symbol::parse(line, is_plain(line))
    }

    #[inline]
    fn parse(line: &'a [u8], is_plain: bool) -> Result<Option<Self>, Error> {
        // Files that were joined have a byte order mark on any line.
        let line = strip_bom(line).trim_ascii();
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

/// Whether `text` has no byte that calls for a closer look at a line, now or when it is written.
fn is_plain(text: &[u8]) -> bool {
    // Without an early exit this loop is vectorized.
    let is_plain = |byte: u8| byte.is_ascii_graphic() & (byte != b'\\') | (byte == b'\n');
    text.iter().fold(true, |all, &byte| all & is_plain(byte))
}

impl<'data> SymbolList<'data> {
    /// Reads a list from text, in any order.
    pub fn from_text(text: &'data [u8]) -> Result<Self, Located<Error>> {
        let (names, guids) = read(text)?;
        Ok(SymbolList::new(Names::of(names), guids))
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

/// The names and the GUIDs of a list, in its order.
pub(crate) fn read(text: &[u8]) -> Result<(Vec<Pile<'_>>, Vec<Guid>), Located<Error>> {
    let blocks: Vec<_> = cut_into_blocks(text, b'\n').into_par_iter().map(read_block).collect();
    let (mut piles, mut guids, mut lines) = (Vec::new(), Vec::new(), 0);
    for block in blocks {
        lines += block.lines;
        if let Some(error) = block.error {
            return Err(Located::at_line(lines, error));
        }
        piles.push(block.names);
        guids.extend(block.guids);
    }
    Ok((piles, guids))
}

/// What a block of text holds, up to its first bad line.
struct Block<'data> {
    names: Pile<'data>,
    guids: Vec<Guid>,
    lines: u64,
    error: Option<Error>,
}

fn read_block(text: &[u8]) -> Block<'_> {
    let all_plain = is_plain(text);
    let names = Pile::over(text, !all_plain);
    let mut block = Block { names, guids: Vec::new(), lines: 0, error: None };
    let unended = (!text.ends_with(b"\n")).then_some(text.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain(unended) {
        let line = text[start..end].trim_ascii_end();
        block.lines += 1;
        match Symbol::parse(line, all_plain || is_plain(line)) {
            Ok(None) => {}
            Ok(Some(Symbol::Name(Cow::Borrowed(name)))) => block.names.push_part(name),
            Ok(Some(Symbol::Name(Cow::Owned(name)))) => block.names.push_copy(&name),
            Ok(Some(Symbol::Guid(guid))) => block.guids.push(guid),
            Err(error) => return Block { error: Some(error), ..block },
        }
        start = end + 1;
    }
    block
}
