//! Unpacking compressed inputs.

use std::io::{self, BufReader, Read};

use profile_core::Compression;

pub(super) type Stream = Box<dyn Read + Send>;

/// Unpacks `packed`, with all its members if several files were joined.
pub(super) fn unpack(compression: Compression, packed: Stream) -> io::Result<Stream> {
    let packed = BufReader::with_capacity(128 << 10, packed);
    let (format, decoder): (_, Stream) = match compression {
        Compression::Gzip => ("gzip", Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
        Compression::Xz => ("xz", Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed))),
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
