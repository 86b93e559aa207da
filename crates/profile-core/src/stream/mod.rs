//! Parses any number of text inputs, of any size, on all cores and in fixed memory.
//!
//! A thread opens the next input and works through it chunk by chunk. When no input is left to
//! open, it joins one that another thread has begun: they take turns to read a chunk, then parse
//! side by side. So many inputs need no more open files than threads, and one large file, pipe or
//! compressed stream still keeps every core busy.
//!
//! Whatever depends on order, such as line numbers, is settled by [`Parser::fold`], which sees the
//! results of an input's chunks in sequence. That also makes errors repeatable: the one returned
//! is the first in the first input that has any.

mod chunker;

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};

pub use self::chunker::{AtLines, ChunkError, Chunker, Cut, MAX_LINE_LEN};
use crate::InputId;

/// How one input is parsed.
pub trait Parser: Send + Sync {
    /// What a thread keeps from chunk to chunk, across inputs.
    type Worker;
    /// The result of one chunk.
    type Part: Send;
    /// What the parts of an input add up to.
    type Tally: Default + Send;
    /// Ends the whole run.
    type Error: Send;

    /// The most inputs to work on at a time, for a parser whose tallies are large.
    const MAX_OPEN: usize = usize::MAX;

    /// Parses one chunk. Chunks are parsed on any thread, in any order.
    fn parse(&self, worker: &mut Self::Worker, chunk: Chunk<'_>) -> Self::Part;

    /// Takes the next part in the input's order, or the reason why there is none.
    fn fold(
        &self,
        tally: &mut Self::Tally,
        part: Result<Self::Part, ChunkError>,
    ) -> Result<(), Self::Error>;

    /// Called once, after the last part.
    fn finish(&self, worker: &mut Self::Worker, tally: Self::Tally) -> Result<(), Self::Error>;
}

/// A piece of an input that starts and ends where its [`Cut`] allows.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The bytes.
    pub text: &'a [u8],
    /// How many chunks come before it. Each of those is already being parsed, or done.
    pub number: u64,
    /// Whether no chunk comes before it.
    pub is_first: bool,
    /// Whether no chunk comes after it.
    pub is_last: bool,
}

/// Opens inputs `0..count` with `open`, which may pass over one, and parses them all.
/// Each thread makes its worker with `new_worker`.
pub fn parse_all<R: Read + Send, C: Cut, P: Parser>(
    count: usize,
    new_worker: impl Fn() -> P::Worker + Sync,
    open: impl Fn(InputId) -> Result<Option<(Chunker<R, C>, P)>, P::Error> + Sync,
) -> Result<(), P::Error> {
    let run = Run {
        queue: Mutex::new(Queue { next: 0, opening: 0, open: Vec::new(), error: None }),
        opened: Condvar::new(),
        end: AtomicUsize::new(count),
    };
    on_all_threads(|| {
        let (mut worker, mut buffer) = (new_worker(), Vec::new());
        while let Some(input) = run.next_input(&open) {
            while input.id.0 < run.end.load(Relaxed) {
                match input.parse_next_chunk(&mut worker, &mut buffer) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => run.fail(&mut run.queue.lock(), input.id, error),
                }
            }
            run.queue.lock().open.retain(|other| other.id != input.id);
        }
    });
    run.queue.into_inner().error.map_or(Ok(()), Err)
}

/// Runs `work` once for each thread of the pool.
pub fn on_all_threads(work: impl Fn() + Sync) {
    on_threads(usize::MAX, work);
}

/// Like [`on_all_threads`], for at most `limit` of them. The others can help with what it spawns.
pub fn on_threads(limit: usize, work: impl Fn() + Sync) {
    rayon::scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(limit) {
            scope.spawn(|_| work());
        }
        work();
    });
}

struct Run<R, C, P: Parser> {
    queue: Mutex<Queue<R, C, P>>,
    opened: Condvar,
    /// Inputs from here on are not wanted: the end of the list, or the first input that failed.
    end: AtomicUsize,
}

struct Queue<R, C, P: Parser> {
    next: usize,
    opening: usize,
    open: Vec<Arc<OpenInput<R, C, P>>>,
    error: Option<P::Error>,
}

impl<R, C, P: Parser> Run<R, C, P> {
    /// A newly opened input, or else one to join.
    fn next_input(
        &self,
        open: impl Fn(InputId) -> Result<Option<(Chunker<R, C>, P)>, P::Error>,
    ) -> Option<Arc<OpenInput<R, C, P>>> {
        let mut queue = self.queue.lock();
        loop {
            let is_full = queue.open.len() + queue.opening >= P::MAX_OPEN;
            if is_full || queue.next >= self.end.load(Relaxed) {
                if queue.open.is_empty() && queue.opening > 0 {
                    self.opened.wait(&mut queue);
                    continue;
                }
                return queue.open.iter().min_by_key(|input| Arc::strong_count(input)).cloned();
            }
            let id = InputId(queue.next);
            queue.next += 1;
            queue.opening += 1;
            drop(queue);
            let opened = open(id);
            queue = self.queue.lock();
            queue.opening -= 1;
            self.opened.notify_all();
            match opened {
                Ok(Some((chunker, parser))) => {
                    let input = Arc::new(OpenInput::new(id, chunker, parser));
                    queue.open.push(Arc::clone(&input));
                    return Some(input);
                }
                Ok(None) => {}
                Err(error) => self.fail(&mut queue, id, error),
            }
        }
    }

    fn fail(&self, queue: &mut Queue<R, C, P>, input: InputId, error: P::Error) {
        if input.0 < self.end.fetch_min(input.0, Relaxed) {
            queue.error = Some(error);
        }
    }
}

struct OpenInput<R, C, P: Parser> {
    id: InputId,
    parser: P,
    /// The stream and the number of its next chunk. It is closed as soon as it ends or fails.
    reading: Mutex<Option<(Chunker<R, C>, u64)>>,
    folding: Mutex<Folding<P>>,
}

struct Folding<P: Parser> {
    tally: P::Tally,
    next: u64,
    /// Parts that came before their turn, each with whether it is the last.
    early: BTreeMap<u64, (Result<P::Part, ChunkError>, bool)>,
}

impl<R, C, P: Parser> OpenInput<R, C, P> {
    fn new(id: InputId, chunker: Chunker<R, C>, parser: P) -> Self {
        let folding = Folding { tally: P::Tally::default(), next: 0, early: BTreeMap::new() };
        OpenInput {
            id,
            parser,
            reading: Mutex::new(Some((chunker, 0))),
            folding: Mutex::new(folding),
        }
    }
}

impl<R: Read, C: Cut, P: Parser> OpenInput<R, C, P> {
    /// Returns whether there was a chunk.
    fn parse_next_chunk(
        &self,
        worker: &mut P::Worker,
        buffer: &mut Vec<u8>,
    ) -> Result<bool, P::Error> {
        let mut reading = self.reading.lock();
        let Some((mut chunker, number)) = reading.take() else { return Ok(false) };
        let text = timing::task("read", || chunker.next_chunk(buffer));
        let is_last = text.is_err() || chunker.is_finished();
        *reading = (!is_last).then_some((chunker, number + 1));
        drop(reading);

        let parse = |text| {
            self.parser.parse(worker, Chunk { text, number, is_first: number == 0, is_last })
        };
        let part = timing::task("parse", || text.map(parse));

        let mut guard = self.folding.lock();
        let folding = &mut *guard;
        folding.early.insert(number, (part, is_last));
        // After an error `next` stays put, so no later part is folded.
        while let Some((part, is_last)) = folding.early.remove(&folding.next) {
            self.parser.fold(&mut folding.tally, part)?;
            folding.next += 1;
            if is_last {
                self.parser.finish(worker, std::mem::take(&mut folding.tally))?;
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Puts each input together again, and fails at a `!`.
    struct Copier<'a> {
        id: InputId,
        copies: &'a Mutex<BTreeMap<InputId, Vec<u8>>>,
    }

    impl Parser for Copier<'_> {
        type Worker = ();
        type Part = Vec<u8>;
        type Tally = Vec<u8>;
        type Error = (InputId, usize);

        fn parse(&self, (): &mut (), chunk: Chunk<'_>) -> Vec<u8> {
            chunk.text.to_vec()
        }

        fn fold(
            &self,
            copy: &mut Vec<u8>,
            part: Result<Vec<u8>, ChunkError>,
        ) -> Result<(), Self::Error> {
            let part = part.unwrap();
            if let Some(at) = memchr::memchr(b'!', &part) {
                return Err((self.id, copy.len() + at));
            }
            copy.extend(part);
            Ok(())
        }

        fn finish(&self, (): &mut (), copy: Vec<u8>) -> Result<(), Self::Error> {
            assert!(self.copies.lock().insert(self.id, copy).is_none());
            Ok(())
        }
    }

    fn copy(threads: usize, texts: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, (InputId, usize)> {
        let copies = Mutex::default();
        let open = |id: InputId| {
            Ok(Some((
                Chunker::new(&texts[id.0][..], AtLines).unwrap(),
                Copier { id, copies: &copies },
            )))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| parse_all(texts.len(), || (), open))?;
        Ok(copies.into_inner().into_values().collect())
    }

    fn numbered_lines(count: u32) -> Vec<u8> {
        (0..count).flat_map(|n| format!("{n:60}\n").into_bytes()).collect()
    }

    #[test]
    fn parts_are_folded_in_order() {
        let texts = [numbered_lines(3), numbered_lines(50_000), Vec::new(), numbered_lines(9000)];
        for threads in [1, 2, 7] {
            assert!(copy(threads, &texts).unwrap() == texts);
        }
    }

    #[test]
    fn the_first_error_of_the_first_bad_input_wins() {
        let mut late = numbered_lines(50_000);
        (late[2_000_000], late[2_300_000]) = (b'!', b'!');
        let texts = [numbered_lines(3), late, b"!".to_vec()];
        for threads in [1, 2, 7] {
            assert_eq!(copy(threads, &texts).err(), Some((InputId(1), 2_000_000)));
        }
    }
}
