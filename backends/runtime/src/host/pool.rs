//! The thread pool of the back end `threads`, which forks and joins in about a microsecond.
//!
//! A time-stepping loop runs best with partition `k` on thread `k` every time, and with no system call between
//! launches. So each worker polls a slot of its own, and sleeps only once no launch has come for a while. The caller
//! runs partition 0, and then any partition that no worker has claimed, so a launch never waits for a thread to wake.
//!
//! The workers serve one launch at a time. A second launch does not wait for them, since a kernel of the first may be
//! waiting for the second. It runs its partitions on its own thread until the workers are free.

use std::cell::UnsafeCell;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, fence};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use einkorn_primitives::tuning::cpu::{LISTEN_TIME, SPIN_TIME};

use crate::Result;

/// A worker's stack is as large as a main thread's, so that a kernel that works on `serial` works on `threads`.
const STACK_BYTES: usize = 8 << 20;

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const CLAIMED: u8 = 2;

type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// Where a launch posts the work of one worker. The launching thread owns `work` while `state` is idle, and after that
/// the thread that claims the slot does.
#[derive(Default)]
struct Slot {
    state: AtomicU8,
    is_polling: AtomicBool,
    /// Whether the worker is to end.
    is_closed: AtomicBool,
    work: UnsafeCell<Option<Work<'static>>>,
}

// SAFETY: `state` gives `work` to one thread at a time, with release and acquire ordering.
unsafe impl Sync for Slot {}

impl Slot {
    /// Claims and runs the posted partition. Returns false if none is posted, or another thread claims it first.
    fn try_run(&self, partition: usize) -> bool {
        let claimed = self.state.load(Relaxed) == POSTED
            && self.state.compare_exchange(POSTED, CLAIMED, Acquire, Relaxed).is_ok();
        if claimed {
            // SAFETY: the claim gives this thread the cell, and `ThreadPool::run` keeps the work alive until
            // the state is idle again.
            unsafe { *self.work.get() }.expect("work is posted before its state")(partition);
            self.state.store(IDLE, Release);
        }
        claimed
    }

    /// The main loop of a worker.
    fn work_loop(&self, partition: usize, spin: Duration) {
        loop {
            thread::park();
            if self.is_closed.load(Acquire) {
                return;
            }
            self.is_polling.store(true, Relaxed);
            while wait_until(spin, LISTEN_TIME, || self.try_run(partition)) {}
            self.is_polling.store(false, Relaxed);
            // This pairs with the fence in `ThreadPool::run`: either the launch sees that the worker has stopped
            // polling and wakes it, or the worker sees the posted work here.
            fence(SeqCst);
            self.try_run(partition);
        }
    }
}

/// Polls `done` until it is true or `limit` has passed, and returns its last value. After `spin`, the thread yields
/// between polls.
fn wait_until(spin: Duration, limit: Duration, done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..if spin.is_zero() { 1 } else { 256 } {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited >= limit => return false,
            waited if waited >= spin => thread::yield_now(),
            _ => {}
        }
    }
}

/// The calling thread and a set of workers. The workers are not rayon's, so a kernel that uses rayon gets rayon's own
/// pool.
pub(super) struct ThreadPool {
    workers: Vec<Thread>,
    slots: Arc<[CachePadded<Slot>]>,
    spin: Duration,
    /// Whether a launch is using the workers.
    is_busy: AtomicBool,
}

impl ThreadPool {
    /// Starts a pool of `size` threads. The size includes the caller, and is at least two.
    pub(super) fn new(size: usize) -> Result<Self> {
        // With more threads than cores, a spinning thread holds up the one that it waits for.
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let spin = if size <= cores { SPIN_TIME } else { Duration::ZERO };
        let slots = (1..size).map(|_| CachePadded::default()).collect();
        let mut pool = Self { workers: Vec::new(), slots, spin, is_busy: AtomicBool::new(false) };
        for partition in 1..size {
            let slots = Arc::clone(&pool.slots);
            let worker = thread::Builder::new().name(format!("einkorn-{partition}")).stack_size(STACK_BYTES);
            let worker = worker.spawn(move || slots[partition - 1].work_loop(partition, spin));
            let failed = |cause| err!(System, "cannot start {size} threads: {cause}");
            pool.workers.push(worker.map_err(failed)?.thread().clone());
        }
        Ok(pool)
    }

    pub(super) fn size(&self) -> usize {
        self.slots.len() + 1
    }

    /// Calls `work` once for each number below `partitions`, which is from one to [`size`](Self::size).
    ///
    /// # Safety
    ///
    /// `work` does not unwind.
    pub(super) unsafe fn run(&self, mut partitions: usize, work: Work<'_>) {
        while self.is_busy.swap(true, Acquire) {
            partitions -= 1;
            work(partitions);
            if partitions == 0 {
                return;
            }
        }
        let slots = &self.slots[..partitions - 1];
        // SAFETY: this function does not return or unwind before every slot is idle again.
        let posted = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
        for slot in slots {
            // SAFETY: the slot is idle, and `is_busy` keeps other launches from it.
            unsafe { *slot.work.get() = Some(posted) };
            slot.state.store(POSTED, Release);
        }
        fence(SeqCst);
        for (slot, worker) in slots.iter().zip(&self.workers) {
            if !slot.is_polling.load(Relaxed) {
                worker.unpark();
            }
        }

        work(0);
        for (worker, slot) in slots.iter().enumerate() {
            slot.try_run(worker + 1);
        }
        for slot in slots {
            wait_until(self.spin, Duration::MAX, || slot.state.load(Acquire) == IDLE);
        }
        self.is_busy.store(false, Release);
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        for (slot, worker) in self.slots.iter().zip(&self.workers) {
            slot.is_closed.store(true, Release);
            worker.unpark();
        }
    }
}
