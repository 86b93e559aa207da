//! Compressed sections: the plain size, the packed size, and a zlib stream.

use std::io::{self, Read, Write};

use flate2::write::ZlibEncoder;
use flate2::{Compress, Compression};
use profile_core::Cursor;
use rayon::prelude::*;

use super::{expect_end, push_number};
use crate::Error;
use crate::error::{Fault, Result};

/// The section that holds `plain`, in pieces.
///
/// Blocks are packed on all cores, each with the text before it as its dictionary, and end on a
/// byte boundary. Joined, they are one ordinary stream, whatever the number of threads.
pub(super) fn pack(plain: &[u8]) -> Vec<Vec<u8>> {
    const BLOCK_LEN: usize = 256 << 10;
    const WINDOW_LEN: usize = 32 << 10;
    /// Deflate with that window, at the best level.
    const HEADER: [u8; 2] = [0x78, 0xda];

    let pack_block = |start: usize| -> io::Result<Vec<u8>> {
        let end = plain.len().min(start + BLOCK_LEN);
        let mut deflate = Compress::new(Compression::best(), false);
        deflate.set_dictionary(&plain[start.saturating_sub(WINDOW_LEN)..start])?;
        let mut encoder = ZlibEncoder::new_with_compress(Vec::new(), deflate);
        encoder.write_all(&plain[start..end])?;
        if end == plain.len() {
            return encoder.finish();
        }
        encoder.flush()?;
        Ok(std::mem::take(encoder.get_mut()))
    };
    let starts = (0..plain.len()).into_par_iter().step_by(BLOCK_LEN).with_max_len(1);
    let blocks: io::Result<Vec<_>> = starts.map(pack_block).collect();
    let mut pieces = blocks.expect("writing to memory cannot fail");
    pieces.push(zlib_rs::adler32::adler32(1, plain).to_be_bytes().into());

    let mut start = Vec::new();
    push_number(&mut start, plain.len() as u64);
    push_number(&mut start, (HEADER.len() + pieces.iter().map(Vec::len).sum::<usize>()) as u64);
    start.extend(HEADER);
    pieces.insert(0, start);
    pieces
}

/// The plain bytes of the section at `cursor`.
pub(super) fn unpack(mut cursor: Cursor<'_>) -> Result<Vec<u8>> {
    const MAX_LEN: u64 = 4 << 30;
    /// Memory beyond this many times the packed size is taken only as it is filled.
    const USUAL_RATIO: u64 = 32;

    let start = cursor.offset();
    let (len, packed_len) = (cursor.uleb128()?, cursor.uleb128()?);
    let packed = cursor.bytes(packed_len)?;
    expect_end(&cursor)?;
    if len > MAX_LEN {
        return Err(Fault::at(start, Error::UnpacksTooLarge(len)));
    }
    let mut bytes = Vec::with_capacity(len.min(USUAL_RATIO * packed_len) as usize + 1);
    match flate2::bufread::ZlibDecoder::new(packed).take(len + 1).read_to_end(&mut bytes) {
        Ok(read) if read as u64 == len => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::OutOfMemory => Err(Fault::at(start, error)),
        _ => Err(Fault::at(start, Error::DamagedCompression)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_blocks_are_one_stream() {
        for len in [1, 256 << 10, 600_001] {
            let plain: Vec<u8> = (0..len).map(|n: u32| (n / 7 % 251) as u8).collect();
            assert!(unpack(Cursor::new(&pack(&plain).concat())).unwrap() == plain);
        }
    }
}
