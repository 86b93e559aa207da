//! Large arrays that threads fill in side by side.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use profile_core::{HUGE_PAGE, wish_for_huge_pages};

/// An array of zeroes that costs nothing until it is written.
///
/// A `Vec` would be filled on one thread, a small page at a time, and those page faults take
/// longer than the decoding.
#[derive(Debug)]
pub(crate) struct Zeroed<T> {
    pages: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Zeroed<T> {
    pub(crate) fn new(len: usize) -> io::Result<Zeroed<T>> {
        let size = len.checked_mul(size_of::<T>()).ok_or(io::ErrorKind::OutOfMemory)?;
        // A huge page can take milliseconds to get, which is too much for a short end.
        let huge_len = size.saturating_add(HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
        // Linux aligns a mapping for huge pages only if its size is a multiple of theirs.
        let len_mapped = if huge_len > 0 { size.next_multiple_of(HUGE_PAGE) } else { size };
        let mut pages = MmapMut::map_anon(len_mapped)?;
        wish_for_huge_pages(&mut pages[..huge_len]);
        Ok(Zeroed { pages, len, item: PhantomData })
    }
}

impl<T: Pod> Deref for Zeroed<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Zeroed<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages[..self.len * size_of::<T>()])
    }
}
