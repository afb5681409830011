//! Which thread runs which iterations.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use einkorn_primitives::tuning::cpu::CHUNKS_PER_THREAD;
use einkorn_runtime::{Host, partition};

use crate::launch::checked::IterationSpace;

impl IterationSpace {
    /// The number of threads to use, so that each gets at least one grain.
    #[inline]
    pub(crate) fn partitions(&self, host: &Host, at_most: usize) -> usize {
        host.partitions(
            self.schedule.grain.map_or(at_most, |grain| (self.domain.units() / grain).max(1).min(at_most)),
        )
    }
}

/// Divides the numbers below `len` into one equal partition for each thread. Under dynamic scheduling, a thread takes
/// its own partition in chunks, and then steals the chunks that are left of the others.
pub(crate) struct Scheduler {
    len: usize,
    partitions: usize,
    chunk: usize,
    /// How many chunks of each partition have been taken. It is empty under static scheduling.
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
            Some(grain) => match extent.domain.units() {
                // A reduction cuts a large tile into pieces.
                units if units < len => grain.saturating_mul(len / units).min(len),
                units => grain.div_ceil(units / len),
            },
            None => len.div_ceil(CHUNKS_PER_THREAD * partitions),
        };
        Self { len, partitions, chunk, taken: (0..partitions).map(|_| CachePadded::default()).collect() }
    }

    #[inline]
    pub(crate) fn for_each_chunk(&self, part: usize, mut work: impl FnMut(Range<usize>)) {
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
