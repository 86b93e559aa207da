/// Asks the processor to fetch the first two kilobytes of `items`, which will soon be needed.
/// From there on it sees the pattern by itself. Where Rust has no such hint, this does nothing.
#[inline]
#[allow(unsafe_code)]
pub fn prefetch<T>(items: &[T]) {
    const CACHE_LINE: usize = 64;
    for offset in (0..size_of_val(items).min(2 << 10)).step_by(CACHE_LINE) {
        let _address = items.as_ptr().cast::<i8>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch cannot fault or change memory, and every x86-64 has SSE.
        unsafe {
            std::arch::x86_64::_mm_prefetch(_address, std::arch::x86_64::_MM_HINT_T0);
        }
    }
}
