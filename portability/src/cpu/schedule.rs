//! Which thread runs which iterations.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use einkorn_primitives::tuning::cpu::CHUNKS_PER_THREAD;
use einkorn_runtime::{Host, partition};

use crate::launch::checked::IterationSpace;

impl IterationSpace {
    /// The threads that get at least a grain each.
    #[inline]
    pub(crate) fn partitions(&self, host: &Host, at_most: usize) -> usize {
        host.partitions(
            self.schedule.grain.map_or(at_most, |grain| (self.domain.units() / grain).max(1).min(at_most)),
        )
    }
}

/// Hands the numbers below `len` out in equal shares. Under a dynamic schedule, a thread takes its own in portions, and
/// then what is left of the others'.
pub(crate) struct Scheduler {
    len: usize,
    partitions: usize,
    chunk: usize,
    /// The portions that are taken of each share; none if the schedule is static.
    taken: Vec<CachePadded<AtomicUsize>>,
}

impl Scheduler {
    /// The numbers stand for equal parts of `extent`.
    #[inline]
    pub(crate) fn new(extent: &IterationSpace, len: usize, partitions: usize) -> Self {
        if !extent.schedule.is_dynamic || partitions < 2 {
            return Self { len, partitions, chunk: 0, taken: Vec::new() };
        }
        let chunk = match extent.schedule.grain {
            Some(grain) => grain.div_ceil(extent.domain.units() / len),
            None => len.div_ceil(CHUNKS_PER_THREAD * partitions),
        };
        Self { len, partitions, chunk, taken: (0..partitions).map(|_| CachePadded::default()).collect() }
    }

    #[inline]
    pub(crate) fn for_each_chunk(&self, part: usize, work: impl Fn(Range<usize>)) {
        if self.taken.is_empty() {
            return work(partition(self.len, self.partitions, part));
        }
        for owner in (part..self.partitions).chain(0..part) {
            let all = partition(self.len, self.partitions, owner);
            while let Some(done) = self.taken[owner]
                .fetch_add(1, Ordering::Relaxed)
                .checked_mul(self.chunk)
                .filter(|&done| done < all.len())
            {
                work(all.start + done..all.start + done + self.chunk.min(all.len() - done));
            }
        }
    }
}
