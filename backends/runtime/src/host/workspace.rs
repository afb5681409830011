//! Host memory that a space keeps from one launch to the next.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::{Host, memory};
use crate::locked;

/// Owned host memory, and its layout.
pub(crate) struct Allocation(NonNull<u8>, Layout);

impl Allocation {
    /// Copies `size` bytes at `source` into a new allocation with this alignment.
    ///
    /// # Safety
    ///
    /// `source` is valid for `size` bytes, and `align` is a power of two.
    pub(crate) unsafe fn copy_of(source: *const u8, size: usize, align: usize) -> Self {
        let layout = Layout::from_size_align(size.max(1), align).expect("it is the layout of a type");
        let start = memory::allocate(layout).unwrap_or_else(|| std::alloc::handle_alloc_error(layout));
        // SAFETY: `source` is valid for `size` bytes, and the target is a new allocation of at least that size.
        unsafe { start.as_ptr().copy_from_nonoverlapping(source, size) };
        Self(start, layout)
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

// SAFETY: an allocation owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `memory::allocate` gave this address for this layout.
        unsafe { memory::free(self.0, self.1) }
    }
}

/// Uninitialised memory, which goes back to its space when it is dropped.
pub struct Workspace<'a> {
    host: &'a Host,
    allocation: Option<Allocation>,
}

impl Host {
    /// Returns memory for one launch, or `None` if there is not enough. The size of `layout` must not be zero.
    pub fn workspace(&self, layout: Layout) -> Option<Workspace<'_>> {
        let spare = locked(&self.spare).take();
        let fits = |Allocation(_, borrowed): &_| {
            borrowed.size() >= layout.size() && borrowed.align() >= layout.align()
        };
        let allocation =
            spare.filter(fits).or_else(|| Some(Allocation(memory::allocate(layout)?, layout)))?;
        Some(Workspace { host: self, allocation: Some(allocation) })
    }
}

impl Workspace<'_> {
    /// The first byte.
    pub fn start(&self) -> *mut u8 {
        self.allocation.as_ref().expect("it is held until the drop").start()
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        *locked(&self.host.spare) = self.allocation.take();
    }
}
