//! Records one by one, in the order of the file, with compressed ones unpacked.

use std::io::{self, Read};

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::Fault;
use super::record::Record;

/// How much is read or unpacked at a time. The longest record has 64 KiB.
const BLOCK_LEN: usize = 128 << 10;

/// The records of a data section.
pub(super) struct RecordStream<R> {
    reader: R,
    plain: Buffer,
    /// The offset in the file of `plain`'s first unread byte.
    offset: u64,
    /// Where the section ends; a pipe ends where it likes.
    end: Option<u64>,
    unpacker: Option<Unpacker>,
}

impl<R: Read> RecordStream<R> {
    /// `reader` stands at `offset`, and yields nothing past `end`.
    pub(super) fn new(reader: R, offset: u64, end: Option<u64>) -> RecordStream<R> {
        RecordStream { reader, plain: Buffer::default(), offset, end, unpacker: None }
    }

    /// Hands the next record to `take`. `None` at the end.
    pub(super) fn next<T>(
        &mut self,
        take: impl FnOnce(Record<'_>) -> Result<T, Fault>,
    ) -> io::Result<Option<T>> {
        loop {
            if let Some(unpacker) = &mut self.unpacker {
                let offset = unpacker.offset;
                if let Some(record) = unpacker.next().map_err(|fault| fault.at(offset))? {
                    return take(record).map(Some).map_err(|fault| fault.at(offset));
                }
            }
            let offset = self.offset;
            let located = |fault: Fault| fault.at(offset);
            let Some(record) = Record::first_of(self.plain.unread()).map_err(located)? else {
                if self.read_more()? {
                    continue;
                }
                return self.check_end().map(|()| None).map_err(located);
            };
            let len =
                record.payload_len().map_err(located)?.saturating_add(record.bytes.len() as u64);
            let Some(packed) = record.compressed().map_err(located)? else {
                let taken = take(record).map_err(located)?;
                self.skip(len)?;
                return Ok(Some(taken));
            };
            let mut unpacker = self.unpacker.take().map_or_else(Unpacker::new, Ok)?;
            unpacker.feed(packed, offset);
            self.unpacker = Some(unpacker);
            self.skip(len)?;
        }
    }

    fn check_end(&self) -> Result<(), Fault> {
        let unpacked = self.unpacker.as_ref().map_or(&[][..], |it| it.unpacked.unread());
        let is_whole = self.plain.unread().is_empty() && unpacked.is_empty();
        let is_at_end = self.end.is_none_or(|end| end == self.offset);
        (is_whole && is_at_end).then_some(()).ok_or(Fault::Truncated)
    }

    fn read_more(&mut self) -> io::Result<bool> {
        let bytes = self.plain.make_room();
        Ok(self.reader.by_ref().take(BLOCK_LEN as u64).read_to_end(bytes)? > 0)
    }

    fn skip(&mut self, mut len: u64) -> io::Result<()> {
        loop {
            let held = len.min(self.plain.unread().len() as u64);
            self.plain.start += held as usize;
            self.offset += held;
            len -= held;
            if len == 0 {
                return Ok(());
            }
            if !self.read_more()? {
                return Err(Fault::Truncated.at(self.offset));
            }
        }
    }
}

/// All compressed records form one zstd stream, and the records in it may straddle them.
struct Unpacker {
    decoder: Decoder<'static>,
    packed: Buffer,
    unpacked: Buffer,
    /// The offset in the file of the last compressed record.
    offset: u64,
}

impl Unpacker {
    fn new() -> io::Result<Unpacker> {
        let (packed, unpacked) = Default::default();
        Ok(Unpacker { decoder: Decoder::new()?, packed, unpacked, offset: 0 })
    }

    fn feed(&mut self, packed: &[u8], offset: u64) {
        self.packed.make_room().extend_from_slice(packed);
        self.offset = offset;
    }

    /// `None` until it is fed again.
    fn next(&mut self) -> Result<Option<Record<'_>>, Fault> {
        while Record::first_of(self.unpacked.unread())?.is_none() {
            let bytes = self.unpacked.make_room();
            let len = bytes.len();
            let mut input = InBuffer::around(self.packed.unread());
            let mut output = OutBuffer::around_pos(bytes, len);
            self.decoder.run(&mut input, &mut output).map_err(|_| Fault::Compression)?;
            if input.pos() == 0 && output.pos() == len {
                return Ok(None);
            }
            self.packed.start += input.pos();
        }
        let record = Record::first_of(&self.unpacked.bytes[self.unpacked.start..])?;
        self.unpacked.start += record.map_or(0, |record| record.bytes.len());
        Ok(record)
    }
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    start: usize,
}

impl Buffer {
    fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// The unread bytes, with room for a block after them.
    fn make_room(&mut self) -> &mut Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.reserve(BLOCK_LEN);
        &mut self.bytes
    }
}
