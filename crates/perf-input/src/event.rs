//! What a recording holds, in either format.

use std::fmt;

/// A process id. The kernel's own mappings belong to -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pid(pub i32);

/// One taken branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Branch {
    /// The address of the branch instruction.
    pub from: u64,
    /// The address that it went to.
    pub to: u64,
}

/// A build id as perf keeps it: 20 bytes at most.
#[derive(Clone, Copy, Debug)]
pub struct BuildId {
    bytes: [u8; BuildId::MAX_LEN],
    len: u8,
}

impl BuildId {
    pub(crate) const MAX_LEN: usize = 20;

    /// `None` if `id` is empty or all zeros, as for a file that has none.
    pub fn new(id: &[u8]) -> Option<BuildId> {
        let id = &id[..id.len().min(Self::MAX_LEN)];
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..id.len()].copy_from_slice(id);
        (bytes != [0; Self::MAX_LEN]).then_some(BuildId { bytes, len: id.len() as u8 })
    }
}

/// Before Linux 5.10 perf padded short ids with zeros, so the length does not count.
impl PartialEq for BuildId {
    fn eq(&self, other: &BuildId) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes[..usize::from(self.len)].iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Whatever happens between samples that bears on them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Event<'a> {
    /// A process maps code.
    Map(Mapping<'a>),
    /// A process starts with a copy of its parent's mappings.
    Fork { child: Pid, parent: Pid },
    /// A process drops all its mappings.
    Exec(Pid),
    /// The file at `path` has this id.
    Identify { path: &'a [u8], id: BuildId },
    /// The kernel could not record this many samples or events.
    Lost(u64),
}

/// Part of a file, mapped for execution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mapping<'a> {
    pub(crate) pid: Pid,
    pub(crate) start: u64,
    pub(crate) len: u64,
    pub(crate) file_offset: u64,
    pub(crate) build_id: Option<BuildId>,
    pub(crate) path: &'a [u8],
}

/// What perf calls the kernel's image.
pub(crate) const KERNEL_PATH: &[u8] = b"[kernel.kallsyms]";

impl<'a> Mapping<'a> {
    /// For the kernel's image, the symbol that anchors the mapping, which may be empty.
    pub(crate) fn kernel_anchor(&self) -> Option<&'a [u8]> {
        self.path.strip_prefix(KERNEL_PATH)
    }

    /// The path that an [`Event::Identify`] gives for this file.
    pub(crate) fn identified_path(&self) -> &'a [u8] {
        if self.kernel_anchor().is_some() { KERNEL_PATH } else { self.path }
    }
}

/// A sample at its run-time addresses. One value is filled again and again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RawSample {
    pub(crate) pid: Option<Pid>,
    pub(crate) ip: Option<u64>,
    /// How often it was taken.
    pub(crate) count: u64,
    /// The leaf first, then return addresses.
    pub(crate) stack: Vec<u64>,
    /// The newest first.
    pub(crate) branches: Vec<Branch>,
}
