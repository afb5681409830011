//! Memory that a queue keeps for its own use.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::driver::Driver;
use crate::Result;
use crate::buffer::out_of_memory;

/// An allocation that grows on demand.
#[derive(Default)]
pub(super) struct Region(Option<(NonNull<u8>, Layout)>);

impl Region {
    pub(super) fn start(&self) -> *mut u8 {
        self.0.map_or(std::ptr::null_mut(), |(start, _)| start.as_ptr())
    }

    /// Makes the region hold `layout`. If it has to grow, its contents are lost.
    ///
    /// # Safety
    ///
    /// `driver` and `place` are the same in every call, and no queued work uses a mapped region.
    pub(super) unsafe fn reserve(
        &mut self,
        driver: &dyn Driver,
        place: Place,
        layout: Layout,
    ) -> Result<*mut u8> {
        let holds = |(_, held): (_, Layout)| held.size() >= layout.size() && held.align() >= layout.align();
        if !self.0.is_some_and(holds) {
            // SAFETY: the caller's promise.
            unsafe { self.release(driver, place) };
            let layout = Layout::from_size_align(layout.size().max(4096), layout.align().max(64))
                .map_err(|_| out_of_memory(driver.name(), layout.size()))?;
            let start = match place {
                Place::Device => driver.allocate(layout)?,
                Place::Mapped => driver.allocate_mapped(layout)?,
            };
            self.0 = Some((start.ok_or_else(|| out_of_memory(driver.name(), layout.size()))?, layout));
        }
        Ok(self.start())
    }

    /// # Safety
    ///
    /// As for [`reserve`](Self::reserve).
    pub(super) unsafe fn release(&mut self, driver: &dyn Driver, place: Place) {
        // SAFETY: `reserve` allocated it in this way.
        unsafe {
            match (self.0.take(), place) {
                (Some((start, layout)), Place::Device) => driver.free(start, layout),
                (Some((start, layout)), Place::Mapped) => driver.free_mapped(start, layout),
                (None, _) => {}
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Device,
    Mapped,
}
