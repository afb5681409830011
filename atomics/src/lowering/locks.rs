//! The hashed lock tables, for elements that fit no machine word: one for the process, and one for each GPU.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::Backoff;
use einkorn_primitives::instruction::{Instruction, Opcode, Order, Scope, relaxed};
use einkorn_primitives::process::{HOST_LOCK_BITS, Process};
use einkorn_primitives::status::{LOCK_BITS, Links};
use einkorn_primitives::tuning::gpu::{LOCK_EAGER_ATTEMPTS, LOCK_PATIENT_ATTEMPTS};
use einkorn_primitives::{atomic, fault, simt, warp};

/// Returns the index of the lock for the element at `address`, in a table of `2^bits` locks.
///
/// Elements whose addresses differ only in the low `shift` bits share a lock. The multiplier is 2^32 over the golden
/// ratio (Fibonacci hashing), which spreads any constant stride over the table.
#[inline(always)]
fn slot(address: usize, shift: u32, bits: u32) -> usize {
    (((address >> shift) as u32).wrapping_mul(0x9E37_79B9) >> (32 - bits)) as usize
}

/// Defines the host's spin lock on a flag of type `$Flag`, so that loom can check the same code with its own type.
macro_rules! spin_lock {
    ($Flag:ty) => {
        /// Runs `access` while this thread holds `lock`. `access` must not panic, or take a lock itself.
        #[inline(always)]
        fn with_lock<R>(lock: &$Flag, access: impl FnOnce() -> R) -> R {
            let backoff = Backoff::new();
            while lock.compare_exchange(false, true, Acquire, Relaxed).is_err() {
                while lock.load(Relaxed) {
                    pause(&backoff);
                }
            }
            let result = access();
            lock.store(false, Release);
            result
        }
    };
}

spin_lock!(AtomicBool);

fn pause(backoff: &Backoff) {
    backoff.snooze();
}

/// Runs `access`, which only copies and compares bytes, while this thread holds the lock of `address`.
#[inline(always)]
pub(super) fn on_host<R>(address: usize, access: impl FnOnce() -> R) -> R {
    // A 64-byte cache line has one lock, since its elements contend for the line anyway.
    simt::on_host(move || with_lock(&Process::get().host_locks[slot(address, 6, HOST_LOCK_BITS)].0, access))
}

/// Runs `access` while this GPU thread holds the lock of `at`.
///
/// Taking the lock, the access and the release are in one branch, and the lanes of a warp that entered together leave
/// together. Otherwise lanes in lockstep would spin forever while the holder, masked off, waits for them.
///
/// If a holder panics, its lock stays taken. The other threads of its launch then see the fault flag and exit, and a
/// thread of any other launch breaks the lock.
#[inline(always)]
pub(super) fn on_device<T, R, F: Fn() -> R>(at: *mut T, access: F) -> R {
    const TAKE: Instruction = Instruction::new(Opcode::CompareSwap, 4, Order::Acquire, Scope::Device);
    // The release is a compare-and-swap, since after a fault another launch may have broken the lock and taken it.
    const RELEASE: Instruction = Instruction::new(Opcode::CompareSwap, 4, Order::Release, Scope::Device);
    simt::contend();
    let (group, links) = (warp::active::<F>(), Links::get());
    let (mut result, mut done) = (MaybeUninit::uninit(), false);
    // Adjacent elements get different locks, since the busiest lock decides the time of a contended kernel.
    let slot = slot(at.addr(), const { (size_of::<T>() | 1).ilog2() }, LOCK_BITS);
    // SAFETY: the device's table outlives the launch, and `slot` is below its number of locks.
    let lock = unsafe { (&raw mut (*links.table).locks).cast::<u32>().add(slot) };
    let mut rounds = 0_u32;
    loop {
        // SAFETY: `lock` is a word of the table, and is only accessed atomically.
        unsafe {
            let may_try = !done
                && (rounds < LOCK_EAGER_ATTEMPTS || atomic!(relaxed::<u32>(Opcode::Load), lock, 0, 0) == 0);
            if may_try && atomic!(TAKE, lock, 0, links.tag.into()) == 0 {
                result.write(access());
                atomic!(RELEASE, lock, links.tag.into(), 0);
                done = true;
            }
        }
        // SAFETY: every lane of `group` stays in this loop until all are done.
        if unsafe { simt::ballot(group, u32::from(!done)) } == 0 {
            // SAFETY: this thread is done, so it has written `result`.
            return unsafe { result.assume_init() };
        }
        fault::spin(&mut rounds);
        if rounds.is_multiple_of(LOCK_PATIENT_ATTEMPTS) {
            // SAFETY: `lock` is one of this device's locks.
            unsafe { links.break_if_revoked(lock) };
        }
    }
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::thread;

    use super::*;

    spin_lock!(loom::sync::atomic::AtomicBool);

    fn pause(_: &Backoff) {
        thread::yield_now();
    }

    /// loom fails the model if two accesses to the cell are not ordered.
    #[test]
    fn the_host_lock_excludes_and_orders_in_every_schedule() {
        loom::model(|| {
            let shared = Arc::new((loom::sync::atomic::AtomicBool::new(false), UnsafeCell::new(0)));
            let count = |(lock, cell): &(loom::sync::atomic::AtomicBool, UnsafeCell<u32>)| {
                // SAFETY: the lock is held, which is what the model checks.
                with_lock(lock, || cell.with_mut(|count| unsafe { count.replace(*count + 1) }))
            };
            let theirs = shared.clone();
            let other = thread::spawn(move || [count(&theirs), count(&theirs)]);
            let mut tickets = [[count(&shared), count(&shared)], other.join().unwrap()].concat();
            tickets.sort();
            assert_eq!(tickets, [0, 1, 2, 3]);
        });
    }
}
