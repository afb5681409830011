//! Fills and copies of host memory. Each thread is the first to touch the pages that its share of a launch will use,
//! so that on a machine of several sockets they lie beside it.

use std::ops::Range;

use einkorn_primitives::tuning::cpu::COPY_BYTES_PER_THREAD;

use super::{Host, partition};
use crate::{Error, Result};

/// An address that the threads of a copy use on disjoint ranges.
#[derive(Clone, Copy)]
struct Address(*mut u8);

// SAFETY: it is only a number until an `unsafe` block says otherwise.
unsafe impl Sync for Address {}

impl Address {
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

impl Host {
    /// How many threads should share the copying of `size` bytes.
    pub fn copy_shares(&self, size: usize) -> usize {
        self.partitions(size.div_ceil(COPY_BYTES_PER_THREAD))
    }

    /// Repeats `element`.
    ///
    /// # Safety
    ///
    /// `size` bytes at `target` are the caller's to write, and are a whole number of elements, not zero.
    pub unsafe fn fill(&self, target: *mut u8, size: usize, element: &[u8]) -> Result<()> {
        let target = Address(target);
        // SAFETY: each thread gets a range of its own, of at least one whole element.
        self.split(size, element.len(), &|bytes| unsafe {
            let start = target.at(bytes.start);
            if element.iter().all(|byte| *byte == element[0]) {
                return start.write_bytes(element[0], bytes.len());
            }
            start.copy_from_nonoverlapping(element.as_ptr(), element.len());
            let (mut done, mut source) = (element.len(), element.len());
            while done < bytes.len() {
                let len = source.min(bytes.len() - done);
                start.add(done).copy_from_nonoverlapping(start, len);
                done += len;
                // The source doubles for as long as it stays in the cache.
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
        // SAFETY: the caller's promise, and each thread gets a range of its own.
        self.split(size, 1, &|bytes| unsafe {
            target.at(bytes.start).copy_from_nonoverlapping(source.at(bytes.start), bytes.len());
        })
    }

    /// Hands each thread its share of `size` bytes, cut at multiples of `unit`.
    fn split(&self, size: usize, unit: usize, work: &(dyn Fn(Range<usize>) + Sync)) -> Result<()> {
        let partitions = self.copy_shares(size).min(size / unit);
        let on_partition = |part| {
            let units = partition(size / unit, partitions, part);
            work(units.start * unit..units.end * unit);
        };
        self.run(partitions, &on_partition).map_err(|panic| Error::panicked("copy", *panic))
    }
}
