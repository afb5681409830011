//! A CPU thread's cache of contributions, for a view that is too large to copy.
//!
//! Contributions to a crowded element are joined in a small table. What finds no place there waits in a
//! short queue while its element is fetched, since a CPU overlaps no other miss with an atomic update.

use std::mem::MaybeUninit;

use einkorn_atomics::internal::Scatters;
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape};
use einkorn_primitives::Mode;
use einkorn_primitives::tuning::cpu::{PREFETCHED_UPDATES, SCATTER_CACHE_BITS, SCATTER_CACHE_CREDIT};

/// A contribution, unless `at` is null.
#[derive(Clone, Copy)]
struct Pending<T: Copy> {
    at: *mut T,
    value: MaybeUninit<T>,
    /// One more for each hit, and one less for each miss.
    credit: u32,
}

/// The contributions that one thread has not yet delivered to one view.
pub struct Cache<T: Copy> {
    turn: usize,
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
            // SAFETY: the caller's promise, and a contribution has its value.
            unsafe { reducer.scatter(AtomicRef::from_raw(self.at, Mode::Threads), self.value.assume_init()) }
        }
    }
}

impl<T: Element> Cache<T> {
    /// Makes an empty cache.
    ///
    /// # Safety
    ///
    /// `place` is the caller's to write.
    pub unsafe fn clear(place: *mut Self) {
        // SAFETY: the caller's promise, and zeros are an empty cache.
        unsafe { place.write_bytes(0, 1) }
    }

    /// # Safety
    ///
    /// `at` is an element of the view, which stays valid until the flush, and which all threads reach only
    /// with this reducer's `scatter`.
    #[inline(always)]
    pub(super) unsafe fn add<S: Shape>(&mut self, reducer: impl Reducer<T, S>, at: *mut T, value: T) {
        // 2^64 over the golden ratio spreads any constant stride over the table.
        let number = (at.addr() / size_of::<T>().max(1)) as u64;
        let entry = &mut self.table
            [(number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SCATTER_CACHE_BITS)) as usize];
        if entry.at == at {
            // SAFETY: a contribution has its value.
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
            self.turn = (self.turn + 1) % PREFETCHED_UPDATES;
            // SAFETY: the promise of the call that added it.
            unsafe { std::mem::replace(&mut self.queue[self.turn], displaced).deliver(reducer) }
        }
    }

    /// Delivers all that the cache holds. It must be cleared before its next use.
    ///
    /// # Safety
    ///
    /// The view is still valid, and `reducer` is that of the contributions.
    pub unsafe fn flush<S: Shape>(&self, reducer: impl Reducer<T, S>) {
        for group in self.table.chunks(PREFETCHED_UPDATES).chain([&self.queue[..]]) {
            group.iter().filter(|each| !each.at.is_null()).for_each(|each| fetch_to_write(each.at.cast()));
            // SAFETY: the caller's promise.
            group.iter().for_each(|each| unsafe { each.deliver(reducer) });
        }
    }
}

/// The intrinsics would fetch the line for reading, unless the build names a newer CPU.
#[inline(always)]
fn fetch_to_write(_at: *const u8) {
    // SAFETY: a prefetch accesses nothing, and the CPUs of x86-64 that lack this one skip it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _at, options(nostack, preserves_flags, readonly));
    }
}
