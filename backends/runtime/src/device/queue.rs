//! The ordered work of one space on one device, and what happens when part of it faults.
//!
//! Launches are numbered from one since the last wait, and logged with their labels and the buffers
//! that they write. A faulting lane leaves its launch's number in the [`Status`], which makes later
//! launches end at once. The next wait turns the report into an error, poisons what the log says was
//! left unwritten, and clears the status.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use einkorn_primitives::emulator;
use einkorn_primitives::fault::Report;
use einkorn_primitives::kernel::KernelId;
use einkorn_primitives::status::Status;

use super::driver::{Driver, Function};
use super::log::Log;
use super::output;
use super::region::{Place, Region};
use crate::{Error, ErrorKind, Result, error};

/// A GPU, or the emulator.
pub struct Queue {
    pub(super) driver: Box<dyn Driver>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub functions: BTreeMap<KernelId, Function>,
    /// By function, and bytes of shared memory.
    pub resident_blocks: BTreeMap<(Function, usize), u32>,
    pub log: Log,
    /// A [`Status`], on the device.
    pub status: Region,
    /// A [`Report`], mapped.
    report: Region,
    /// For the use of one launch at a time, on the device.
    pub workspace: Region,
    /// Where a launch leaves its result, mapped.
    pub mailbox: Region,
}

// SAFETY: the state owns what its pointers address, and a driver works from any thread.
unsafe impl Send for State {}

impl Queue {
    pub(crate) fn new(driver: Box<dyn Driver>) -> Result<Self> {
        let queue = Self { driver, state: Mutex::default() };
        let (driver, mut state) = (&*queue.driver, queue.lock()?);
        // SAFETY: both regions are new, and as large as what is written to them.
        unsafe {
            let report = state.report.reserve(driver, Place::Mapped, Layout::new::<Report>())?;
            report.write_bytes(0, size_of::<Report>());
            let status = state.status.reserve(driver, Place::Device, Layout::new::<Status>())?;
            driver.set(status, 0, size_of::<Status>())?;
            let address = report.expose_provenance().to_ne_bytes();
            driver.upload(status.wrapping_add(offset_of!(Status, report)), &address)?;
        }
        drop(state);
        Ok(queue)
    }

    pub(crate) fn name(&self) -> &str {
        self.driver.name()
    }

    pub(crate) fn model(&self) -> Option<&str> {
        self.driver.model()
    }

    pub(super) fn lock(&self) -> Result<MutexGuard<'_, State>> {
        if emulator::in_lane() {
            return Err(error(ErrorKind::WrongSpace, "a kernel on a GPU cannot use an execution space"));
        }
        Ok(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.settle(&mut *self.lock()?)
    }

    /// Waits for the logged launches, and reports how they went.
    pub(super) fn settle(&self, state: &mut State) -> Result<()> {
        // SAFETY: the report is null or valid, and after the wait no lane is running.
        let report = self.driver.wait().map(|()| unsafe { state.report.start().cast::<Report>().as_mut() });
        let mut has_output = false;
        let fault = report.map(|report| {
            report.and_then(|report| {
                has_output = std::mem::take(&mut report.has_output);
                report.take()
            })
        });
        let outcome = match fault {
            Ok(None) => Ok(()),
            Ok(Some((sequence, panic))) => {
                let launch = sequence as usize - 1;
                let cause = Error::panicked(state.log.label(launch), panic);
                state.log.poison_from(launch, &cause);
                self.clear_status(state).and(Err(cause))
            }
            Err(cause) => {
                state.log.poison_from(0, &cause);
                Err(cause)
            }
        };
        state.log.clear();
        if has_output {
            let buffer = state.status.start().wrapping_add(offset_of!(Status, output));
            // SAFETY: the status holds the buffer, a lane has written to it, and the wait succeeded.
            return outcome.and(unsafe { output::drain(&*self.driver, buffer) });
        }
        outcome
    }

    /// Clears the fault, and the tickets and locks that its lanes left behind.
    fn clear_status(&self, state: &State) -> Result<()> {
        let from = offset_of!(Status, faulted);
        // SAFETY: the range is within the status.
        unsafe {
            self.driver.set(state.status.start().wrapping_add(from), 0, offset_of!(Status, output) - from)
        }
    }

    pub(crate) fn allocate(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        let Some(padded) = whole_words(layout) else { return Ok(None) };
        let (start, tail) = (self.driver.allocate(padded)?, padded.size() - layout.size());
        if let Some(start) = start.filter(|_| tail > 0) {
            // SAFETY: the tail is part of the new allocation, which is not used after a failure.
            unsafe {
                let outcome = self.driver.set(start.as_ptr().wrapping_add(layout.size()), 0, tail);
                outcome.inspect_err(|_| self.driver.free(start, padded))?;
            }
        }
        Ok(start)
    }

    /// # Safety
    ///
    /// `start` came from [`allocate`](Self::allocate) with this layout, and no new work will use it.
    pub(crate) unsafe fn free(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { self.driver.free(start, whole_words(layout).expect("`allocate` accepted it")) }
    }

    /// # Safety
    ///
    /// `size` bytes at `target` are the caller's to write, and are a whole number of elements, not zero.
    pub(crate) unsafe fn fill(&self, target: *mut u8, size: usize, element: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise; each copy doubles the part that is filled, within `size`.
        unsafe {
            if element.iter().all(|byte| *byte == element[0]) {
                return self.driver.set(target, element[0], size);
            }
            let seed = element.repeat(((64 << 10) / element.len()).clamp(1, size / element.len()));
            self.driver.upload(target, &seed)?;
            let mut done = seed.len();
            while done < size {
                let len = done.min(size - done);
                self.driver.copy(target.wrapping_add(done), target, len)?;
                done += len;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `target` is the caller's to write, for as many bytes as `source` has, which is not zero.
    pub(crate) unsafe fn upload(&self, target: *mut u8, source: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.driver.upload(target, source) }
    }

    /// Waits, and copies to the host if `check` then agrees.
    ///
    /// # Safety
    ///
    /// Both addresses are valid for `size` bytes, and no new work writes the source meanwhile.
    pub(crate) unsafe fn download(
        &self,
        target: *mut u8,
        source: *const u8,
        size: usize,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.wait()?;
        check()?;
        // SAFETY: the caller's promise.
        if size > 0 { unsafe { self.driver.download(target, source, size) } } else { Ok(()) }
    }
}

/// An atomic operation on one or two bytes accesses the four around them.
fn whole_words(layout: Layout) -> Option<Layout> {
    Some(layout.align_to(4).ok()?.pad_to_align())
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut state = std::mem::take(self.state.get_mut().unwrap_or_else(PoisonError::into_inner));
        if let Err(cause) = self.settle(&mut state)
            && cause.kind() == ErrorKind::Panic
        {
            eprintln!("einkorn: nothing waited for this error: {cause}");
        }
        // SAFETY: each region is released as it was reserved, and all launches have ended.
        unsafe {
            state.status.release(&*self.driver, Place::Device);
            state.workspace.release(&*self.driver, Place::Device);
            state.report.release(&*self.driver, Place::Mapped);
            state.mailbox.release(&*self.driver, Place::Mapped);
        }
    }
}
