//! Hints that memory will soon be read. Where Rust has no such hint, they do nothing.

/// Fetches the first two kilobytes of `items`. From there on the processor sees the pattern.
#[inline]
pub fn prefetch<T>(items: &[T]) {
    const CACHE_LINE: usize = 64;
    for offset in (0..size_of_val(items).min(2 << 10)).step_by(CACHE_LINE) {
        prefetch_one(items.as_ptr().wrapping_byte_add(offset));
    }
}

/// Fetches the cache line in which an item starts.
#[inline]
#[allow(unsafe_code)]
pub fn prefetch_one<T>(_item: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault or change memory, and every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_item.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}
