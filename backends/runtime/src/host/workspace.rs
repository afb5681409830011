//! Host memory that a space keeps from one launch to the next.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::PoisonError;

use super::{Host, memory};

pub(super) struct Allocation(NonNull<u8>, Layout);

// SAFETY: it owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `Host::workspace` allocated it so.
        unsafe { memory::free(self.0, self.1) }
    }
}

/// Uninitialised memory, which goes back to its space when it is dropped.
pub struct Workspace<'a> {
    host: &'a Host,
    allocation: Option<Allocation>,
}

impl Host {
    /// Memory for one launch; none if there is not enough. `layout` is not empty.
    pub fn workspace(&self, layout: Layout) -> Option<Workspace<'_>> {
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).take();
        let fits = |Allocation(_, held): &_| held.size() >= layout.size() && held.align() >= layout.align();
        let allocation =
            spare.filter(fits).or_else(|| Some(Allocation(memory::allocate(layout)?, layout)))?;
        Some(Workspace { host: self, allocation: Some(allocation) })
    }
}

impl Workspace<'_> {
    /// The first byte.
    pub fn start(&self) -> *mut u8 {
        self.allocation.as_ref().expect("it is held until the drop").0.as_ptr()
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        *self.host.spare.lock().unwrap_or_else(PoisonError::into_inner) = self.allocation.take();
    }
}
