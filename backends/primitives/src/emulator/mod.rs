//! Runs the GPU threads of a launch as coroutines on the calling host thread, in a seeded random order.
//!
//! A thread runs until it calls a primitive that other threads can observe. A few blocks are resident at once. The seed
//! decides which block starts next, which warp advances, and in what order its lanes do. So code that relies on an
//! order that a GPU does not promise fails here too, and repeatably.

pub(crate) mod atomic;
mod block;
mod calls;

use std::cell::{Cell, RefCell};

use corosensei::Yielder;

use crate::status::Status;
use block::Block;
use calls::Calls;
pub(crate) use calls::agree;

/// The number of blocks that run at the same time.
const RESIDENT_BLOCKS: usize = 3;

/// The configuration of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The number of blocks.
    pub blocks: u32,
    /// The threads of each block: a multiple of the warp size.
    pub threads: u32,
    /// The bytes of shared memory of each block.
    pub shared_bytes: usize,
    /// The warp size: 1, 32 or 64.
    pub warp: u32,
    /// What [`simt::status`](crate::simt::status) returns.
    pub status: *mut Status,
    /// What [`simt::sequence`](crate::simt::sequence) returns.
    pub sequence: u32,
    /// What [`simt::is_uniform`](crate::simt::is_uniform) returns.
    pub is_uniform: bool,
}

/// Why a thread yields to the scheduler. The scheduler resumes the thread with the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    /// Lets other threads run.
    Step,
    /// Waits for all live threads of the block, and counts them.
    Barrier,
    /// Asks which lanes of the warp are at the same call site.
    Active { site: usize },
    /// Waits for the live lanes of `mask` to reach the same kind of operation. Each lane passes a value.
    Collective { mask: u64, op: WarpOp, value: u64 },
}

/// A collective operation of a warp, on one value from each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WarpOp {
    /// Only waits.
    Sync,
    /// Returns the mask of the lanes whose value is not zero.
    Ballot,
    /// Returns the mask of the lanes whose value equals the caller's.
    MatchAny,
    /// Returns the value of lane `from`.
    Shuffle { from: u32 },
}

/// The running thread's position and resources, which the primitives return.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub grid: Grid,
    pub block: u32,
    pub thread: u32,
    pub shared: *mut u8,
    calls: *const RefCell<Calls>,
    yielder: *const Yielder<u64, Request>,
}

thread_local! {
    static RUNNING: Cell<Option<Context>> = const { Cell::new(None) };
}

pub(crate) fn context() -> Context {
    RUNNING.get().expect("a device primitive was called outside a launch")
}

/// Yields to the scheduler, and returns its answer to `request`.
pub(crate) fn suspend(request: Request) -> u64 {
    let context = context();
    RUNNING.set(None);
    // SAFETY: `RUNNING` is set only while a thread's coroutine runs, and the yielder lives as long as that does.
    let answer = unsafe { &*context.yielder }.suspend(request);
    RUNNING.set(Some(context));
    answer
}

/// Whether the caller is an emulated GPU thread.
pub fn in_kernel() -> bool {
    RUNNING.get().is_some()
}

/// Runs `code` once for each thread of `grid`. A thread's panic is recorded in the status.
///
/// # Errors
///
/// If there is no memory for the threads' stacks.
///
/// # Safety
///
/// The status and its report are valid, and nothing else uses them during the call. The caller is not an emulated
/// thread.
pub unsafe fn run(grid: Grid, schedule: &mut fastrand::Rng, code: &dyn Fn()) -> std::io::Result<()> {
    // A GPU starts its blocks in no promised order. Rotating them costs no memory.
    let first = schedule.u32(..grid.blocks.max(1));
    let mut waiting = (first..grid.blocks).chain(0..first);
    let mut resident = Vec::with_capacity(RESIDENT_BLOCKS);
    crate::hook::guarded(|| {
        loop {
            for number in waiting.by_ref().take(RESIDENT_BLOCKS - resident.len()) {
                // SAFETY: this call has the status to itself, and the block is dropped before the call returns.
                resident.push(unsafe { Block::start(grid, number, code) }?);
            }
            if resident.is_empty() {
                return Ok(());
            }
            let chosen = schedule.usize(..resident.len());
            if !resident[chosen].step(schedule) {
                resident.swap_remove(chosen);
            }
        }
    })
}
