//! The hashed lock tables, for elements that fit no machine word.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::{Backoff, CachePadded};
use einkorn_primitives::status::LOCK_BITS;
use einkorn_primitives::{fault, lane, memory};

/// The lock of the element that starts at `address`, in a table of `2^bits`.
///
/// `shift` drops the address bits within which elements may share a lock. The multiplier is 2^32
/// over the golden ratio, which spreads any constant stride over the table.
#[inline(always)]
fn slot(address: usize, shift: u32, bits: u32) -> usize {
    (((address >> shift) as u32).wrapping_mul(0x9E37_79B9) >> (32 - bits)) as usize
}

const HOST_LOCK_BITS: u32 = 10;

static HOST_LOCKS: [CachePadded<AtomicBool>; 1 << HOST_LOCK_BITS] =
    [const { CachePadded::new(AtomicBool::new(false)) }; _];

/// Releases its lock when dropped, so that a panic in an element's `Add` strands nobody.
struct HostGuard(&'static AtomicBool);

impl HostGuard {
    fn acquire(address: usize) -> Self {
        // Elements in one 64-byte cache line contend for it anyway.
        let lock = &HOST_LOCKS[slot(address, 6, HOST_LOCK_BITS)];
        let backoff = Backoff::new();
        while lock.swap(true, Acquire) {
            while lock.load(Relaxed) {
                backoff.snooze();
            }
        }
        Self(lock)
    }
}

impl Drop for HostGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

/// Runs `access` while this thread holds the lock of `address`.
#[inline(always)]
pub(crate) fn on_host<R>(address: usize, access: impl FnOnce() -> R) -> R {
    lane::on_host();
    let _guard = HostGuard::acquire(address);
    access()
}

/// Runs `access` while this lane holds the lock of `address`.
///
/// Taking the lock, the access and the release are one branch, and the lanes that came together
/// leave together. Otherwise lanes in lockstep would spin while the holder, masked off, waits for
/// them. If a holder panics, its lock stays taken: the others give way to the fault, and the runtime
/// clears the table.
#[inline(always)]
pub(crate) fn on_device<R>(address: usize, access: impl Fn() -> R) -> R {
    let company = lane::active();
    let (mut result, mut done) = (MaybeUninit::uninit(), false);
    // SAFETY: the status outlives the launch, and `slot` is within its table. Every lane of `company`
    // runs this loop until all are done, and each writes `result` before it is.
    unsafe {
        // Elements in one 32-byte sector are one transaction to the memory system anyway.
        let lock = (&raw mut (*lane::status()).locks).cast::<u32>().add(slot(address, 5, LOCK_BITS));
        let mut rounds = 0_u32;
        loop {
            if !done && memory::try_lock(lock) == 0 {
                result.write(access());
                memory::unlock(lock);
                done = true;
            }
            if lane::ballot(company, u32::from(!done)) == 0 {
                return result.assume_init();
            }
            rounds = rounds.wrapping_add(1);
            // Not every round: all waiting lanes would read this one word.
            if rounds.is_multiple_of(64) {
                fault::give_way();
            }
        }
    }
}
