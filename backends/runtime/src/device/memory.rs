//! A queue's allocations, and its fills and copies of contiguous bytes.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::driver::Driver;
use super::order::PendingAccess;
use super::queue::{Operation, Queue};
use super::state::State;
use crate::usage::try_each;
use crate::{Access, BufferUse, Place, Result, UseList, profile, refuse_while_recording};

impl Queue {
    /// Allocates, and adds to `accesses` what other queues must wait for.
    pub(crate) fn allocate(
        &self,
        place: Place,
        is_exportable: bool,
        layout: Layout,
        accesses: &mut Vec<PendingAccess>,
    ) -> Result<Option<NonNull<u8>>> {
        let driver = self.driver();
        if place == Place::Pinned {
            return driver.allocate_mapped(layout);
        }
        let Some(padded) = whole_words(layout) else { return Ok(None) };
        let mut state = self.device.state()?;
        // SAFETY: the streams are this driver's. The tail is part of the new allocation, which is not used
        // after a failure.
        let start = unsafe {
            let allocate = if is_exportable { Driver::allocate_exportable } else { Driver::allocate };
            let mut start = allocate(driver, self.stream, padded)?;
            if start.is_none() {
                // The pool may hold enough, in pieces or behind launches that are still running.
                state.streams.iter().try_for_each(|stream| driver.wait(stream.handle))?;
                driver.trim()?;
                start = allocate(driver, self.stream, padded)?;
            }
            let tail = padded.size() - layout.size();
            if let Some(start) = start.filter(|_| tail > 0 && !is_exportable) {
                let outcome = driver.set(self.stream, start.as_ptr().wrapping_add(layout.size()), 0, tail);
                outcome.inspect_err(|_| driver.free(self.stream, start, padded))?;
            }
            start
        };
        accesses.push(self.arrival(&mut state));
        Ok(start)
    }

    /// The first use of memory that is ready behind what is queued here.
    pub(super) fn arrival(&self, state: &mut State) -> PendingAccess {
        let stream = &mut state.streams[self.number];
        stream.issued += 1;
        PendingAccess {
            stream: self.number,
            serial: stream.issued,
            writes: true,
            bytes: 0..usize::MAX,
            spoilt_by: None,
        }
    }

    /// Frees memory behind its `accesses`. If the driver fails to order those, the memory is kept.
    ///
    /// # Safety
    ///
    /// `start` came from [`allocate`](Self::allocate) with these arguments, and no new work will use it.
    pub(crate) unsafe fn free(
        &self,
        place: Place,
        is_exportable: bool,
        start: NonNull<u8>,
        layout: Layout,
        accesses: &[PendingAccess],
    ) {
        if place == Place::Pinned {
            if accesses.iter().rev().all(|earlier| self.device.reach(earlier).is_ok()) {
                // SAFETY: the caller's promise, and the work on it has ended.
                unsafe { self.driver().free_mapped(start, layout) }
            }
            return;
        }
        let Ok(mut state) = self.device.state() else { return };
        // The stream that used it last has the least to wait for.
        let stream = accesses.last().map_or(self.number, |last| last.stream);
        if accesses.iter().rev().all(|earlier| self.device.follow(&mut state, stream, earlier).is_ok()) {
            let padded = whole_words(layout).expect("`allocate` accepted it");
            let free = if is_exportable { Driver::free_exportable } else { Driver::free };
            // SAFETY: the caller's promise, and the stream is behind the work on it.
            unsafe { free(self.driver(), state.streams[stream].handle, start, padded) }
        }
    }

    /// Queues the setting of `len` bytes. A fault before it does not spoil them.
    ///
    /// # Safety
    ///
    /// The bytes are on this device, `uses` describes them, and the caller may write them.
    pub unsafe fn set(&self, uses: &dyn UseList, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        refuse_while_recording("this fill")?;
        let mut state = self.device.state()?;
        try_each(uses, |usage| usage.check())?;
        self.device.order(&mut state, self.number, uses)?;
        if len > 0 {
            let timers = &mut state.streams[self.number].timers;
            let begun = timers.begin(self.driver(), self.stream);
            // SAFETY: the caller's promise.
            unsafe { self.driver().set(self.stream, target, byte, len) }?;
            timers.end(self.driver(), self.stream, begun);
        }
        uses.each(&mut |usage| usage.renew());
        self.device.record_accesses(&mut state, self.number, uses, &[])
    }

    /// Queues a copy of `len` bytes. A recording cannot hold it.
    ///
    /// # Safety
    ///
    /// Both sides are on this device or pinned for it, and do not overlap, and `len` is not zero.
    /// Otherwise as for [`set`](Self::set).
    pub unsafe fn copy(
        &self,
        uses: &dyn UseList,
        target: *mut u8,
        source: *const u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let work = |_, _| unsafe { self.driver().copy(self.stream, target, source, len) };
        self.submit(&mut *self.turn()?, "deep_copy", uses, Operation::Copy, work)
    }

    /// Copies between the device and any host memory, and waits for it. A download first waits for the queue,
    /// and reports how that went. A recording cannot hold it.
    ///
    /// # Safety
    ///
    /// `on_device` and `on_host` each describe one side, which the caller may access as they say.
    pub unsafe fn exchange(
        &self,
        [on_device, on_host]: [BufferUse<'_>; 2],
        target: *mut u8,
        source: *const u8,
        len: usize,
    ) -> Result<()> {
        on_host.await_device()?;
        let is_download = on_device.access == Access::Read;
        let mut turn = self.turn()?;
        let ordered =
            self.await_inputs(&mut turn, &mut *self.device.state()?, std::array::from_ref(&on_device));
        let both = [on_device, on_host];
        if is_download {
            self.settle(&mut turn)?;
        }
        ordered.map(drop).and(try_each(&both, |usage| usage.check()))?;
        if len > 0 {
            let begun = match profile::is_on() {
                true => self.device.state()?.streams[self.number].timers.begin(self.driver(), self.stream),
                false => None,
            };
            // SAFETY: the caller's promise, and the copy has ended when the borrows do.
            unsafe {
                self.driver().copy(self.stream, target, source, len)?;
                self.driver().wait(self.stream)?;
            }
            if begun.is_some() {
                let timers = &mut self.device.state()?.streams[self.number].timers;
                timers.end(self.driver(), self.stream, begun);
                timers.read(self.driver(), self.stream);
            }
        }
        both.iter().for_each(|usage| usage.renew());
        Ok(())
    }
}

/// An atomic operation on one or two bytes accesses the four around them.
fn whole_words(layout: Layout) -> Option<Layout> {
    Some(layout.align_to(4).ok()?.pad_to_align())
}
