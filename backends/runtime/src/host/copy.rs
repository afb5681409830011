//! Fills and copies of host memory. Each thread writes the pages that its partition of a launch will use. On a NUMA
//! machine, the first-touch policy then places those pages near the thread.

use std::ops::Range;

use einkorn_primitives::tuning::cpu::COPY_BYTES_PER_THREAD;

use super::{Host, partition};
use crate::{Error, Result};

/// An address that the threads of a copy use on disjoint ranges.
#[derive(Clone, Copy)]
struct Address(*mut u8);

// SAFETY: the type never dereferences the address. Each `unsafe` block that does so shows that its range is its own.
unsafe impl Sync for Address {}

impl Address {
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

impl Host {
    /// Into how many partitions to cut a copy of `size` bytes.
    pub fn copy_partitions(&self, size: usize) -> usize {
        self.partitions(size.div_ceil(COPY_BYTES_PER_THREAD))
    }

    /// Fills `size` bytes at `target` with copies of `element`.
    ///
    /// # Safety
    ///
    /// The caller may write `size` bytes at `target`. `size` is a nonzero multiple of the element's size.
    pub unsafe fn fill(&self, target: *mut u8, size: usize, element: &[u8]) -> Result<()> {
        let target = Address(target);
        self.split(size, element.len(), &|bytes| {
            let start = target.at(bytes.start);
            if element.iter().all(|byte| *byte == element[0]) {
                // SAFETY: the range lies within the target, and no other thread gets it.
                return unsafe { start.write_bytes(element[0], bytes.len()) };
            }
            // SAFETY: the range is this thread's, and holds at least one whole element.
            unsafe { start.copy_from_nonoverlapping(element.as_ptr(), element.len()) };
            let (mut done, mut source) = (element.len(), element.len());
            while done < bytes.len() {
                let len = source.min(bytes.len() - done);
                // SAFETY: `len <= done`, so the two do not overlap, and `done + len` is within this thread's range.
                unsafe { start.add(done).copy_from_nonoverlapping(start, len) };
                done += len;
                // The filled prefix is the source of the next copy. It doubles for as long as it fits in the cache.
                if source < 16 << 10 {
                    source = done;
                }
            }
        })
    }

    /// Copies `size` bytes.
    ///
    /// # Safety
    ///
    /// As for [`std::ptr::copy_nonoverlapping`].
    pub unsafe fn copy(&self, target: *mut u8, source: *const u8, size: usize) -> Result<()> {
        let (target, source) = (Address(target), Address(source.cast_mut()));
        // SAFETY: both sides are valid for `size` bytes and do not overlap, and each thread gets a range of its own.
        self.split(size, 1, &|bytes| unsafe {
            target.at(bytes.start).copy_from_nonoverlapping(source.at(bytes.start), bytes.len());
        })
    }

    /// Calls `work` on each thread with its partition of `size` bytes, cut at multiples of `unit`.
    fn split(&self, size: usize, unit: usize, work: &(dyn Fn(Range<usize>) + Sync)) -> Result<()> {
        let partitions = self.copy_partitions(size).min(size / unit);
        let on_partition = |part| {
            let units = partition(size / unit, partitions, part);
            work(units.start * unit..units.end * unit);
        };
        self.run(partitions, &on_partition).map_err(|panic| Error::panicked("copy", *panic))
    }
}
