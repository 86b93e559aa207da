//! Output that is formatted on all cores and written in order.

use std::collections::BTreeMap;
use std::io::{self, Write};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Has `format` fill a buffer for each of `pieces`, in parallel, and writes the buffers in order.
///
/// Pieces of a few hundred kilobytes work best. `format` must not wait for rayon tasks of its own.
pub fn write_in_order<P: Send>(
    out: &mut (impl Write + Send + ?Sized),
    pieces: impl Iterator<Item = P> + Send,
    format: impl Fn(P, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let pieces = Mutex::new(pieces.fuse().enumerate());
    let next_piece = || pieces.lock().next();
    // With more buffers than threads, a thread that is early can go on to another piece.
    let free = vec![Vec::new(); 2 * rayon::current_num_threads()];
    let queue =
        Mutex::new(Queue { out: Some(out), next: 0, ready: BTreeMap::new(), free, result: Ok(()) });
    let buffer_freed = Condvar::new();

    crate::stream::on_all_threads(|| {
        let mut queue = queue.lock();
        while queue.result.is_ok() {
            if let Some((out, buffer)) = queue.take_turn() {
                let write = || timing::task("write", || out.write_all(&buffer));
                queue.result = MutexGuard::unlocked(&mut queue, write);
                queue.out = Some(out);
                queue.free.push(buffer);
                buffer_freed.notify_all();
            } else if let Some(mut buffer) = queue.free.pop() {
                let formatted = MutexGuard::unlocked(&mut queue, || {
                    let (index, piece) = next_piece()?;
                    buffer.clear();
                    timing::task("format", || format(piece, &mut buffer));
                    Some(index)
                });
                // A piece that is still on its way will be written by the thread that holds it.
                let Some(index) = formatted else {
                    queue.free.push(buffer);
                    break;
                };
                queue.ready.insert(index, buffer);
            } else {
                buffer_freed.wait(&mut queue);
            }
        }
        buffer_freed.notify_all();
    });
    queue.into_inner().result
}

struct Queue<W> {
    /// `None` while a thread writes.
    out: Option<W>,
    next: usize,
    ready: BTreeMap<usize, Vec<u8>>,
    free: Vec<Vec<u8>>,
    result: io::Result<()>,
}

impl<W> Queue<W> {
    /// The output and the next piece, if that is ready and no other thread is writing.
    fn take_turn(&mut self) -> Option<(W, Vec<u8>)> {
        let out = self.out.take_if(|_| self.ready.contains_key(&self.next))?;
        self.next += 1;
        Some((out, self.ready.pop_first()?.1))
    }
}

/// Groups `items` into pieces for [`write_in_order`]. A piece ends once its sizes add up to `size`.
pub fn batches<T>(
    mut items: impl Iterator<Item = T>,
    size: usize,
    size_of: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut batch, mut filled) = (Vec::new(), 0);
        while filled < size
            && let Some(item) = items.next()
        {
            filled += size_of(&item);
            batch.push(item);
        }
        (!batch.is_empty()).then_some(batch)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_come_out_in_order() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        let mut out = Vec::new();
        let format = |n: u16, buffer: &mut Vec<u8>| buffer.extend(n.to_le_bytes());
        pool.install(|| write_in_order(&mut out, 0..2000, format)).unwrap();
        assert_eq!(out, (0..2000).flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }

    #[test]
    fn a_failed_write_stops_all_threads() {
        let mut full = &mut [0; 10][..];
        let result = write_in_order(&mut full, 0.., |_: u64, buffer| buffer.push(0));
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
