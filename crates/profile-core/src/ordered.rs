//! Output that is formatted on all cores and written in order.

use std::io::{self, Write};

use parking_lot::{Condvar, Mutex};

/// Has `format` fill a buffer for each of `pieces`, in parallel, and writes the buffers in order.
///
/// Each thread holds one buffer, so pieces of a few hundred kilobytes stay in its cache. `format`
/// must not wait for rayon tasks of its own.
pub fn write_in_order<P: Send>(
    out: &mut (impl Write + Send + ?Sized),
    pieces: impl Iterator<Item = P> + Send,
    format: impl Fn(P, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    struct Turn<W> {
        out: W,
        piece: usize,
        result: io::Result<()>,
    }
    let pieces = Mutex::new(pieces.fuse().enumerate());
    let turn = Mutex::new(Turn { out, piece: 0, result: Ok(()) });
    let turn_passed = Condvar::new();
    let next_piece = || pieces.lock().next();

    crate::stream::on_all_threads(|| {
        let mut buffer = Vec::new();
        while let Some((index, piece)) = next_piece() {
            buffer.clear();
            timing::task("format", || format(piece, &mut buffer));
            let mut turn = turn.lock();
            turn_passed.wait_while(&mut turn, |turn| turn.piece < index && turn.result.is_ok());
            if turn.result.is_err() {
                break;
            }
            turn.result = timing::task("write", || turn.out.write_all(&buffer));
            turn.piece += 1;
            turn_passed.notify_all();
        }
    });
    turn.into_inner().result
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
