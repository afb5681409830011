//! The allocator of host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::Result;

/// What the system's allocator gives any block. glibc seldom reuses one that it has aligned further, so that a loop
/// over a temporary would grow the heap.
const BASE_ALIGNMENT: usize = 16;

/// The alignment of a view, and the block that has room for it behind the block's own address. A view starts on a cache
/// line, so that no vector access straddles two.
fn padded(layout: Layout) -> Option<(usize, Layout)> {
    let align = layout.align().max(64);
    Some((align, Layout::from_size_align(layout.size().checked_add(align)?, BASE_ALIGNMENT).ok()?))
}

pub(crate) fn allocate(layout: Layout) -> Option<NonNull<u8>> {
    let (align, block) = padded(layout)?;
    // SAFETY: the size is not zero. The gap is from `BASE_ALIGNMENT` to `align` bytes, so it has room for an address.
    unsafe {
        let base = NonNull::new(alloc::alloc(block))?;
        let start = base.add(align - base.addr().get() % align);
        ask_for_huge_pages(start, layout.size());
        start.cast::<NonNull<u8>>().sub(1).write(base);
        Some(start)
    }
}

/// Many systems give huge pages only on request. They save most page faults of a new view, and most misses of the TLB.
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
    // SAFETY: the caller's promise.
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
