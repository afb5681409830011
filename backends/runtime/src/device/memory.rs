//! A queue's allocations, and its fills and copies of contiguous bytes.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::driver::Driver;
use super::ledger::Ledger;
use super::log::Entry;
use super::order::Use;
use super::queue::Queue;
use crate::touch::try_each;
use crate::{Access, Buffers, Place, Result, Touch, profile, refuse_while_recording};

impl Queue {
    /// Allocates, and adds to `uses` what other queues must wait for.
    pub(crate) fn allocate(
        &self,
        place: Place,
        is_exportable: bool,
        layout: Layout,
        uses: &mut Vec<Use>,
    ) -> Result<Option<NonNull<u8>>> {
        let driver = self.driver();
        if place == Place::Pinned {
            return driver.allocate_mapped(layout);
        }
        let Some(padded) = whole_words(layout) else { return Ok(None) };
        let mut ledger = self.device.ledger()?;
        // SAFETY: the streams are this driver's. The tail is part of the new allocation, which is not used
        // after a failure.
        let start = unsafe {
            let allocate = if is_exportable { Driver::allocate_exportable } else { Driver::allocate };
            let mut start = allocate(driver, self.stream, padded)?;
            if start.is_none() {
                // The pool may hold enough, in pieces or behind launches that are still running.
                ledger.lines.iter().try_for_each(|line| driver.wait(line.stream))?;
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
        uses.push(self.arrival(&mut ledger));
        Ok(start)
    }

    /// The first use of memory that is ready behind what is queued here.
    pub(super) fn arrival(&self, ledger: &mut Ledger) -> Use {
        let line = &mut ledger.lines[self.line];
        line.issued += 1;
        Use { line: self.line, serial: line.issued, writes: true, bytes: 0..usize::MAX }
    }

    /// Frees memory behind its `uses`. If the driver fails to order those, the memory is kept.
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
        uses: &[Use],
    ) {
        if place == Place::Pinned {
            if uses.iter().rev().all(|earlier| self.device.reach(earlier).is_ok()) {
                // SAFETY: the caller's promise, and the work on it has ended.
                unsafe { self.driver().free_mapped(start, layout) }
            }
            return;
        }
        let Ok(mut ledger) = self.device.ledger() else { return };
        // The line that used it last has the least to wait for.
        let line = uses.last().map_or(self.line, |last| last.line);
        if uses.iter().rev().all(|earlier| self.device.follow(&mut ledger, line, earlier).is_ok()) {
            let padded = whole_words(layout).expect("`allocate` accepted it");
            let free = if is_exportable { Driver::free_exportable } else { Driver::free };
            // SAFETY: the caller's promise, and the line is behind the work on it.
            unsafe { free(self.driver(), ledger.lines[line].stream, start, padded) }
        }
    }

    /// Queues the setting of `len` bytes. A fault before it does not spoil them.
    ///
    /// # Safety
    ///
    /// The bytes are on this device, `buffers` describes them, and the caller may write them.
    pub unsafe fn set(&self, buffers: &dyn Buffers, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        refuse_while_recording("this fill")?;
        let mut ledger = self.device.ledger()?;
        self.device.order(&mut ledger, self.line, buffers)?;
        if len > 0 {
            let timers = &mut ledger.lines[self.line].timers;
            let begun = timers.begin(self.driver(), self.stream);
            // SAFETY: the caller's promise.
            unsafe { self.driver().set(self.stream, target, byte, len) }?;
            timers.end(self.driver(), self.stream, begun);
        }
        buffers.each(&mut |touch| touch.renew());
        self.device.stamp(&mut ledger, self.line, buffers)
    }

    /// Queues a copy of `len` bytes. A recording cannot hold it.
    ///
    /// # Safety
    ///
    /// Both sides are on this device or pinned for it, and do not overlap, and `len` is not zero.
    /// Otherwise as for [`set`](Self::set).
    pub unsafe fn copy(
        &self,
        buffers: &dyn Buffers,
        target: *mut u8,
        source: *const u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let work = |_: &mut _, _| unsafe { self.driver().copy(self.stream, target, source, len) };
        self.submit(&mut *self.turn()?, "deep_copy", buffers, |_| Entry::Copy, work)
    }

    /// Copies between the device and any host memory, and waits for it. A download first waits for the queue,
    /// and reports how that went. A recording cannot hold it.
    ///
    /// # Safety
    ///
    /// `on_device` and `on_host` each describe one side, which the caller may access as they say.
    pub unsafe fn exchange(
        &self,
        [on_device, on_host]: [Touch<'_>; 2],
        target: *mut u8,
        source: *const u8,
        len: usize,
    ) -> Result<()> {
        on_host.await_device()?;
        let is_download = on_device.access == Access::Read;
        let mut turn = self.turn()?;
        let ordered =
            self.device.order(&mut *self.device.ledger()?, self.line, std::array::from_ref(&on_device));
        let both = [on_device, on_host];
        if is_download {
            self.settle(&mut turn)?;
        }
        ordered.and(try_each(&both, |touch| touch.check()))?;
        if len > 0 {
            let begun = match profile::is_on() {
                true => self.device.ledger()?.lines[self.line].timers.begin(self.driver(), self.stream),
                false => None,
            };
            // SAFETY: the caller's promise, and the copy has ended when the borrows do.
            unsafe {
                self.driver().copy(self.stream, target, source, len)?;
                self.driver().wait(self.stream)?;
            }
            if begun.is_some() {
                let timers = &mut self.device.ledger()?.lines[self.line].timers;
                timers.end(self.driver(), self.stream, begun);
                timers.read(self.driver(), self.stream);
            }
        }
        both.iter().for_each(|touch| touch.renew());
        Ok(())
    }
}

/// An atomic operation on one or two bytes accesses the four around them.
fn whole_words(layout: Layout) -> Option<Layout> {
    Some(layout.align_to(4).ok()?.pad_to_align())
}
