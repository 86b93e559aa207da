/// The size of a huge page where small ones have 4 KiB.
pub const HUGE_PAGE: usize = 2 << 20;

/// Asks Linux to back `memory`, which is about to be filled, with huge pages where they fit.
/// That saves a fault for each small page. Elsewhere, this does nothing.
#[allow(unsafe_code)]
pub fn wish_for_huge_pages<T>(memory: &mut [T]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let gap = start.align_offset(HUGE_PAGE);
    if let _len @ HUGE_PAGE.. = size_of_val(memory).saturating_sub(gap) {
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies in `memory`, and this advice changes no byte.
        unsafe {
            libc::madvise(start.add(gap).cast(), _len, libc::MADV_HUGEPAGE);
        }
    }
}

/// An empty vector with room for `capacity` items, most of which are about to be added.
pub fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    wish_for_huge_pages(items.spare_capacity_mut());
    items
}
