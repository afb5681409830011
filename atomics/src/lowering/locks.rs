//! The hashed lock tables, for elements that fit no machine word: one for the process, and one for each GPU.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crossbeam_utils::Backoff;
use einkorn_primitives::instruction::{Instruction, Opcode, Order, Scope, relaxed};
use einkorn_primitives::process::{HOST_LOCK_BITS, Process};
use einkorn_primitives::status::{LOCK_BITS, Links};
use einkorn_primitives::tuning::gpu::{LOCK_EAGER_ATTEMPTS, LOCK_PATIENT_ATTEMPTS};
use einkorn_primitives::{atomic, fault, simt, warp};

/// The lock of the element that starts at `address`, in a table of `2^bits`.
///
/// `shift` drops the address bits within which elements may share a lock. The multiplier is 2^32
/// over the golden ratio, which spreads any constant stride over the table.
#[inline(always)]
fn slot(address: usize, shift: u32, bits: u32) -> usize {
    (((address >> shift) as u32).wrapping_mul(0x9E37_79B9) >> (32 - bits)) as usize
}

/// What a host lock is made of, so that loom can check it with a flag of its own.
trait Flag {
    fn load(&self, order: Ordering) -> bool;
    fn store(&self, value: bool, order: Ordering);
    fn try_set(&self, order: Ordering) -> bool;
    fn pause(backoff: &Backoff);

    /// Runs `access` while this thread holds the lock. It must not panic, or take a lock itself.
    #[inline(always)]
    fn hold<R>(&self, access: impl FnOnce() -> R) -> R {
        let backoff = Backoff::new();
        while !self.try_set(Acquire) {
            while self.load(Relaxed) {
                Self::pause(&backoff);
            }
        }
        let result = access();
        self.store(false, Release);
        result
    }
}

macro_rules! flag {
    ($Atomic:ty, $pause:expr) => {
        impl Flag for $Atomic {
            #[inline(always)]
            fn load(&self, order: Ordering) -> bool {
                self.load(order)
            }

            #[inline(always)]
            fn store(&self, value: bool, order: Ordering) {
                self.store(value, order);
            }

            #[inline(always)]
            fn try_set(&self, order: Ordering) -> bool {
                self.compare_exchange(false, true, order, Relaxed).is_ok()
            }

            fn pause(backoff: &Backoff) {
                $pause(backoff);
            }
        }
    };
}

flag!(AtomicBool, Backoff::snooze);

/// Runs `access`, which only copies and compares bytes, while this thread holds the lock of `address`.
#[inline(always)]
pub(super) fn on_host<R>(address: usize, access: impl FnOnce() -> R) -> R {
    // Elements in one 64-byte cache line contend for it anyway.
    simt::on_host(move || Process::get().host_locks[slot(address, 6, HOST_LOCK_BITS)].0.hold(access))
}

/// Runs `access` while this lane holds the lock of `at`.
///
/// Taking the lock, the access and the release are one branch, and the lanes that came together
/// leave together. Otherwise lanes in lockstep would spin while the holder, masked off, waits for
/// them. If a holder panics, its lock stays taken: the others of its launch give way to the fault, and
/// any other launch breaks the lock.
#[inline(always)]
pub(super) fn on_device<T, R, F: Fn() -> R>(at: *mut T, access: F) -> R {
    const TAKE: Instruction = Instruction::new(Opcode::CompareSwap, 4, Order::Acquire, Scope::Device);
    // If the launch has faulted, the lock may have been broken and be another's by now.
    const RELEASE: Instruction = Instruction::new(Opcode::CompareSwap, 4, Order::Release, Scope::Device);
    let (group, links) = (warp::active::<F>(), Links::get());
    let (mut result, mut done) = (MaybeUninit::uninit(), false);
    // SAFETY: the table outlives the launch, and `slot` is within it. Every lane of `group`
    // runs this loop until all are done, and each writes `result` before it is.
    unsafe {
        // Neighbours get different locks: the time of a crowded view is that of its busiest lock.
        let slot = slot(at.addr(), const { (size_of::<T>() | 1).ilog2() }, LOCK_BITS);
        let lock = (&raw mut (*links.table).locks).cast::<u32>().add(slot);
        let mut rounds = 0_u32;
        loop {
            let may_try = !done
                && (rounds < LOCK_EAGER_ATTEMPTS || atomic!(relaxed::<u32>(Opcode::Load), lock, 0, 0) == 0);
            if may_try && atomic!(TAKE, lock, 0, links.tag.into()) == 0 {
                result.write(access());
                atomic!(RELEASE, lock, links.tag.into(), 0);
                done = true;
            }
            if simt::ballot(group, u32::from(!done)) == 0 {
                return result.assume_init();
            }
            fault::spin(&mut rounds);
            if rounds.is_multiple_of(LOCK_PATIENT_ATTEMPTS) {
                links.break_if_revoked(lock);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::thread;

    use super::*;

    flag!(loom::sync::atomic::AtomicBool, |_| thread::yield_now());

    /// loom fails the model if two accesses to the cell are not ordered.
    #[test]
    fn the_host_lock_excludes_and_orders_in_every_schedule() {
        loom::model(|| {
            let shared = Arc::new((loom::sync::atomic::AtomicBool::new(false), UnsafeCell::new(0)));
            let count = |(lock, cell): &(loom::sync::atomic::AtomicBool, UnsafeCell<u32>)| {
                // SAFETY: the lock is held, which is what the model checks.
                lock.hold(|| cell.with_mut(|count| unsafe { count.replace(*count + 1) }))
            };
            let theirs = shared.clone();
            let other = thread::spawn(move || [count(&theirs), count(&theirs)]);
            let mut tickets = [[count(&shared), count(&shared)], other.join().unwrap()].concat();
            tickets.sort();
            assert_eq!(tickets, [0, 1, 2, 3]);
        });
    }
}
