//! How a queue works with other libraries on its device: with their memory, their streams and their calls.

use std::ptr::NonNull;

use super::dependencies::PendingAccess;
use super::driver::Stream;
use super::queue::{Operation, Queue};
use crate::usage::poison;
use crate::{RawStream, Result, UseList};

impl Queue {
    /// Checks memory that another library allocated, and returns the access that stands for its allocation on this
    /// stream.
    pub(crate) fn adopt(&self, start: NonNull<u8>) -> Result<PendingAccess> {
        if !self.driver().may_own(start) {
            return Err(err!(WrongSpace, "the address {start:p} is not in the memory of {}", self.name()));
        }
        let mut state = self.device.state()?;
        if let Some(locks) = state.locks.as_ref().filter(|_| self.driver().loses_float_additions(start)) {
            // SAFETY: the flag is a byte of the lock table, and all work on the adopted memory is ordered after the
            // memset.
            unsafe { self.driver().memset(self.stream, locks.fine_grained_flag(), 1, 1) }?;
        }
        Ok(state.tracker.issue_allocation(self.number))
    }

    /// Waits for all work on the device, including that of other libraries. A failure is ignored, since it means that
    /// no work can run any more.
    pub fn await_all_streams(&self) {
        self.driver().sync_device();
    }

    /// Calls `work` with the device current on this thread.
    ///
    /// # Errors
    ///
    /// If the driver fails. `work` is then not called.
    pub fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.driver().within(work)
    }

    /// The queue's stream, or `None` for the emulator.
    pub fn raw_stream(&self) -> Option<RawStream> {
        self.driver().has_raw_streams().then(|| RawStream::from_ptr(self.stream.0.cast()))
    }

    /// Makes the future work of stream `later` wait for all that is queued on stream `earlier` now.
    ///
    /// # Safety
    ///
    /// Both are streams of this device.
    pub unsafe fn join(&self, earlier: RawStream, later: RawStream) -> Result<()> {
        let [earlier, later] = [earlier, later].map(|stream| Stream(stream.as_ptr().cast()));
        let mut state = self.device.state()?;
        let event = match &mut state.streams[self.number].join_event {
            Some(event) => *event,
            none => *none.insert(self.driver().create_event(false)?),
        };
        // SAFETY: both streams are on this device, and this driver created the event.
        unsafe {
            self.driver()
                .record_event(earlier, event)
                .and_then(|()| self.driver().stream_wait_event(later, event))
        }
    }

    /// Lets `work` queue another library's work on the stream, and tracks that as an operation on `uses`. No lock is
    /// held during `work`, since it may call einkorn. The caller's borrows keep other threads from the buffers.
    pub(crate) fn call(&self, label: &str, uses: &dyn UseList, work: &mut dyn FnMut()) -> Result<()> {
        let begun = {
            // The queue is locked because a propagation kernel may enter the log, and another thread's wait must not
            // clear the log before the kernel has run.
            let (mut lock, mut state) = (self.lock()?, self.device.state()?);
            self.await_inputs(&mut lock, &mut state, uses)?;
            state.streams[self.number].timers.begin(self.driver(), self.stream)
        };
        if !self.driver().has_raw_streams() {
            self.drain()?;
        }
        // If an error or a panic ends this call, the tracker has no record of what `work` queued, so wait for it.
        let untracked = scopeguard::guard((), |()| _ = self.drain());
        self.driver().within(work)?;
        self.device.state()?.streams[self.number].timers.end(self.driver(), self.stream, begun);
        self.submit(&mut *self.lock()?, label, uses, Operation::Copy, |_, _| Ok(()))
            .inspect_err(|cause| poison(uses, cause))?;
        scopeguard::ScopeGuard::into_inner(untracked);
        Ok(())
    }
}
