//! Asking for memory before it is read.

use std::ops::RangeInclusive;

/// Bytes that the processor loads at once.
const LINE: usize = 64;

/// Starts loading an element into the cache. The index may be out of range.
#[inline]
pub fn prefetch<T>(list: &[T], index: usize) {
    let _address = list.as_ptr().wrapping_add(index);
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

#[inline]
pub fn prefetch_all<T>(list: &[T], indices: RangeInclusive<usize>) {
    let (first, last) = indices.into_inner();
    (first..last).step_by((LINE / size_of::<T>()).max(1)).for_each(|index| prefetch(list, index));
    prefetch(list, last);
}
