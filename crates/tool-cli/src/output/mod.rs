//! Where the result goes. A file is replaced only by a complete result.

mod blocks;
mod signals;

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, bail};
use profile_core::FileKind;
use tempfile::NamedTempFile;

use self::blocks::BlockWriter;
use self::signals::RemoveOnSignal;
use crate::{UsageError, display_path};

/// How the name of an unfinished result starts and ends.
const TEMPORARY: (&str, &str) = (".pgokit-", ".tmp");

static TRACE: OnceLock<Output> = OnceLock::new();

/// What a result is written to. It is buffered.
pub type Writer<'a> = dyn Write + Send + 'a;

/// The option that names the output.
#[derive(clap::Args, Debug)]
#[command(about = None, long_about = None)]
pub struct OutputArgs {
    /// Write to FILE instead of standard output; it may be one of the inputs
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    /// The output that `-o` names; without a path, or with `-`, standard output.
    ///
    /// A file that cannot be created fails here, before hours of work go into it.
    pub fn open(&self) -> anyhow::Result<Output> {
        let output = Output::at(self.output.as_deref())?;
        if TRACE.get().is_some_and(|trace| trace.collides_with(&output)) {
            bail!(UsageError(format!("{}: two outputs cannot go to one file", output.name)));
        }
        Ok(output)
    }
}

/// The destination of a result. Nothing is touched until [`Output::write`].
#[derive(Clone, Debug)]
pub struct Output {
    name: String,
    destination: Destination,
    /// What is there now.
    existing: Option<Metadata>,
}

#[derive(Clone, Debug)]
enum Destination {
    Stdout,
    /// A device, a FIFO or an inherited descriptor, which cannot be replaced.
    Direct(PathBuf),
    /// A regular file, present or not, with symbolic links followed.
    Replace(PathBuf),
}

impl Output {
    /// Standard output.
    pub fn stdout() -> Output {
        let existing = stdout_file().and_then(|file| file.metadata()).ok();
        Output { name: "<stdout>".into(), destination: Destination::Stdout, existing }
    }

    /// The output of `--time-trace`, which no result may share.
    pub(crate) fn for_trace(path: &Path) -> anyhow::Result<Output> {
        let trace = Output::at(Some(path))?;
        Ok(TRACE.get_or_init(|| trace).clone())
    }

    fn collides_with(&self, other: &Output) -> bool {
        let place = |output: &Output| match &output.destination {
            Destination::Replace(path) => {
                Some(directory_of(path).canonicalize().ok()?.join(path.file_name()?))
            }
            _ => None,
        };
        self.is_stdout() && other.is_stdout()
            || other.existing.as_ref().is_some_and(|file| self.is_same_file(file))
            || place(self).is_some_and(|ours| place(other) == Some(ours))
    }

    fn at(path: Option<&Path>) -> anyhow::Result<Output> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
            return Ok(Output::stdout());
        };
        let name = display_path(path);
        if path.is_dir() || name.ends_with('/') {
            bail!("{name}: this is a directory; the output must be a file");
        }
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.with_context(|| name.clone())?),
        };
        let destination = match follow_links(path) {
            Some(target) if existing.as_ref().is_none_or(Metadata::is_file) => {
                if let Some(kind @ (FileKind::Elf | FileKind::PerfData)) = kind_of(&target) {
                    bail!("{name}: this is {kind}, which no result should replace; name another");
                }
                temporary_beside(&target).with_context(|| name.clone())?;
                Destination::Replace(target)
            }
            _ => Destination::Direct(path.to_owned()),
        };
        Ok(Output { name, destination, existing })
    }

    /// Whether this is standard output.
    pub fn is_stdout(&self) -> bool {
        matches!(self.destination, Destination::Stdout)
    }

    /// Fails if the output is a terminal, which a binary format would garble.
    /// `remedy` says how to get text instead, as in "or ask for --text".
    pub fn refuse_terminal(&self, remedy: &str) -> Result<(), UsageError> {
        if self.is_stdout() && io::stdout().is_terminal() {
            return Err(UsageError(format!(
                "binary output does not go to a terminal; give -o FILE {remedy}"
            )));
        }
        Ok(())
    }

    /// Has `write` produce the whole result. If that fails, or the process is interrupted, an
    /// existing file stays as it was.
    pub fn write(
        self,
        write: impl FnOnce(&mut Writer<'_>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        self.stage(write)?.commit()
    }

    /// The first half of [`Output::write`]: a file is not replaced until [`Staged::commit`].
    pub fn stage(
        self,
        write: impl FnOnce(&mut Writer<'_>) -> io::Result<()>,
    ) -> anyhow::Result<Staged> {
        let fill = |file: &File| {
            let mut out = BlockWriter::new(file);
            write(&mut out)?;
            out.flush()
        };
        let replacement = match self.destination {
            Destination::Stdout => stdout_file().and_then(|file| fill(&file)).map(|()| None),
            Destination::Direct(path) => {
                File::options().append(true).open(path).and_then(|file| fill(&file)).map(|()| None)
            }
            Destination::Replace(path) => {
                temporary_beside(&path).and_then(|(temporary, cleanup)| {
                    if let Some(existing) = &self.existing {
                        temporary.as_file().set_permissions(existing.permissions())?;
                    }
                    fill(temporary.as_file())?;
                    Ok(Some((temporary, cleanup, path)))
                })
            }
        };
        Ok(Staged { replacement: replacement.with_context(|| self.name.clone())?, name: self.name })
    }

    /// Whether `file` is the regular file that the result will replace or go into.
    pub(crate) fn is_same_file(&self, file: &Metadata) -> bool {
        let is_file = |ours: &Metadata| {
            ours.is_file() && (ours.dev(), ours.ino()) == (file.dev(), file.ino())
        };
        self.existing.as_ref().is_some_and(is_file)
    }
}

/// A result that is written, and has yet to take the place of its file.
#[must_use = "dropping it discards the result"]
pub struct Staged {
    name: String,
    replacement: Option<(NamedTempFile, RemoveOnSignal, PathBuf)>,
}

impl Staged {
    /// Closes the result and puts it in place.
    pub fn commit(self) -> anyhow::Result<()> {
        let Some((temporary, _cleanup, path)) = self.replacement else { return Ok(()) };
        let (file, temporary) = temporary.into_parts();
        // Network file systems report a failed write only now, and `drop` would hide it.
        let closed = nix::unistd::close(file).map_err(io::Error::from);
        closed.and_then(|()| Ok(temporary.persist(path)?)).context(self.name)
    }
}

/// What the file at `path` is, if it can be read.
fn kind_of(path: &Path) -> Option<FileKind> {
    let mut magic = [0; 8];
    File::open(path).ok()?.read_exact(&mut magic).ok()?;
    Some(FileKind::of(&magic))
}

/// Fails if the trace would replace `input`.
pub(crate) fn check_is_no_trace(input: &File) -> io::Result<()> {
    match TRACE.get() {
        Some(trace) if trace.is_same_file(&input.metadata()?) => {
            Err(io::Error::other("--time-trace would replace this input"))
        }
        _ => Ok(()),
    }
}

/// Standard output without the standard library's line buffer, which scans every byte.
fn stdout_file() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// The file that `path` leads to, present or not. `None` if it stands for an open descriptor, as
/// `/dev/stdout` does: whoever opened that would not see a replacement.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    // `fs::metadata` has already refused a circle of links.
    while !path.starts_with("/dev/fd") && !path.starts_with("/proc/self/fd") {
        match fs::read_link(&path) {
            Ok(target) => path.set_file_name(target),
            Err(_) => return Some(path),
        }
    }
    None
}

/// Whether `path` is a result that another run is writing, or that a killed one left behind.
pub(crate) fn is_unfinished(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(TEMPORARY.0) && name.ends_with(TEMPORARY.1))
}

fn directory_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path) -> io::Result<(NamedTempFile, RemoveOnSignal)> {
    let mut cleanup = None;
    let temporary = tempfile::Builder::new().prefix(TEMPORARY.0).suffix(TEMPORARY.1).make_in(
        directory_of(path),
        |path| {
            drop(cleanup.take());
            cleanup = Some(RemoveOnSignal::new(path)?);
            // Unlike tempfile's own files, this gets the mode of an ordinary new file.
            File::create_new(path)
        },
    )?;
    Ok((temporary, cleanup.expect("the file was made by the closure above")))
}
