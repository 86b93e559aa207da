//! The binary whose samples are wanted, and which of a recording's mappings are its own.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;

use crate::event::{BuildId, Event, Mapping, Pid};
use crate::spaces::{Change, Window};

/// The binary whose samples are wanted.
#[derive(Clone, Debug)]
pub struct Target {
    /// The last part of its path. Where build ids do not decide, a mapping needs one of these.
    pub names: Vec<Vec<u8>>,
    /// Its build id.
    pub build_id: Option<BuildId>,
    /// Its executable segments, by address.
    pub segments: Vec<Segment>,
    /// How it gets into memory.
    pub placement: Placement,
    /// The only process that counts.
    pub pid: Option<Pid>,
}

/// An executable `PT_LOAD`.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// The link-time address of its first page.
    pub address: u64,
    /// Where that page lies in the file.
    pub file_offset: u64,
    /// The bytes from there to its end.
    pub len: u64,
}

/// How a binary gets into memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// At its link-time addresses, so no mapping is needed.
    Fixed,
    /// Wherever each process maps it.
    Movable,
    /// Once, for all processes. perf anchors the mapping at one of two symbols.
    Kernel {
        /// The link-time address of `_text`.
        text: Option<u64>,
        /// The link-time address of `_stext`.
        stext: Option<u64>,
    },
}

/// How a recording's mappings compared with the target.
#[derive(Clone, Debug, Default)]
pub struct Matches {
    /// The mappings of the target's code.
    pub count: u64,
    /// The first file that has the target's name but another build id.
    pub other_build: Option<(BString, BuildId)>,
    /// The names of the first few other files, programs rather than libraries.
    pub other_names: BTreeSet<BString>,
}

/// Turns the events of one recording, in order, into changes of address spaces.
pub(crate) struct Matcher<'a> {
    target: &'a Target,
    build_ids: FxHashMap<Vec<u8>, BuildId>,
    pub(crate) matches: Matches,
}

impl<'a> Matcher<'a> {
    const MAX_OTHER_NAMES: usize = 20;

    pub(crate) fn new(target: &'a Target) -> Matcher<'a> {
        Matcher { target, build_ids: FxHashMap::default(), matches: Matches::default() }
    }

    pub(crate) fn change(&mut self, event: &Event<'_>) -> Option<Change> {
        match *event {
            Event::Map(mapping) => Some(self.map(&mapping)),
            Event::Fork { child, parent } => Some(Change::Fork { child, parent }),
            Event::Exec(pid) => Some(Change::Exec(pid)),
            Event::Identify { path, id } => {
                self.build_ids.insert(path.to_vec(), id);
                None
            }
            Event::Lost(_) => None,
        }
    }

    fn map(&mut self, mapping: &Mapping<'_>) -> Change {
        let windows =
            if self.is_target(mapping) { self.target.windows(mapping) } else { Box::default() };
        let Mapping { pid, start, len, path, .. } = *mapping;
        if windows.is_empty() {
            // Programs move their own code to huge pages by mapping memory over it.
            let is_anonymous = [&b"//anon"[..], b"/anon_hugepage", b"[anon", b"/memfd:"]
                .iter()
                .any(|prefix| path.starts_with(prefix));
            return Change::MapOther { pid, range: start..start.saturating_add(len), is_anonymous };
        }
        let is_kernel = matches!(self.target.placement, Placement::Kernel { .. });
        self.matches.count += 1;
        if is_kernel { Change::MapKernel(windows) } else { Change::MapTarget { pid, windows } }
    }

    fn is_target(&mut self, mapping: &Mapping<'_>) -> bool {
        let path = mapping.path.strip_suffix(b" (deleted)").unwrap_or(mapping.path);
        let name = path.rsplit_once_str("/").map_or(path, |(_, name)| name);
        let wants_kernel = matches!(self.target.placement, Placement::Kernel { .. });
        if wants_kernel != mapping.kernel_anchor().is_some() {
            return false;
        }
        let has_name = wants_kernel || self.target.names.iter().any(|own| own == name);
        let recorded =
            mapping.build_id.or_else(|| self.build_ids.get(mapping.identified_path()).copied());
        let is_target = recorded.zip(self.target.build_id).map_or(has_name, |(a, b)| a == b);
        if is_target {
            return true;
        }
        if let Some(id) = recorded.filter(|_| has_name) {
            self.matches.other_build.get_or_insert_with(|| (path.into(), id));
        } else if self.matches.other_names.len() < Self::MAX_OTHER_NAMES
            && !name.starts_with(b"[")
            && !name.contains_str(".so")
            && !name.contains_str(".ko")
        {
            self.matches.other_names.insert(name.into());
        }
        false
    }
}

impl Target {
    /// Where the code lies if it is moved up by `bias`.
    pub(crate) fn windows_moved_by(&self, bias: u64) -> Box<[Window]> {
        let window = |segment: &Segment| {
            Window::new(segment.address.wrapping_add(bias), segment.len, segment.address)
        };
        self.segments.iter().map(window).collect()
    }

    /// The code that `mapping` shows.
    fn windows(&self, mapping: &Mapping<'_>) -> Box<[Window]> {
        if let Placement::Kernel { text, stext } = self.placement {
            let symbol = match mapping.kernel_anchor() {
                Some(b"_text") => text,
                Some(b"_stext") => stext,
                _ => None,
            };
            let linked = symbol.or(self.segments.first().map(|first| first.address));
            // In place of a file offset, perf gives the anchor's run-time address.
            let is_anchor = mapping.file_offset.wrapping_sub(mapping.start) < mapping.len;
            let loaded = if is_anchor { mapping.file_offset } else { mapping.start };
            return self.windows_moved_by(loaded.wrapping_sub(linked.unwrap_or(0)));
        }
        let shown = |segment: &Segment| {
            let start = segment.file_offset.max(mapping.file_offset);
            let end = (segment.file_offset.saturating_add(segment.len))
                .min(mapping.file_offset.saturating_add(mapping.len));
            let len = end.checked_sub(start).filter(|&len| len > 0)?;
            let loaded = mapping.start.checked_add(start - mapping.file_offset)?;
            Some(Window::new(
                loaded,
                len,
                segment.address.checked_add(start - segment.file_offset)?,
            ))
        };
        self.segments.iter().filter_map(shown).collect()
    }
}
