//! Inputs that are all fdata or all YAML. The first one that is not empty decides.

use std::io;

use anyhow::Context;
use parking_lot::Mutex;
use profile_core::count::Weight;
use profile_core::{FileKind, InputId, Inputs};
use tool_cli::{InputList, Source, wrong_kind};

pub(crate) struct Profiles<'a> {
    list: &'a InputList,
    first: InputId,
    first_kind: FileKind,
    /// Kept open, since a pipe cannot be opened twice.
    first_source: Mutex<Option<Source>>,
}

impl<'a> Profiles<'a> {
    pub(crate) fn new(list: &'a InputList) -> anyhow::Result<Self> {
        let (mut first_kind, mut first, mut source) = (FileKind::Unknown, InputId(0), None);
        while first.0 < list.count() {
            source = list.open(first).with_context(|| list.name(first))?;
            if let Some(source) = &source {
                first_kind = profile_kind(source).with_context(|| list.name(first))?;
                break;
            }
            first.0 += 1;
        }
        Ok(Profiles { list, first, first_kind, first_source: Mutex::new(source) })
    }

    pub(crate) fn are_yaml(&self) -> bool {
        self.first_kind == FileKind::BoltYaml
    }
}

/// Text of no known kind passes. It may be a profile with a damaged first line, and the reader
/// says more exactly what is wrong with it.
fn profile_kind(source: &Source) -> io::Result<FileKind> {
    match source.kind() {
        kind @ (FileKind::Fdata | FileKind::BoltYaml | FileKind::Unknown) => Ok(kind),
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
        match (profile_kind(&source)?, self.are_yaml()) {
            (kind @ FileKind::Fdata, true) | (kind @ FileKind::BoltYaml, false) => {
                Err(io::Error::other(format!(
                    "this is {kind}, but {} is {}; they cannot be merged (llvm-bolt -w converts fdata to YAML)",
                    self.list.name(self.first),
                    self.first_kind
                )))
            }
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
