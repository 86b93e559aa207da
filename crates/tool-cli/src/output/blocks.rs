//! A buffer that writes only whole blocks, until the end.

use std::io::{self, BufWriter, Write};

/// Linux gives a file large pages only where writes start and end at multiples of their size.
/// Writes of odd lengths take a quarter longer.
const BLOCK: usize = 64 << 10;

pub(super) struct BlockWriter<W: Write>(BufWriter<W>);

impl<W: Write> BlockWriter<W> {
    pub(super) fn new(out: W) -> Self {
        BlockWriter(BufWriter::with_capacity(BLOCK, out))
    }
}

impl<W: Write> Write for BlockWriter<W> {
    /// Takes whole blocks, which bypass the buffer, or else no more than fills it.
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = match self.0.buffer().len() % BLOCK {
            0 if bytes.len() >= BLOCK => bytes.len() - bytes.len() % BLOCK,
            begun => bytes.len().min(BLOCK - begun),
        };
        self.0.write(&bytes[..len])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keeps each write apart.
    struct Writes<'a>(&'a mut Vec<Vec<u8>>);

    impl Write for Writes<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.push(bytes.into());
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn all_writes_but_the_last_are_whole_blocks() {
        let lens = [1, BLOCK - 1, 3 * BLOCK + 7, BLOCK, 0, 2 * BLOCK - 7, BLOCK, 5];
        let pieces: Vec<_> = (0u8..).zip(lens).map(|(byte, len)| vec![byte; len]).collect();
        let mut writes = Vec::new();
        let mut out = BlockWriter::new(Writes(&mut writes));
        pieces.iter().for_each(|piece| out.write_all(piece).unwrap());
        out.flush().unwrap();
        drop(out);
        assert!(writes.concat() == pieces.concat());
        assert!(writes.iter().rev().skip(1).all(|write| write.len() % BLOCK == 0));
    }
}
