//! Memory that a queue keeps for its own use.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::driver::{Driver, Stream};
use crate::buffer::out_of_memory;
use crate::{Place, Result};

/// An allocation that grows on demand.
pub(super) struct Region {
    place: Place,
    borrowed: Option<(NonNull<u8>, Layout)>,
}

// SAFETY: it owns its memory.
unsafe impl Send for Region {}

impl Region {
    /// `place` is the device, or pinned.
    pub(super) fn new(place: Place) -> Self {
        Self { place, borrowed: None }
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.borrowed.map_or(std::ptr::null_mut(), |(start, _)| start.as_ptr())
    }

    /// Makes the region hold `layout`. If it has to grow, its contents are lost.
    ///
    /// # Safety
    ///
    /// `driver` and its `stream` are the same in every call, and no queued work uses a pinned region.
    pub(super) unsafe fn reserve(
        &mut self,
        driver: &dyn Driver,
        stream: Stream,
        layout: Layout,
    ) -> Result<*mut u8> {
        let holds = |(_, borrowed): (_, Layout)| {
            borrowed.size() >= layout.size() && borrowed.align() >= layout.align()
        };
        if !self.borrowed.is_some_and(holds) {
            let layout = Layout::from_size_align(layout.size().max(4096), layout.align().max(64))
                .map_err(|_| out_of_memory(driver.name(), layout.size()))?;
            // SAFETY: the caller's promise.
            let start = unsafe {
                self.release(driver, stream);
                if self.place == Place::Device {
                    driver.allocate(stream, layout)
                } else {
                    driver.allocate_mapped(layout)
                }
            };
            self.borrowed =
                Some((start?.ok_or_else(|| out_of_memory(driver.name(), layout.size()))?, layout));
        }
        Ok(self.start())
    }

    /// # Safety
    ///
    /// As for [`reserve`](Self::reserve).
    pub(super) unsafe fn release(&mut self, driver: &dyn Driver, stream: Stream) {
        // SAFETY: `reserve` allocated it in this way.
        unsafe {
            match self.borrowed.take() {
                Some((start, layout)) if self.place == Place::Device => driver.free(stream, start, layout),
                Some((start, layout)) => driver.free_mapped(start, layout),
                None => {}
            }
        }
    }
}
