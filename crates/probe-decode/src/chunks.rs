//! Reading a row of records on all cores, although nothing marks where one starts.
//!
//! Each chunk begins at a guess: a place from which the bytes read as records. A guess is proved
//! when the chunk before it ends exactly there. Otherwise that chunk is read again from where the
//! one before did end, so a wrong guess costs time and nothing else.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;
use profile_core::{Cursor, Located};
use rayon::prelude::*;

use crate::Damage;

/// Short chunks share out evenly; long ones need fewer guesses.
const CHUNK_LENS: Range<usize> = (512 << 10)..(2 << 20);

/// How much is read before its pages are given back, which interrupts all cores.
const RELEASE_LEN: usize = 2 << 20;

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

    /// Reads on, and succeeds if `cursor` is then most likely at the start of a record. The error
    /// is an offset before which another try is not worth it.
    fn synchronize(&self, cursor: &mut Cursor<'data>) -> Result<(), u64>;

    /// These bytes have been read.
    fn done_with(&self, bytes: &[u8]);
}

/// Hands `take` what `format` keeps of the records in `section`, in order, a chunk at a time.
///
/// Fresh memory costs more than reading does, so chunks share a few buffers.
pub(crate) fn read_all<'data, F: Records<'data>>(
    format: &F,
    section: &'data [u8],
    take: impl FnMut(&[F::Item]) + Send,
) -> Result<(), Located<Damage>> {
    let chunk_len = (section.len() / 32).clamp(CHUNK_LENS.start, CHUNK_LENS.end);
    read_in_chunks(format, section, chunk_len, take)
}

/// The records that start in a range which is not yet proved.
struct Chunk<T> {
    starts: Range<usize>,
    items: Vec<T>,
    /// Where the last record ends.
    end: Result<usize, Located<Damage>>,
}

fn read_in_chunks<'data, F: Records<'data>>(
    format: &F,
    section: &'data [u8],
    chunk_len: usize,
    mut take: impl FnMut(&[F::Item]) + Send,
) -> Result<(), Located<Damage>> {
    let spare = Mutex::new(Vec::<Vec<F::Item>>::new());
    let read = |starts: Range<usize>, mut items: Vec<F::Item>| {
        items.clear();
        let end = read_chunk(format, section, starts.clone(), &mut items);
        Chunk { starts, items, end }
    };

    let unproved = Mutex::new(BTreeMap::<usize, Option<Chunk<F::Item>>>::new());
    let (mut next, mut proved_end, mut released) = (0, Ok(0), 0);
    let prove = Mutex::new(|| {
        let remove = |nth| unproved.lock().remove(&nth);
        while let Some(chunk) = remove(next) {
            next += 1;
            let (Some(mut chunk), &Ok(start)) = (chunk, &proved_end) else { continue };
            if chunk.starts.start != start {
                chunk = read(start..chunk.starts.end, chunk.items);
            }
            take(&chunk.items);
            proved_end = chunk.end;
            spare.lock().push(chunk.items);
            let end = chunk.starts.end;
            if end == section.len() || end.saturating_sub(released) >= RELEASE_LEN {
                format.done_with(with_fringe(section, released..end));
                released = end;
            }
        }
    });

    // A chunk has the records that start before the guess of the next one. Each is made when it is
    // needed, since making all of them first would bring much of the file into memory.
    let count = (section.len() / chunk_len).max(1);
    let guesses = vec![OnceLock::new(); count];
    let start_of = |nth: usize| match nth {
        0 => Some(0),
        _ => *guesses[nth].get_or_init(|| guess(format, section, nth * chunk_len)),
    };
    let read_nth = |nth| {
        let chunk = start_of(nth).map(|start| {
            let end = (nth + 1..count).find_map(start_of).unwrap_or(section.len());
            let items = spare.lock().pop().unwrap_or_default();
            read(start..end, items)
        });
        unproved.lock().insert(nth, chunk);
        if let Some(mut prove) = prove.try_lock() {
            prove();
        }
    };
    // An object file has thousands of small sections, for which no thread is worth waking.
    if count == 1 {
        read_nth(0);
    } else {
        (0..count).par_bridge().for_each(read_nth);
    }
    prove.into_inner()();
    proved_end.map(drop)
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
    Ok(cursor.offset() as usize)
}

/// The bytes in `range`, and those before it that reading them may have brought back into memory:
/// the kernel maps the pages around the one that is touched.
pub(crate) fn with_fringe(section: &[u8], range: Range<usize>) -> &[u8] {
    section.get(range.start.saturating_sub(512 << 10)..range.end).unwrap_or_default()
}

fn guess<'data>(format: &impl Records<'data>, section: &'data [u8], from: usize) -> Option<usize> {
    let window = &section[..section.len().min(from + WINDOW_LEN)];
    let (mut start, mut bytes_left) = (from, 4 * WINDOW_LEN);
    while start < window.len() {
        let mut cursor = Cursor::at(&window[start..], start as u64);
        let Err(worthwhile) = format.synchronize(&mut cursor) else {
            return Some(cursor.offset() as usize);
        };
        bytes_left = bytes_left.checked_sub(cursor.offset() as usize - start)?;
        start = (start + 1).max(worthwhile as usize);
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

        fn synchronize(&self, cursor: &mut Cursor<'data>) -> Result<(), u64> {
            self.read(cursor).map(drop).map_err(|_| 0)
        }

        fn done_with(&self, _: &[u8]) {}
    }

    #[test]
    fn wrong_guesses_change_neither_records_nor_errors() {
        let record = |len: u8| [len].into_iter().chain((0..len).map(move |at| at * 5 % 23));
        let section: Vec<u8> = (0..200).flat_map(|nth| record(nth % 37)).collect();
        for section in [&section[..], &section[..section.len() - 1]] {
            let read = |chunk_len| {
                let mut all = Vec::new();
                let take = |items: &[_]| all.extend_from_slice(items);
                read_in_chunks(&Gullible, section, chunk_len, take).map(|()| all)
            };
            for chunk_len in 1..60 {
                assert_eq!(read(chunk_len), read(usize::MAX), "{chunk_len}");
            }
        }
    }
}
