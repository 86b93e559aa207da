//! Cuts one stream of text into chunks that can be parsed apart.

use std::io::{self, Read};

use crate::text::strip_bom;
use crate::{InputError, Position};

/// The longest line of a line-based format.
pub const MAX_LINE_LEN: usize = 64 << 20;

/// Chunks of about this size are still in the core's cache when they are parsed.
const CHUNK_LEN: usize = 256 << 10;

/// How much is read at a time while looking at the first lines.
const PEEK_LEN: usize = 4 << 10;

/// Why the next chunk could not be had.
#[derive(Debug, thiserror::Error)]
pub enum ChunkError {
    /// The stream failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There was no place to cut.
    #[error("a record is longer than the limit of {} MiB", limit >> 20)]
    TooLong {
        /// The [`Cut::MAX_LEN`] that was passed.
        limit: usize,
    },
}

impl ChunkError {
    /// The error of an input of which `lines` were read. Only a long record has a line of its own.
    pub fn after_line<E: From<Self>>(self, lines: u64, input: String) -> InputError<E> {
        let position =
            matches!(self, ChunkError::TooLong { .. }).then_some(Position::Line(lines + 1));
        InputError { input, position, error: self.into() }
    }
}

/// A format's rule for where a chunk may end.
pub trait Cut: Send {
    /// The longest stretch without such a place that is accepted.
    const MAX_LEN: usize;

    /// The last place in `text`, above 0, where a chunk may end. The first `text` starts the
    /// stream, and each later one starts at the place last returned.
    fn last_boundary(&mut self, text: &[u8]) -> Option<usize>;
}

/// Cuts after any newline.
#[derive(Clone, Copy, Debug)]
pub struct AtLines;

impl Cut for AtLines {
    const MAX_LEN: usize = MAX_LINE_LEN;

    fn last_boundary(&mut self, text: &[u8]) -> Option<usize> {
        memchr::memrchr(b'\n', text).map(|newline| newline + 1)
    }
}

/// Hands out a stream of text in chunks, without its byte order mark.
pub struct Chunker<R, C = AtLines> {
    reader: R,
    cut: C,
    /// From `start` on: bytes that were read but not yet handed out.
    held: Vec<u8>,
    start: usize,
    at_end: bool,
}

impl<R: Read, C: Cut> Chunker<R, C> {
    /// Starts to read `reader`.
    pub fn new(reader: R, cut: C) -> io::Result<Self> {
        let mut chunker = Chunker { reader, cut, held: Vec::new(), start: 0, at_end: false };
        chunker.hold_more()?;
        chunker.start = chunker.held.len() - strip_bom(&chunker.held).len();
        Ok(chunker)
    }

    /// The next line with its newline, left in the stream; empty at the end. This is for a header
    /// that decides how the chunks after it are parsed.
    pub fn peek_line(&mut self) -> Result<&[u8], ChunkError> {
        loop {
            let held = &self.held[self.start..];
            let len = match memchr::memchr(b'\n', held) {
                Some(newline) => newline + 1,
                None if self.at_end => held.len(),
                None if held.len() >= MAX_LINE_LEN => {
                    return Err(ChunkError::TooLong { limit: MAX_LINE_LEN });
                }
                None => {
                    self.hold_more()?;
                    continue;
                }
            };
            return Ok(&self.held[self.start..][..len]);
        }
    }

    /// Drops the first `len` bytes of what [`Chunker::peek_line`] returned.
    pub fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// Whether the last chunk was handed out.
    pub fn is_finished(&self) -> bool {
        self.at_end && self.start == self.held.len()
    }

    /// Reads the next chunk into `buffer`, which is best reused. Only the last chunk can be empty.
    pub fn next_chunk<'buffer>(
        &mut self,
        buffer: &'buffer mut Vec<u8>,
    ) -> Result<&'buffer [u8], ChunkError> {
        let held = &self.held[self.start..];
        let mut len = held.len();
        let mut wanted = len + if self.at_end { 0 } else { CHUNK_LEN };
        grow(buffer, wanted, 0);
        buffer[..len].copy_from_slice(held);
        let end = loop {
            while len < wanted && !self.at_end {
                match self.reader.read(&mut buffer[len..wanted]) {
                    Ok(0) => self.at_end = true,
                    Ok(read) => len += read,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error.into()),
                }
            }
            if self.at_end {
                break len;
            }
            if let Some(boundary) = self.cut.last_boundary(&buffer[..len]) {
                break boundary;
            }
            if len >= C::MAX_LEN {
                return Err(ChunkError::TooLong { limit: C::MAX_LEN });
            }
            wanted = (2 * len).min(C::MAX_LEN);
            grow(buffer, wanted, len);
        };
        self.held.clear();
        self.held.extend_from_slice(&buffer[end..len]);
        self.start = 0;
        Ok(&buffer[..end])
    }

    fn hold_more(&mut self) -> io::Result<()> {
        self.held.drain(..self.start);
        self.start = 0;
        let wanted = self.held.len().max(PEEK_LEN);
        self.held.reserve(wanted);
        let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.held)?;
        self.at_end = read < wanted;
        Ok(())
    }
}

/// Makes `buffer` at least `len` long, keeping its first `keep` bytes. A new zeroed block, unlike
/// `resize`, takes memory only as it is filled.
fn grow(buffer: &mut Vec<u8>, len: usize, keep: usize) {
    if buffer.len() < len {
        let mut larger = vec![0; len + len / 8];
        larger[..keep].copy_from_slice(&buffer[..keep]);
        *buffer = larger;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_whole_lines_and_add_up_to_the_text() {
        let text =
            ["short\n".repeat(100_000), "x".repeat(3 * CHUNK_LEN), "\nno newline".into()].concat();
        let marked = format!("\u{feff}header\n{text}");
        let mut chunker = Chunker::new(marked.as_bytes(), AtLines).unwrap();
        assert_eq!(chunker.peek_line().unwrap(), b"header\n");
        chunker.consume(7);
        let (mut joined, mut buffer) = (Vec::new(), Vec::new());
        while !chunker.is_finished() {
            assert!(joined.is_empty() || joined.ends_with(b"\n"));
            joined.extend_from_slice(chunker.next_chunk(&mut buffer).unwrap());
        }
        assert!(joined == text.as_bytes());
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut chunker = Chunker::new(io::repeat(0), AtLines).unwrap();
        assert!(matches!(chunker.next_chunk(&mut Vec::new()), Err(ChunkError::TooLong { .. })));
        assert!(matches!(chunker.peek_line(), Err(ChunkError::TooLong { .. })));
    }
}
