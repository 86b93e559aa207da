//! Reading a stream of text on all cores.
//!
//! A thread sees a chunk through from reading to adding, while that is in its cache. Adding may need
//! the thread pool. So unlike `profile_core::stream::parse_all`, this starts no task that a thread
//! could pick up while others wait for it.

use std::io::Read;

use parking_lot::{Condvar, Mutex};
use profile_core::Located;
use profile_core::stream::{AtLines, ChunkError, Chunker};

use crate::chunk::Chunk;
use crate::{Error, ReadError};

/// More threads than this would only wait for the reading.
const MAX_THREADS: usize = 8;

/// Hands each chunk of `text` to `in_order`, one at a time, and then to `side_by_side`.
pub(crate) fn read_all(
    text: impl Read + Send,
    in_order: impl FnMut(&Chunk) + Send,
    side_by_side: impl Fn(&Chunk) + Sync,
) -> Result<(), ReadError> {
    let stream = Stream {
        reading: Mutex::new(Some((Chunker::new(text, AtLines)?, 0))),
        turn: Mutex::new(Turn { in_order, number: 0, lines: 0, result: Ok(()) }),
        turn_ended: Condvar::new(),
    };
    let step = |chunk: &mut Chunk| {
        stream.next(chunk).map(|()| timing::task("add", || side_by_side(chunk))).is_some()
    };
    // Most lists are one chunk, for which no thread is worth waking.
    if step(&mut Chunk::default()) && stream.reading.lock().is_some() {
        rayon::broadcast(|thread| {
            let mut chunk = Chunk::default();
            while thread.index() < MAX_THREADS && step(&mut chunk) {}
        });
    }
    stream.turn.into_inner().result
}

struct Stream<R, F> {
    /// The text and the number of its next chunk, until it ends or fails.
    reading: Mutex<Option<(Chunker<R>, u64)>>,
    turn: Mutex<Turn<F>>,
    turn_ended: Condvar,
}

struct Turn<F> {
    in_order: F,
    /// The chunk whose turn it is, and the lines before it.
    number: u64,
    lines: u64,
    result: Result<(), ReadError>,
}

impl<R: Read, F: FnMut(&Chunk)> Stream<R, F> {
    /// Reads and parses a chunk, and lets it have its turn. `None` at the end or after an error.
    fn next(&self, chunk: &mut Chunk) -> Option<()> {
        let mut reading = self.reading.lock();
        let (mut chunker, number) = reading.take()?;
        let read = timing::task("read", || chunker.next_chunk(&mut chunk.bytes).map(<[u8]>::len));
        *reading = (read.is_ok() && !chunker.is_finished()).then_some((chunker, number + 1));
        drop(reading);

        let read = read.map(|len| timing::task("parse", || chunk.parse(len)));

        let mut turn = self.turn.lock();
        self.turn_ended.wait_while(&mut turn, |turn| turn.number < number);
        if turn.result.is_ok() {
            turn.result = turn.take(chunk, read);
        }
        turn.number += 1;
        self.turn_ended.notify_all();
        turn.result.as_ref().ok().copied()
    }
}

impl<F: FnMut(&Chunk)> Turn<F> {
    fn take(&mut self, chunk: &Chunk, read: Result<(), ChunkError>) -> Result<(), ReadError> {
        read.map_err(|error| match error {
            ChunkError::Io(error) => ReadError::Io(error),
            ChunkError::TooLong { .. } => Located::at_line(self.lines + 1, Error::LongName).into(),
        })?;
        self.lines = chunk.lines.check(self.lines)?;
        timing::task("add", || (self.in_order)(chunk));
        Ok(())
    }
}
