//! Memory that a queue keeps for its own use.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::driver::{Driver, Memory, Stream};
use crate::Result;
use crate::buffer::out_of_memory;

/// An allocation for the work of one stream, which starts empty and grows on demand.
pub(super) struct GrowableBuffer {
    stream: Stream,
    kind: Memory,
    held: Option<(NonNull<u8>, Layout)>,
}

// SAFETY: the buffer owns its memory.
unsafe impl Send for GrowableBuffer {}

impl GrowableBuffer {
    pub(super) fn new(stream: Stream, kind: Memory) -> Self {
        Self { stream, kind, held: None }
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.held.map_or(std::ptr::null_mut(), |(start, _)| start.as_ptr())
    }

    /// Makes the buffer large enough for `layout`, and returns its start. Growing loses the contents.
    ///
    /// # Safety
    ///
    /// `driver` created the buffer's stream. If the buffer is pinned, no queued work uses it.
    pub(super) unsafe fn reserve(&mut self, driver: &dyn Driver, layout: Layout) -> Result<*mut u8> {
        if !self.held.is_some_and(|(_, held)| held.size() >= layout.size() && held.align() >= layout.align())
        {
            let too_large = |layout: Layout| out_of_memory(driver.name(), layout.size());
            let layout = Layout::from_size_align(layout.size().max(4096), layout.align().max(64))
                .map_err(|_| too_large(layout))?;
            // SAFETY: `release` has the same conditions as this function.
            unsafe { self.release(driver) };
            // SAFETY: `driver` created the stream, and the size is not zero.
            let start = unsafe { driver.allocate(self.stream, self.kind, layout) }?;
            self.held = Some((start.ok_or_else(|| too_large(layout))?, layout));
        }
        Ok(self.start())
    }

    /// Frees the memory.
    ///
    /// # Safety
    ///
    /// As for [`reserve`](Self::reserve).
    pub(super) unsafe fn release(&mut self, driver: &dyn Driver) {
        if let Some((start, layout)) = self.held.take() {
            // SAFETY: `reserve` allocated the memory with these arguments, and no work uses it if it is pinned.
            unsafe { driver.free(self.stream, self.kind, start, layout) }
        }
    }
}
