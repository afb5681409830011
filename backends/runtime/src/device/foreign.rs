//! A queue's dealings with other code on its device: that code's memory, its streams and its calls.

use std::ptr::NonNull;

use super::driver::Stream;
use super::order::PendingAccess;
use super::queue::{Operation, Queue};
use crate::usage::poison;
use crate::{ErrorKind, RawStream, Result, UseList, error};

/// Waits for work that the queue has no record of, if a call leaves it behind by an error or a panic.
struct Unrecorded<'a>(&'a Queue);

impl Drop for Unrecorded<'_> {
    fn drop(&mut self) {
        _ = self.0.drain();
    }
}

impl Queue {
    /// The first use of memory that other code allocated.
    pub(crate) fn adopt(&self, start: NonNull<u8>) -> Result<PendingAccess> {
        if !self.driver().may_hold(start) {
            let message = format_args!("the address {start:p} is not in the memory of {}", self.name());
            return Err(error(ErrorKind::WrongSpace, message));
        }
        let mut state = self.device.state()?;
        if let Some(locks) = state.locks.as_ref().filter(|_| self.driver().loses_float_additions(start)) {
            // SAFETY: the flag is in the lock table, and all work on the memory comes behind this.
            unsafe { self.driver().set(self.stream, locks.fine_grained_flag(), 1, 1) }?;
        }
        Ok(self.arrival(&mut state))
    }

    /// Waits for all work on the device, other code's too. A failure means that none can run any more.
    pub fn await_all_streams(&self) {
        self.driver().wait_for_all();
    }

    /// Calls `work` with the device current on this thread.
    ///
    /// # Errors
    ///
    /// If the driver fails, and `work` is not called.
    pub fn within(&self, work: &mut dyn FnMut()) -> Result<()> {
        self.driver().within(work)
    }

    /// None for the emulator.
    pub fn raw_stream(&self) -> Option<RawStream> {
        self.driver().has_raw_streams().then(|| RawStream::from_ptr(self.stream.0.cast()))
    }

    /// Makes the later work of `later` wait for all that `earlier` has now.
    ///
    /// # Safety
    ///
    /// Both are streams of this device.
    pub unsafe fn join(&self, earlier: RawStream, later: RawStream) -> Result<()> {
        let [earlier, later] = [earlier, later].map(|stream| Stream(stream.as_ptr().cast()));
        let mut state = self.device.state()?;
        let event = match &mut state.streams[self.number].handshake {
            Some(event) => *event,
            none => *none.insert(self.driver().event(false)?),
        };
        // SAFETY: the caller's promise, and the event is this driver's.
        unsafe { self.driver().mark(earlier, event).and_then(|()| self.driver().follow(later, event)) }
    }

    /// Lets `work` queue something on the stream, as a launch on `uses`. No lock is held meanwhile, since it may
    /// call einkorn. The borrows keep other threads from the buffers.
    pub(crate) fn call(&self, label: &str, uses: &dyn UseList, work: &mut dyn FnMut()) -> Result<()> {
        let begun = {
            // A propagation enters the log, which another thread's wait must not clear before that has run.
            let (mut turn, mut state) = (self.turn()?, self.device.state()?);
            self.await_inputs(&mut turn, &mut state, uses)?;
            state.streams[self.number].timers.begin(self.driver(), self.stream)
        };
        if !self.driver().has_raw_streams() {
            self.drain()?;
        }
        let unrecorded = Unrecorded(self);
        self.driver().within(work)?;
        self.device.state()?.streams[self.number].timers.end(self.driver(), self.stream, begun);
        self.submit(&mut *self.turn()?, label, uses, Operation::Copy, |_, _| Ok(()))
            .inspect_err(|cause| poison(uses, cause))?;
        std::mem::forget(unrecorded);
        Ok(())
    }
}
