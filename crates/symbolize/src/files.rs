//! The other files that a binary's DWARF may be spread over.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// An ELF file that holds DWARF.
pub trait File: Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Its contents.
    fn bytes(&self) -> &[u8];
}

/// Finds the files that go with one binary. By default there are none.
pub trait Files: Sync {
    /// The `.dwp` file that holds the binary's split units.
    fn package(&self) -> Option<&dyn File> {
        None
    }

    /// The file with the DWARF that `dwz` found in several binaries.
    fn supplement(&self) -> Option<&dyn File> {
        None
    }

    /// Opens the `.dwo` file that a compiler running in a directory wrote under a name.
    fn open_split_unit(&self, _directory: &[u8], _name: &[u8]) -> io::Result<Box<dyn File>> {
        Err(io::Error::new(io::ErrorKind::NotFound, "the binary's split DWARF is not at hand"))
    }

    /// Called after every few megabytes that are read: the pages of mapped files that were touched
    /// so far need not stay in memory.
    fn release_pages(&self) {}
}

/// Calls [`Files::release_pages`] when it is due.
pub(crate) struct PageBudget<'a> {
    files: &'a dyn Files,
    touched: AtomicUsize,
}

impl<'a> PageBudget<'a> {
    const LIMIT: usize = 8 << 20;

    /// The kernel maps the neighbours of a touched page too.
    const LEAST_TOUCH: usize = 64 << 10;

    pub(crate) fn new(files: &'a dyn Files) -> Self {
        PageBudget { files, touched: AtomicUsize::new(0) }
    }

    /// Counts a look at the start of a unit of `len` bytes.
    pub(crate) fn spend_on_header(&self, len: usize) {
        self.spend(len.min(Self::LEAST_TOUCH));
    }

    /// Counts a read of `len` bytes.
    pub(crate) fn spend(&self, len: usize) {
        if self.touched.fetch_add(len, Relaxed) % Self::LIMIT + len >= Self::LIMIT {
            self.files.release_pages();
        }
    }
}

impl Drop for PageBudget<'_> {
    fn drop(&mut self) {
        self.files.release_pages();
    }
}
