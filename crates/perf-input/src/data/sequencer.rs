//! Puts records in time order.
//!
//! perf empties the buffers of the CPUs one after another, in rounds, so a sample may lie in the
//! file before the mapping that it needs. But no record is older than any of the round before the
//! last. So at the end of a round, all up to the latest time of the round before can be let go.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::record::{Record, kind};
use super::stream::RecordStream;
use super::{Fault, Layouts};

/// A round that no record has ended is ended at this size: 512 full buffers of the default size.
const MAX_ROUND_LEN: usize = 256 << 20;

/// Without times there is nothing to wait for.
const UNTIMED_ROUND_LEN: usize = 256 << 10;

/// Reading it gives the samples and events, checked and in order.
pub(crate) struct Sequencer<R> {
    records: RecordStream<R>,
    layouts: Arc<Layouts>,
    queue: Queue,
    at_end: bool,
}

/// The records of two rounds.
#[derive(Default)]
pub(super) struct Queue {
    /// The bytes of the even rounds and of the odd ones.
    bytes: [Vec<u8>; 2],
    round: usize,
    /// Between rounds, those before `released` are in order, and are read from `next` on.
    held: Vec<Held>,
    next: usize,
    released: Option<usize>,
    latest: u64,
    latest_of_last_round: u64,
    has_timed_samples: Option<bool>,
}

struct Held {
    time: u64,
    round: usize,
    place: Range<usize>,
}

impl Queue {
    /// Keeps `record` if it matters. Returns whether it ends a round.
    pub(super) fn offer(&mut self, record: Record<'_>, layouts: &Layouts) -> Result<bool, Fault> {
        let time = match record.kind {
            kind::FINISHED_ROUND => return Ok(true),
            kind::SAMPLE => {
                let time = layouts.sample(record.body())?.time;
                self.has_timed_samples.get_or_insert(time.is_some());
                time
            }
            _ if record.event()?.is_none() => return Ok(false),
            // It must come before the mappings of its file.
            kind::HEADER_BUILD_ID => Some(0),
            _ => layouts.time_of_event(record.body()),
        };
        let time = time.filter(|&time| time != u64::MAX).unwrap_or(self.latest);
        self.latest = self.latest.max(time);
        let bytes = &mut self.bytes[self.round];
        let place = bytes.len()..bytes.len() + record.bytes.len();
        bytes.extend_from_slice(record.bytes);
        self.held.push(Held { time, round: self.round, place });
        let is_untimed = self.has_timed_samples == Some(false);
        Ok(bytes.len() >= if is_untimed { UNTIMED_ROUND_LEN } else { MAX_ROUND_LEN })
    }

    /// Forgets what was read, which includes all of the round before the last.
    fn start_round(&mut self) {
        if let Some(released) = self.released.take() {
            self.held.drain(..released);
            self.next = 0;
            self.round ^= 1;
            self.bytes[self.round].clear();
        }
    }

    fn end_round(&mut self, is_last: bool) {
        let limit = std::mem::replace(&mut self.latest_of_last_round, self.latest);
        self.held.sort_by_key(|held| held.time);
        self.released = Some(self.held.partition_point(|held| is_last || held.time <= limit));
    }
}

impl<R: Read> Sequencer<R> {
    /// `queue` holds the records that were read ahead of `records`.
    pub(super) fn new(records: RecordStream<R>, layouts: Layouts, queue: Queue) -> Self {
        Sequencer { records, layouts: Arc::new(layouts), queue, at_end: false }
    }

    pub(crate) fn layouts(&self) -> Arc<Layouts> {
        Arc::clone(&self.layouts)
    }

    fn read_round(&mut self) -> io::Result<()> {
        self.queue.start_round();
        loop {
            let ends_round = self.records.next(|record| self.queue.offer(record, &self.layouts))?;
            if ends_round != Some(false) {
                self.at_end = ends_round.is_none();
                self.queue.end_round(self.at_end);
                return Ok(());
            }
        }
    }
}

impl<R: Read> Read for Sequencer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.queue.next == self.queue.released.unwrap_or(0) && !self.at_end {
            self.read_round()?;
        }
        let Queue { bytes, held, next, released, .. } = &mut self.queue;
        let mut filled = 0;
        while *next < released.unwrap_or(0) && filled < buffer.len() {
            let Held { round, place, .. } = &mut held[*next];
            let len = (&bytes[*round][place.clone()]).read(&mut buffer[filled..])?;
            filled += len;
            place.start += len;
            *next += usize::from(place.start == place.end);
        }
        Ok(filled)
    }
}
