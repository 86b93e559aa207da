//! `perf.data`, little-endian, in file or pipe mode, with or without compressed records.
//!
//! The format is described in Linux's `tools/perf/Documentation/perf.data-file-format.txt` and in
//! `perf_event_open(2)`. A [`Sequencer`] checks the records that matter and puts them in time
//! order; the functions here parse chunks of its output.

mod header;
mod layout;
mod record;
mod sequencer;
mod stream;

use std::io;

use profile_core::{CursorError, Located};

pub(crate) use self::header::{is_pipe, open_file, open_pipe};
pub(crate) use self::layout::Layouts;
use self::record::Record;
pub(crate) use self::sequencer::Sequencer;
use crate::event::RawSample;
use crate::recording::Placed;

/// What is wrong with a `perf.data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("this is not perf.data")]
    Magic,
    #[error("big-endian recordings are not read; convert this one with perf script")]
    BigEndian,
    #[error("this is the head of a recording made with --threads; join it with perf inject")]
    Directory,
    #[error("perf did not finish this recording; perf script may still convert it")]
    Unfinished,
    #[error("the recording is cut short")]
    Truncated,
    #[error("the recording describes no event")]
    NoEvents,
    #[error("a record or header is damaged")]
    Damaged,
    #[error("a compressed record is damaged")]
    Compression,
}

impl Fault {
    fn at(self, offset: u64) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, Located::<Fault>::at_offset(offset, self))
    }
}

impl From<Located<CursorError>> for Fault {
    fn from(_: Located<CursorError>) -> Fault {
        Fault::Damaged
    }
}

/// The whole records at the start of `bytes`, each with its offset.
fn records(bytes: &[u8]) -> impl Iterator<Item = (usize, Record<'_>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let record = Record::first_of(&bytes[offset..]).ok()??;
        offset += record.bytes.len();
        Some((offset - record.bytes.len(), record))
    })
}

pub(crate) fn last_boundary(bytes: &[u8]) -> Option<usize> {
    records(bytes).last().map(|(offset, record)| offset + record.bytes.len())
}

pub(crate) fn events(chunk: &[u8]) -> Vec<Placed<'_>> {
    let placed = |(offset, record): (usize, Record<'_>)| offset..offset + record.bytes.len();
    records(chunk).filter_map(|found| Some((placed(found), found.1.event().ok()??))).collect()
}

pub(crate) fn samples(
    stretch: &[u8],
    layouts: &Layouts,
    sample: &mut RawSample,
    mut each: impl FnMut(&mut RawSample),
) {
    for (_, record) in records(stretch) {
        let fields = layouts.sample(record.body()).expect("the sequencer has checked the record");
        fields.fill(sample);
        each(sample);
    }
}
