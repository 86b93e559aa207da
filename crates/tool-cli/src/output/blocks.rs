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
