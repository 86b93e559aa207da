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
}

impl<R> Files<R> {
    /// `None` if no path is given.
    pub(crate) fn find(
        paths: Vec<PathBuf>,
        output: &Output,
        convert: fn(Source) -> io::Result<R>,
    ) -> anyhow::Result<Option<Files<R>>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let list = InputList::new(InputArgs { inputs: paths, ..InputArgs::default() }, output)?;
        Ok(Some(Files { list, convert }))
    }

    /// Warns of the files that were empty, and fails if all were.
    pub(crate) fn finish(self) -> anyhow::Result<()> {
        self.list.finish()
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
        _ if Recording::is_likely_script(source.head()) => Ok(Recording::script(source)),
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
        kind if kind == FileKind::Unknown || kinds.contains(&kind) => Ok(source),
        other => Err(wrong_kind(other, expected)),
    }
}
