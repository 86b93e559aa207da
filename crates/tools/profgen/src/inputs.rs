//! Opening the inputs of each kind, and refusing those of another.

use std::io;
use std::path::PathBuf;

use perf_input::{Recording, unsymbolized};
use profile_core::{FileKind, InputId, Inputs};
use tool_cli::{InputArgs, InputList, Output, Source, wrong_kind};

/// Files, each of which `convert` checks and makes a reader of.
pub(crate) struct Files<R> {
    list: InputList,
    convert: fn(Source) -> io::Result<R>,
    is_only_kind: bool,
}

/// Finds the inputs of one kind.
pub(crate) struct Finder<'a> {
    pub(crate) output: &'a Output,
    /// Whether the run has no others.
    pub(crate) is_only_kind: bool,
}

impl Finder<'_> {
    /// `None` if no path is given.
    pub(crate) fn files<R>(
        &self,
        paths: &[PathBuf],
        convert: fn(Source) -> io::Result<R>,
    ) -> anyhow::Result<Option<Files<R>>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let args = InputArgs { inputs: paths.to_vec(), ..InputArgs::default() };
        let list = InputList::new(args, self.output)?;
        Ok(Some(Files { list, convert, is_only_kind: self.is_only_kind }))
    }
}

impl<R> Files<R> {
    /// Warns of the files that were empty, and says whether there were others. It is an error if
    /// the run has none.
    pub(crate) fn finish(self) -> anyhow::Result<bool> {
        if self.is_only_kind {
            self.list.finish().map(|()| true)
        } else {
            Ok(self.list.finish_part())
        }
    }
}

impl<R: io::Read + Send> Inputs for Files<R> {
    type Reader = R;

    fn count(&self) -> usize {
        self.list.count()
    }

    fn open(&self, input: InputId) -> io::Result<Option<R>> {
        self.list.open(input)?.map(self.convert).transpose()
    }

    fn name(&self, input: InputId) -> String {
        self.list.name(input)
    }
}

/// `perf.data` or a script, whichever option named it.
pub(crate) fn recording(source: Source) -> io::Result<Recording> {
    match source.kind() {
        FileKind::PerfData if Recording::is_perf_pipe(source.head()) => {
            Recording::perf_pipe(source)
        }
        FileKind::PerfData => Recording::perf_file(source.into_seekable()?),
        _ if Recording::is_likely_script(source.head()) => {
            check_line_ends(source).map(Recording::script)
        }
        _ => expect(source, &[FileKind::PerfScript], "a perf recording").map(Recording::script),
    }
}

pub(crate) fn fdata(source: Source) -> io::Result<Source> {
    expect(source, &[FileKind::Fdata], "a BOLT fdata profile")
}

pub(crate) fn unsymbolized(source: Source) -> io::Result<Source> {
    if unsymbolized::is_likely(source.head()) {
        return Ok(source);
    }
    expect(source, &[], "an unsymbolized profile")
}

/// Text of no known kind passes: it may be damaged, and its reader can name the line.
fn expect(source: Source, kinds: &[FileKind], expected: &str) -> io::Result<Source> {
    if unsymbolized::is_likely(source.head()) {
        return Err(io::Error::other(format!(
            "this is an unsymbolized profile, not {expected}; --unsymbolized-profile takes it"
        )));
    }
    match source.kind() {
        kind if kind == FileKind::Unknown || kinds.contains(&kind) => check_line_ends(source),
        other => Err(wrong_kind(other, expected)),
    }
}

fn check_line_ends(source: Source) -> io::Result<Source> {
    let first_line = source.head().split(|&byte| byte == b'\n').next().unwrap_or_default();
    if first_line.trim_ascii().contains(&b'\r') && !first_line.contains(&0) {
        return Err(io::Error::other(
            "lines end in a carriage return alone, where LF or CRLF is needed",
        ));
    }
    Ok(source)
}
