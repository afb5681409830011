//! The allocator of host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::Result;

/// The alignment that the system's allocator gives any block. Asking for more is avoided, because glibc seldom reuses
/// an over-aligned block, and a loop over a temporary would grow the heap.
const BASE_ALIGNMENT: usize = 16;

/// The alignment that an allocation gets, and the layout of the padded block that holds it. The padding also stores the
/// block's address. A view starts on a cache line, so that no vector access straddles two lines.
fn padded(layout: Layout) -> Option<(usize, Layout)> {
    let align = layout.align().max(64);
    Some((align, Layout::from_size_align(layout.size().checked_add(align)?, BASE_ALIGNMENT).ok()?))
}

pub(crate) fn allocate(layout: Layout) -> Option<NonNull<u8>> {
    let (align, block) = padded(layout)?;
    // SAFETY: the padding makes the size nonzero.
    let base = NonNull::new(unsafe { alloc::alloc(block) })?;
    // SAFETY: the gap is at most `align` bytes, which is the padding.
    let start = unsafe { base.add(align - base.addr().get() % align) };
    ask_for_huge_pages(start, layout.size());
    // SAFETY: the gap is at least `BASE_ALIGNMENT` bytes, so it has room for an address.
    unsafe { start.cast::<NonNull<u8>>().sub(1).write(base) };
    Some(start)
}

/// Asks for huge pages under a large allocation, since many systems give them only on request. They save most page
/// faults of a new view, and most TLB misses.
fn ask_for_huge_pages(start: NonNull<u8>, size: usize) {
    const PAGE: usize = 2 << 20;
    if size >= 4 * PAGE {
        let gap = start.align_offset(PAGE);
        #[cfg(target_os = "linux")]
        // SAFETY: the pages lie within the allocation. The advice changes none of their bytes, and may be refused.
        unsafe {
            libc::madvise(start.add(gap).as_ptr().cast(), (size - gap) / PAGE * PAGE, libc::MADV_HUGEPAGE)
        };
    }
}

/// # Safety
///
/// `start` came from [`allocate`] with this layout, and is not used again.
pub(crate) unsafe fn free(start: NonNull<u8>, layout: Layout) {
    let (_, block) = padded(layout).expect("`allocate` accepted it");
    // SAFETY: `allocate` stored the block's address just before `start`, and allocated the block with this layout.
    unsafe { alloc::dealloc(start.cast::<*mut u8>().sub(1).read(), block) }
}

/// A vector of `len` copies of `value`, for scratch that grows with the input. `purpose` names it in the error.
///
/// # Errors
///
/// If there is not enough memory.
pub fn try_vec<T: Clone>(len: usize, value: T, purpose: &str) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).map_err(|_| {
        let bytes = len as u128 * size_of::<T>() as u128;
        err!(OutOfMemory, "the host is out of memory for {purpose}: {bytes} bytes requested")
    })?;
    elements.resize(len, value);
    Ok(elements)
}
