//! One input: a file, a pipe or standard input, compressed or not.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;
use profile_core::{Compression, FileKind};

use super::compression::{Stream, unpack};
use super::progress::Progress;
use crate::output::check_is_no_trace;
use crate::{UsageError, display_path};

/// An open input. Reading it gives its bytes, unpacked.
pub struct Source {
    /// The first bytes, which were read to tell what this is, and then the rest.
    bytes: io::Chain<io::Cursor<Vec<u8>>, Stream>,
    /// What `bytes` reads, unless it has to be unpacked.
    uncompressed: Option<Raw>,
}

impl Source {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Source> {
        Source::open_with_progress(path, None)
    }

    /// What messages call the input at `path`.
    pub fn name(path: &Path) -> String {
        if is_stdin(path) { "<stdin>".into() } else { display_path(path) }
    }

    /// Fails if more than one of a command's inputs is standard input.
    pub fn check_stdin_once(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<(), UsageError> {
        match paths.into_iter().filter(|path| is_stdin(path.as_ref())).count() {
            0 | 1 => Ok(()),
            _ => Err(UsageError("standard input (-) can be read only once".into())),
        }
    }

    pub(super) fn open_with_progress(
        path: &Path,
        progress: Option<Arc<Progress>>,
    ) -> io::Result<Source> {
        let file = if is_stdin(path) {
            File::from(io::stdin().as_fd().try_clone_to_owned()?)
        } else {
            File::open(path)?
        };
        check_is_no_trace(&file)?;
        let raw = Raw { file: Arc::new(file), progress };
        let source = Source::peeking(Box::new(raw.clone()))?;
        #[cfg(target_os = "linux")]
        if source.head().len() == FileKind::HEAD_LEN {
            // A wider pipe lets the writer run on while we parse. For a file this does nothing.
            let _ = nix::fcntl::fcntl(&raw.file, nix::fcntl::F_SETPIPE_SZ(1 << 20));
        }
        match Compression::of(source.head()) {
            Some(compression) => {
                let unpacked = Source::peeking(unpack(compression, Box::new(source))?)?;
                match Compression::of(unpacked.head()) {
                    Some(_) => Err(io::Error::other("this is compressed twice; unpack it once")),
                    None => Ok(unpacked),
                }
            }
            None => Ok(Source { uncompressed: Some(raw), ..source }),
        }
    }

    fn peeking(mut stream: Stream) -> io::Result<Source> {
        let mut head = Vec::with_capacity(FileKind::HEAD_LEN);
        stream.by_ref().take(FileKind::HEAD_LEN as u64).read_to_end(&mut head)?;
        if head.len() < FileKind::HEAD_LEN {
            // A terminal would wait for a second end of input.
            stream = Box::new(io::empty());
        }
        Ok(Source { bytes: io::Cursor::new(head).chain(stream), uncompressed: None })
    }

    /// The first [`FileKind::HEAD_LEN`] bytes, or all if there are fewer.
    pub fn head(&self) -> &[u8] {
        self.bytes.get_ref().0.get_ref()
    }

    /// What the input is.
    pub fn kind(&self) -> FileKind {
        FileKind::of(self.head())
    }

    /// Whether there is nothing in it but, at most, a byte order mark and a few blank lines.
    pub fn is_blank(&self) -> bool {
        self.head().len() < FileKind::HEAD_LEN
            && profile_core::text::lines(self.head()).next().is_none()
    }

    /// Whether it is a pipe or is compressed, so that [`Source::into_contents`] cannot map it.
    pub fn is_stream(&self) -> bool {
        self.plain_file().is_none()
    }

    /// The file, if this source was not read from and is all of it as it lies on disk. Asking
    /// only now spares each of thousands of small inputs two system calls.
    fn plain_file(&self) -> Option<&Raw> {
        self.uncompressed.as_ref().filter(|raw| {
            raw.file.metadata().is_ok_and(|file| file.is_file())
                && (&*raw.file).stream_position().is_ok_and(|at| at == self.head().len() as u64)
        })
    }

    /// All the bytes of a source that was not read from: mapped where possible, else read.
    #[allow(unsafe_code)]
    pub fn into_contents(mut self) -> io::Result<Contents> {
        if self.head().len() == FileKind::HEAD_LEN
            && let Some(Raw { file, progress }) = self.plain_file()
            // SAFETY: the file must not change while it is mapped. Our own tools replace files by
            // renaming; as with any linker, truncation by another process ends the run with SIGBUS.
            && let Ok(map) = unsafe { Mmap::map(&**file) }
        {
            if let Some(progress) = progress {
                progress.advance(map.len().saturating_sub(FileKind::HEAD_LEN));
            }
            return Ok(Contents(Storage::Mapped(map)));
        }
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// A source that was not read from, for a format that cannot be read in one pass. What is not
    /// a plain file is first copied to a temporary one.
    pub fn into_seekable(mut self) -> io::Result<impl Read + Seek + Send + 'static> {
        let mut raw = match self.plain_file() {
            Some(raw) => raw.clone(),
            None => {
                let mut copy = io::BufWriter::with_capacity(256 << 10, tempfile::tempfile()?);
                io::copy(&mut self, &mut copy)?;
                Raw { file: Arc::new(copy.into_inner()?), progress: None }
            }
        };
        raw.rewind()?;
        Ok(raw)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl profile_core::ReadWhole for Source {
    type Whole = Contents;

    fn head(&self) -> &[u8] {
        self.head()
    }

    fn into_whole(self) -> io::Result<Contents> {
        self.into_contents()
    }
}

pub(super) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The bytes of a file before unpacking, which are what the progress bar counts.
#[derive(Clone)]
struct Raw {
    file: Arc<File>,
    progress: Option<Arc<Progress>>,
}

impl Read for Raw {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(buffer)?;
        if let Some(progress) = &self.progress {
            progress.advance(len);
        }
        Ok(len)
    }
}

impl Seek for Raw {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// A whole input in memory.
pub struct Contents(Storage);

enum Storage {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Contents {
    /// Takes the pages of `part` out of this process's memory until they are touched again, if it
    /// lies in a mapped file.
    #[allow(unsafe_code)]
    #[cfg(feature = "elf")]
    pub(super) fn release_pages_of(&self, part: &[u8]) {
        if let Storage::Mapped(map) = &self.0
            && let Some(offset) = part.as_ptr().addr().checked_sub(map.as_ptr().addr())
            && offset + part.len() <= map.len()
        {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the map is read-only and backed by its file, so borrowed bytes keep their
            // values. If the advice is not taken, the pages merely stay.
            let _ = unsafe { map.unchecked_advise_range(advice, offset, part.len()) };
        }
    }
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Contents {
        Contents(Storage::Read(bytes))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => map,
            Storage::Read(bytes) => bytes,
        }
    }
}
