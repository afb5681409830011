//! A queue's allocations, and its fills and copies of contiguous bytes.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::dependencies::PendingAccess;
use super::driver::Memory;
use super::queue::{Operation, Queue};
use crate::usage::try_each;
use crate::{Access, BufferUse, Result, UseList, profile, refuse_while_recording};

impl Queue {
    /// Allocates memory, or returns `None` if there is not enough. The allocation is added to `accesses`, the list of
    /// the new buffer, so that other streams wait for it.
    pub(crate) fn allocate(
        &self,
        kind: Memory,
        layout: Layout,
        accesses: &mut Vec<PendingAccess>,
    ) -> Result<Option<NonNull<u8>>> {
        let driver = self.driver();
        // SAFETY: this driver created the stream.
        let allocate = |layout| unsafe { driver.allocate(self.stream, kind, layout) };
        if kind == Memory::Pinned {
            return allocate(layout);
        }
        let Some(padded) = whole_words(layout) else { return Ok(None) };
        let mut state = self.device.state()?;
        let mut start = allocate(padded)?;
        if start.is_none() {
            // The pool may hold enough memory, but fragmented, or freed behind launches that are still running.
            self.device.sync_streams(&state)?;
            driver.trim()?;
            start = allocate(padded)?;
        }
        let padding = padded.size() - layout.size();
        if let Some(start) = start.filter(|_| padding > 0 && kind == Memory::Pooled) {
            // SAFETY: the padding lies within the new allocation.
            let zeroed =
                unsafe { driver.memset(self.stream, start.as_ptr().wrapping_add(layout.size()), 0, padding) };
            // SAFETY: the memory was just allocated with these arguments, and is not returned after a failure.
            zeroed.inspect_err(|_| unsafe { driver.free(self.stream, kind, start, padded) })?;
        }
        accesses.push(state.tracker.issue_allocation(self.number));
        Ok(start)
    }

    /// Frees memory after its pending `accesses`. If the driver fails to wait for them, the memory is leaked.
    ///
    /// # Safety
    ///
    /// `start` came from [`allocate`](Self::allocate) with this kind and layout, and no new work will use it.
    pub(crate) unsafe fn free(
        &self,
        kind: Memory,
        start: NonNull<u8>,
        layout: Layout,
        accesses: &[PendingAccess],
    ) {
        if kind == Memory::Pinned {
            if accesses.iter().rev().all(|earlier| self.device.host_wait(earlier.at).is_ok()) {
                // SAFETY: the memory has this kind and layout, and all work on it has ended.
                unsafe { self.driver().free(self.stream, kind, start, layout) }
            }
            return;
        }
        let Ok(mut state) = self.device.state() else { return };
        // The stream that used the memory last has the least to wait for.
        let stream = accesses.last().map_or(self.number, |last| last.at.stream);
        if accesses
            .iter()
            .rev()
            .all(|earlier| self.device.stream_wait(&mut state, stream, earlier.at).is_ok())
        {
            let padded = whole_words(layout).expect("`allocate` accepted it");
            // SAFETY: the memory has this kind and layout, and the stream waits for all work on it.
            unsafe { self.driver().free(state.streams[stream].handle, kind, start, padded) }
        }
    }

    /// Queues a memset of `len` bytes. The bytes are valid afterwards even if an earlier launch faults.
    ///
    /// # Safety
    ///
    /// The bytes are on this device, `uses` describes them, and the caller may write them.
    pub unsafe fn set(&self, uses: &dyn UseList, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        refuse_while_recording("this fill")?;
        let mut state = self.device.state()?;
        try_each(uses, |usage| usage.check())?;
        self.device.wait_for_conflicts(&mut state, self.number, uses)?;
        if len > 0 {
            let timers = &mut state.streams[self.number].timers;
            let begun = timers.begin(self.driver(), self.stream);
            // SAFETY: the bytes are on this device, the caller may write them, and `len` is not zero.
            unsafe { self.driver().memset(self.stream, target, byte, len) }?;
            timers.end(self.driver(), self.stream, begun);
        }
        uses.each(&mut |usage| usage.clear_poison());
        self.device.record_accesses(&mut state, self.number, uses, &[])
    }

    /// Queues a copy of `len` bytes. The copy cannot be recorded.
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
        // SAFETY: both sides are on this device or pinned for it, and `uses` keeps them allocated until the copy has
        // ended.
        let work = |_, _| unsafe { self.driver().memcpy(self.stream, target, source, len) };
        self.submit(&mut *self.lock()?, "deep_copy", uses, Operation::Copy, work)
    }

    /// Copies between the device and any host memory, and waits for the copy. A download first waits for the queue, and
    /// returns any error of the calling thread's launches. The copy cannot be recorded.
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
        let mut lock = self.lock()?;
        let ordered =
            self.await_inputs(&mut lock, &mut *self.device.state()?, std::array::from_ref(&on_device));
        let both = [on_device, on_host];
        if is_download {
            self.synchronize(&mut lock)?;
        }
        ordered.map(drop).and(try_each(&both, |usage| usage.check()))?;
        if len > 0 {
            let begun = match profile::is_on() {
                true => self.device.state()?.streams[self.number].timers.begin(self.driver(), self.stream),
                false => None,
            };
            // SAFETY: the caller may access both sides, and the copy ends before this call returns.
            unsafe { self.driver().memcpy_sync(self.stream, target, source, len) }?;
            if begun.is_some() {
                let timers = &mut self.device.state()?.streams[self.number].timers;
                timers.end(self.driver(), self.stream, begun);
                timers.read(self.driver(), self.stream);
            }
        }
        both.iter().for_each(|usage| usage.clear_poison());
        Ok(())
    }
}

/// Pads a layout to whole 4-byte words, because an atomic operation on one or two bytes accesses the word around them.
fn whole_words(layout: Layout) -> Option<Layout> {
    Some(layout.align_to(4).ok()?.pad_to_align())
}
