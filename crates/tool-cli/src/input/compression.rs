//! Compressed inputs. Each is known by its full magic, since `BZ2_compressBlock` is a fine name
//! for the first function of a profile.

use std::io::{self, BufReader, Read};

pub(super) type Stream = Box<dyn Read + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub(super) fn of(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Compression::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
            // A block, or the end of an empty stream.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Compression::Bzip2)
            }
            _ => None,
        }
    }

    /// Unpacks `packed`, with all its members if several files were joined.
    pub(super) fn unpack(self, packed: Stream) -> io::Result<Stream> {
        let packed = BufReader::with_capacity(128 << 10, packed);
        let (format, decoder): (_, Stream) = match self {
            Compression::Gzip => ("gzip", Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
            Compression::Xz => {
                ("xz", Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed)))
            }
            Compression::Bzip2 => ("bzip2", Box::new(bzip2::bufread::MultiBzDecoder::new(packed))),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                // Profiles repeat themselves at long range, so people pack them with `zstd --long`.
                decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
                ("zstd", Box::new(decoder))
            }
        };
        Ok(Box::new(Unpacking { format, decoder }))
    }
}

/// Names the format in a decoder's errors, which alone can be as bare as "incomplete frame".
struct Unpacking {
    format: &'static str,
    decoder: Stream,
}

impl Read for Unpacking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let format = self.format;
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot unpack {format}: {error}"))
        };
        self.decoder.read(buffer).map_err(explain)
    }
}
