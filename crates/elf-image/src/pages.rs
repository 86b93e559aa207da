//! Giving back the memory of a mapped file.

use std::fmt;

/// The owner of a file's bytes. If they are mapped, every page that was read counts as the
/// process's memory until it is released.
pub trait Pages: Sync {
    /// `bytes` will not be needed soon. They stay valid, and may be none of the file's.
    fn release(&self, bytes: &[u8]);
}

impl fmt::Debug for dyn Pages + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pages")
    }
}

/// Bytes that are not mapped.
pub(crate) struct Resident;

impl Pages for Resident {
    fn release(&self, _: &[u8]) {}
}
