//! Reading a row of records on all cores, although nothing marks where one starts.
//!
//! Each chunk begins at a guess: a place from which the bytes read as records. A guess is proved
//! when the chunk before it ends exactly there. Otherwise that chunk is read again from where the
//! one before did end, so a wrong guess costs time and nothing else.

use std::ops::Range;

use parking_lot::Mutex;
use profile_core::{Cursor, Located};
use rayon::prelude::*;

use crate::Damage;

/// Short chunks share out evenly; long ones need fewer guesses and give pages back less often.
const CHUNK_LENS: Range<usize> = (512 << 10)..(2 << 20);

/// How far a guess may look ahead.
const WINDOW_LEN: usize = 64 << 10;

/// A format of records that follow one another.
pub(crate) trait Records<'data>: Sync {
    /// The name of the timer.
    const TASK: &'static str;

    /// What is kept of a record.
    type Item: Send;

    /// Reads one record.
    fn read(&self, cursor: &mut Cursor<'data>) -> Result<Option<Self::Item>, Located<Damage>>;

    /// Reads on, and says whether `cursor` is then most likely at the start of a record.
    fn synchronize(&self, cursor: &mut Cursor<'data>) -> bool;

    /// These bytes have been read.
    fn done_with(&self, bytes: &[u8]);
}

/// What `format` keeps of the records in `section`, in order.
pub(crate) fn read_all<'data, F: Records<'data>>(
    format: &F,
    section: &'data [u8],
) -> Result<Vec<Vec<F::Item>>, Located<Damage>> {
    read_in_chunks(format, section, (section.len() / 32).clamp(CHUNK_LENS.start, CHUNK_LENS.end))
}

fn read_in_chunks<'data, F: Records<'data>>(
    format: &F,
    section: &'data [u8],
    chunk_len: usize,
) -> Result<Vec<Vec<F::Item>>, Located<Damage>> {
    // A vector that grows leaves a trail of fresh pages, which cost more than a copy.
    let spare = Mutex::new(Vec::new());
    let read_from = |start: usize, end: usize| {
        let mut items = spare.lock().pop().unwrap_or_default();
        let end = read_chunk(format, section, start..end, &mut items)?;
        let mut exact = Vec::with_capacity(items.len());
        exact.append(&mut items);
        spare.lock().push(items);
        Ok::<_, Located<Damage>>((exact, end))
    };
    // A chunk has the records that start before the guess of the next one. Both make that guess,
    // since making all of them first would bring much of the file into memory.
    let count = (section.len() / chunk_len).max(1);
    let start_of = |nth| if nth == 0 { Some(0) } else { guess(format, section, nth * chunk_len) };
    let read = (0..count).into_par_iter().with_max_len(1).filter_map(|nth| {
        let start = start_of(nth)?;
        let end = (nth + 1..count).find_map(start_of).unwrap_or(section.len());
        Some((start, end, read_from(start, end)))
    });

    let mut proved_end = 0;
    let proved = read.collect::<Vec<_>>().into_iter().map(|(start, end, chunk)| {
        let items;
        (items, proved_end) = if start == proved_end { chunk } else { read_from(proved_end, end) }?;
        Ok(items)
    });
    proved.collect()
}

/// Adds the `items` of the records that start in `starts`, and says where the last one ends.
fn read_chunk<'data, F: Records<'data>>(
    format: &F,
    section: &'data [u8],
    starts: Range<usize>,
    items: &mut Vec<F::Item>,
) -> Result<usize, Located<Damage>> {
    let mut cursor = Cursor::at(&section[starts.start..], starts.start as u64);
    timing::task(F::TASK, || {
        while cursor.offset() < starts.end as u64 {
            items.extend(format.read(&mut cursor)?);
        }
        Ok::<_, Located<Damage>>(())
    })?;
    let end = cursor.offset() as usize;
    format.done_with(with_fringe(section, starts.start..end));
    Ok(end)
}

/// The bytes in `range`, and those before it that reading them may have brought back into memory:
/// the kernel maps the pages around the one that is touched.
pub(crate) fn with_fringe(section: &[u8], range: Range<usize>) -> &[u8] {
    section.get(range.start.saturating_sub(512 << 10)..range.end).unwrap_or_default()
}

fn guess<'data>(format: &impl Records<'data>, section: &'data [u8], from: usize) -> Option<usize> {
    let window = &section[..section.len().min(from + WINDOW_LEN)];
    let mut bytes_left = 4 * WINDOW_LEN;
    for start in from..window.len() {
        let mut cursor = Cursor::at(&window[start..], start as u64);
        if format.synchronize(&mut cursor) {
            return Some(cursor.offset() as usize);
        }
        bytes_left = bytes_left.checked_sub(cursor.offset() as usize - start)?;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A length byte and that many bytes. It takes any place for the start of a record.
    struct Gullible;

    impl<'data> Records<'data> for Gullible {
        const TASK: &'static str = "test";
        type Item = &'data [u8];

        fn read(&self, cursor: &mut Cursor<'data>) -> Result<Option<&'data [u8]>, Located<Damage>> {
            let len = cursor.u8().map_err(Located::convert)?;
            cursor.bytes(len.into()).map(Some).map_err(Located::convert)
        }

        fn synchronize(&self, cursor: &mut Cursor<'data>) -> bool {
            self.read(cursor).is_ok()
        }

        fn done_with(&self, _: &[u8]) {}
    }

    #[test]
    fn wrong_guesses_change_neither_records_nor_errors() {
        let record = |len: u8| [len].into_iter().chain((0..len).map(move |at| at * 5 % 23));
        let section: Vec<u8> = (0..200).flat_map(|nth| record(nth % 37)).collect();
        for section in [&section[..], &section[..section.len() - 1]] {
            let read =
                |chunk_len| read_in_chunks(&Gullible, section, chunk_len).map(|all| all.concat());
            for chunk_len in 1..60 {
                assert_eq!(read(chunk_len), read(usize::MAX), "{chunk_len}");
            }
        }
    }
}
