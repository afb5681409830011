//! Which thread runs which iterations.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use einkorn_runtime::{Host, share};

use crate::launch::checked::Extent;

/// So many portions a thread even out most work, and cost little beside a launch.
const PORTIONS: usize = 32;

impl Extent {
    /// The threads that get at least a grain each.
    #[inline]
    pub(crate) fn shares(&self, host: &Host, at_most: usize) -> usize {
        host.shares(
            self.schedule.grain.map_or(at_most, |grain| (self.domain.units() / grain).max(1).min(at_most)),
        )
    }
}

/// Hands the numbers below `len` out in equal shares. Under a dynamic schedule, a thread takes its own in portions, and
/// then what is left of the others'.
pub(crate) struct Dealer {
    len: usize,
    shares: usize,
    portion: usize,
    /// The portions that are taken of each share; none if the schedule is static.
    taken: Vec<CachePadded<AtomicUsize>>,
}

impl Dealer {
    /// The numbers stand for equal parts of `extent`.
    #[inline]
    pub(crate) fn new(extent: &Extent, len: usize, shares: usize) -> Self {
        if !extent.schedule.is_dynamic || shares < 2 {
            return Self { len, shares, portion: 0, taken: Vec::new() };
        }
        let portion = match extent.schedule.grain {
            Some(grain) => grain.div_ceil(extent.domain.units() / len),
            None => len.div_ceil(PORTIONS * shares),
        };
        Self { len, shares, portion, taken: (0..shares).map(|_| CachePadded::default()).collect() }
    }

    #[inline]
    pub(crate) fn deal(&self, part: usize, work: impl Fn(Range<usize>)) {
        if self.taken.is_empty() {
            return work(share(self.len, self.shares, part));
        }
        for owner in (part..self.shares).chain(0..part) {
            let all = share(self.len, self.shares, owner);
            while let Some(done) = self.taken[owner]
                .fetch_add(1, Ordering::Relaxed)
                .checked_mul(self.portion)
                .filter(|&done| done < all.len())
            {
                work(all.start + done..all.start + done + self.portion.min(all.len() - done));
            }
        }
    }
}
