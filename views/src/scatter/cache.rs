//! A CPU thread's cache of contributions, for a view that is too large to copy.
//!
//! Contributions to frequently hit elements are joined in a small direct-mapped table. A contribution that misses the
//! table, or is evicted from it, waits in a short queue while its element is prefetched, because a CPU overlaps no
//! other cache miss with an atomic update.

use std::mem::MaybeUninit;

use einkorn_atomics::internal::Scatters;
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape};
use einkorn_primitives::Mode;
use einkorn_primitives::tuning::cpu::{PREFETCHED_UPDATES, SCATTER_CACHE_BITS, SCATTER_CACHE_CREDIT};

/// A contribution to the element `at`, or an empty slot if `at` is null.
#[derive(Clone, Copy)]
struct Pending<T: Copy> {
    at: *mut T,
    value: MaybeUninit<T>,
    /// Rises with each hit on this slot, and falls with each miss. At zero, a miss evicts the contribution.
    credit: u32,
}

/// The contributions that one thread has not yet delivered to one view.
pub struct Cache<T: Copy> {
    /// The slot of `queue` that was filled last.
    queue_head: usize,
    queue: [Pending<T>; PREFETCHED_UPDATES],
    table: [Pending<T>; 1 << SCATTER_CACHE_BITS],
}

impl<T: Element> Pending<T> {
    /// # Safety
    ///
    /// As for [`Cache::add`].
    #[inline(always)]
    unsafe fn deliver<S: Shape>(self, reducer: impl Reducer<T, S>) {
        if !self.at.is_null() {
            // SAFETY: `at` is a valid element that all threads only scatter to, and a slot that is not empty has a
            // value.
            unsafe { reducer.scatter(AtomicRef::from_raw(self.at, Mode::Threads), self.value.assume_init()) }
        }
    }
}

impl<T: Element> Cache<T> {
    /// Initialises an empty cache at `place`.
    ///
    /// # Safety
    ///
    /// `place` is valid for writes, and no other thread uses it.
    pub unsafe fn clear(place: *mut Self) {
        // SAFETY: `place` is valid for writes, and a cache of zero bytes is empty.
        unsafe { place.write_bytes(0, 1) }
    }

    /// # Safety
    ///
    /// `at` is an element of the view. The view stays valid until the flush, and all threads access it only through
    /// this reducer's `scatter`.
    #[inline(always)]
    pub(super) unsafe fn add<S: Shape>(&mut self, reducer: impl Reducer<T, S>, at: *mut T, value: T) {
        // Fibonacci hashing: 2^64 over the golden ratio spreads any constant stride over the table.
        let number = (at.addr() / size_of::<T>().max(1)) as u64;
        let entry = &mut self.table
            [(number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SCATTER_CACHE_BITS)) as usize];
        if entry.at == at {
            // SAFETY: the slot is not empty, so it has a value.
            entry.value.write(reducer.join(unsafe { entry.value.assume_init() }, value));
            entry.credit = (entry.credit + 1).min(SCATTER_CACHE_CREDIT);
            return;
        }
        let mut displaced = Pending { at, value: MaybeUninit::new(value), credit: 0 };
        match entry.credit {
            0 => std::mem::swap(entry, &mut displaced),
            _ => entry.credit -= 1,
        }
        if !displaced.at.is_null() {
            fetch_to_write(displaced.at.cast());
            self.queue_head = (self.queue_head + 1) % PREFETCHED_UPDATES;
            // SAFETY: the call of `add` that queued the contribution required its element to stay valid until the
            // flush.
            unsafe { std::mem::replace(&mut self.queue[self.queue_head], displaced).deliver(reducer) }
        }
    }

    /// Applies all contributions in the cache to the view. The cache must be cleared before its next use.
    ///
    /// # Safety
    ///
    /// The view is still valid, and `reducer` is the one with which the contributions were added.
    pub unsafe fn flush<S: Shape>(&self, reducer: impl Reducer<T, S>) {
        for group in self.table.chunks(PREFETCHED_UPDATES).chain([&self.queue[..]]) {
            group.iter().filter(|each| !each.at.is_null()).for_each(|each| fetch_to_write(each.at.cast()));
            // SAFETY: the view is still valid, and the reducer is the one that `add` was given.
            group.iter().for_each(|each| unsafe { each.deliver(reducer) });
        }
    }
}

/// Prefetches a cache line for writing. The intrinsic would fetch it for reading, unless the build targets a newer CPU.
#[inline(always)]
fn fetch_to_write(_at: *const u8) {
    // SAFETY: a prefetch accesses no memory, and an x86-64 CPU that lacks `prefetchw` treats it as a no-op.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _at, options(nostack, preserves_flags, readonly));
    }
}
