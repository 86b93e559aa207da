//! Inputs that are all fdata or all YAML. The first one that is not empty decides.

use std::io;

use anyhow::Context;
use parking_lot::Mutex;
use profile_core::count::Weight;
use profile_core::{FileKind, InputId, Inputs};
use tool_cli::{InputList, Source, wrong_kind};

pub(crate) struct Profiles<'a> {
    list: &'a InputList,
    /// [`FileKind::Fdata`] or [`FileKind::BoltYaml`].
    pub(crate) kind: FileKind,
    first: InputId,
    /// Kept open, since a pipe cannot be opened twice.
    first_source: Mutex<Option<Source>>,
}

impl<'a> Profiles<'a> {
    pub(crate) fn new(list: &'a InputList) -> anyhow::Result<Self> {
        let (mut kind, mut first, mut source) = (FileKind::Fdata, InputId(0), None);
        while first.0 < list.count() {
            source = list.open(first).with_context(|| list.name(first))?;
            if let Some(source) = &source {
                kind = profile_kind(source).with_context(|| list.name(first))?.unwrap_or(kind);
                break;
            }
            first.0 += 1;
        }
        Ok(Profiles { list, kind, first, first_source: Mutex::new(source) })
    }
}

/// `None` for text of no known kind. It may be a profile with a damaged first line, and the reader
/// says more exactly what is wrong with it.
fn profile_kind(source: &Source) -> io::Result<Option<FileKind>> {
    match source.kind() {
        kind @ (FileKind::Fdata | FileKind::BoltYaml) => Ok(Some(kind)),
        FileKind::Unknown => Ok(None),
        other => Err(wrong_kind(other, "a BOLT profile")),
    }
}

impl Inputs for Profiles<'_> {
    type Reader = Source;

    fn count(&self) -> usize {
        self.list.count()
    }

    fn open(&self, input: InputId) -> io::Result<Option<Source>> {
        if input <= self.first {
            return Ok(self.first_source.lock().take_if(|_| input == self.first));
        }
        let Some(source) = self.list.open(input)? else { return Ok(None) };
        match profile_kind(&source)? {
            Some(kind) if kind != self.kind => Err(io::Error::other(format!(
                "this is {kind}, but {} is {}; they cannot be merged (llvm-bolt -w converts fdata to YAML)",
                self.list.name(self.first),
                self.kind
            ))),
            _ => Ok(Some(source)),
        }
    }

    fn name(&self, input: InputId) -> String {
        self.list.name(input)
    }

    fn weight(&self, input: InputId) -> Weight {
        self.list.weight(input)
    }
}
