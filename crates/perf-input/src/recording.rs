//! One recording, as a stream of bytes that can be cut into chunks and parsed apart.

use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use profile_core::stream::{Chunker, Cut, MAX_LINE_LEN};

use crate::data::{self, Layouts, Sequencer};
use crate::event::{Event, RawSample};
use crate::script::{self, Clues, Malformed};

/// An open recording. Reading it gives a script's text, or a `perf.data`'s records in time order.
pub struct Recording {
    bytes: Box<dyn Read + Send>,
    format: Format,
}

impl Recording {
    /// The output of `perf script`.
    pub fn script(text: impl Read + Send + 'static) -> Recording {
        Recording { bytes: Box::new(text), format: Format::Script }
    }

    /// Whether the text that starts with `head` has a script's events or branch records.
    pub fn is_likely_script(head: &[u8]) -> bool {
        script::is_likely(head)
    }

    /// Whether the `perf.data` that starts with `head` was written to a pipe. Others keep their
    /// build ids at the end, and so cannot be read in one pass.
    pub fn is_perf_pipe(head: &[u8]) -> bool {
        data::is_pipe(head)
    }

    /// What `perf record -o -` writes.
    pub fn perf_pipe(stream: impl Read + Send + 'static) -> io::Result<Recording> {
        data::open_pipe(stream).map(Recording::of_records)
    }

    /// What `perf record -o FILE` writes.
    pub fn perf_file(file: impl Read + Seek + Send + 'static) -> io::Result<Recording> {
        data::open_file(file).map(Recording::of_records)
    }

    fn of_records(records: Sequencer<impl Read + Send + 'static>) -> Recording {
        Recording { format: Format::Data(records.layouts()), bytes: Box::new(records) }
    }

    pub(crate) fn into_chunks(self) -> io::Result<(Chunker<Recording, Format>, Format)> {
        let format = self.format.clone();
        Ok((Chunker::new(self, format.clone())?, format))
    }
}

impl Read for Recording {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// How to parse the chunks of a recording.
#[derive(Clone)]
pub(crate) enum Format {
    Script,
    Data(Arc<Layouts>),
}

/// An event, and the bytes that it takes in its chunk. The samples lie between the events.
pub(crate) type Placed<'a> = (Range<usize>, Event<'a>);

/// The stretches of `chunk` before each of its `events`, and then the one after the last.
pub(crate) fn stretches<'a>(
    chunk: &'a [u8],
    events: &[Placed<'_>],
) -> impl Iterator<Item = &'a [u8]> {
    let starts = [0].into_iter().chain(events.iter().map(|(place, _)| place.end));
    let ends = events.iter().map(|(place, _)| place.start).chain([chunk.len()]);
    starts.zip(ends).map(|(start, end)| &chunk[start..end])
}

/// What parsing a chunk finds besides samples. Lines count from the chunk's start.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) lines: u64,
    pub(crate) malformed: Option<Malformed>,
}

impl Notes {
    /// Adds the notes on the next chunk.
    pub(crate) fn append(&mut self, next: Notes) {
        if let Some(later) = next.malformed {
            match &mut self.malformed {
                Some(first) => first.count += later.count,
                None => self.malformed = Some(Malformed { line: self.lines + later.line, ..later }),
            }
        }
        self.lines += next.lines;
    }
}

impl Format {
    /// The events of a chunk, which are quick to find.
    pub(crate) fn events<'a>(&self, chunk: &'a [u8]) -> Vec<Placed<'a>> {
        match self {
            Format::Script => script::events(chunk),
            Format::Data(_) => data::events(chunk),
        }
    }

    /// Whether the event in `bytes` is a line of a script with a pid column; `None` if it is no line.
    pub(crate) fn has_pid_column(&self, bytes: &[u8]) -> Option<bool> {
        matches!(self, Format::Script).then(|| script::has_pid_column(bytes))
    }

    /// Parses a stretch between two events.
    pub(crate) fn samples(
        &self,
        stretch: &[u8],
        clues: Clues<'_>,
        notes: &mut Notes,
        sample: &mut RawSample,
        each: impl FnMut(&mut RawSample),
    ) {
        match self {
            Format::Script => script::samples(stretch, clues, notes, sample, each),
            Format::Data(layouts) => data::samples(stretch, layouts, sample, each),
        }
    }
}

impl Cut for Format {
    const MAX_LEN: usize = MAX_LINE_LEN;

    fn last_boundary(&mut self, bytes: &[u8]) -> Option<usize> {
        match self {
            Format::Script => script::last_boundary(bytes),
            Format::Data(_) => data::last_boundary(bytes),
        }
    }
}
