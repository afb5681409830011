//! Runs the lanes of a launch as coroutines on the calling thread, in a seeded order.
//!
//! A lane runs until it calls a primitive that other lanes can observe. A few blocks are resident at
//! once, and the seed decides which block starts next, which warp moves, and in what order its
//! lanes do. So code that relies on an order that a GPU does not promise fails here too, repeatably.

pub(crate) mod atomic;
mod block;
mod calls;

use std::cell::{Cell, RefCell};

use corosensei::Yielder;

use crate::status::Status;
use block::Block;
use calls::Calls;
pub(crate) use calls::agree;

/// The blocks that run at the same time.
const RESIDENT_BLOCKS: usize = 3;

/// The shape and the surroundings of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The number of blocks.
    pub blocks: u32,
    /// The lanes of each block: a multiple of the warp.
    pub threads: u32,
    /// The shared memory of each block.
    pub shared_bytes: usize,
    /// The lanes of a warp: 32 or 64.
    pub warp: u32,
    /// What [`simt::status`](crate::simt::status) returns.
    pub status: *mut Status,
    /// What [`simt::sequence`](crate::simt::sequence) returns.
    pub sequence: u32,
    /// What [`simt::is_uniform`](crate::simt::is_uniform) returns.
    pub is_uniform: bool,
}

/// Why a lane hands control back. The answer is the value that resumes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Step,
    Barrier,
    Active {
        site: usize,
    },
    /// Waits for the live lanes of `mask` to ask the same kind of question.
    Meet {
        mask: u64,
        question: Question,
        value: u64,
    },
}

/// What a lane wants to know of the values that the lanes of a warp bring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    Nothing,
    /// Whose is not zero.
    Ballot,
    /// Whose is the same as its own.
    Matching,
    /// That of one lane.
    Shuffle {
        from: u32,
    },
}

/// What the primitives know of the running lane.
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

/// Hands control to the scheduler until it has the answer to `request`.
pub(crate) fn suspend(request: Request) -> u64 {
    let context = context();
    RUNNING.set(None);
    // SAFETY: `RUNNING` is set only while its lane's coroutine runs, and the yielder lives that long.
    let answer = unsafe { &*context.yielder }.suspend(request);
    RUNNING.set(Some(context));
    answer
}

/// Whether the caller is a lane of the emulator.
pub fn in_lane() -> bool {
    RUNNING.get().is_some()
}

/// Calls `lane` as each lane of `grid`. A lane's panic is recorded in the status.
///
/// # Errors
///
/// If there is no memory for the lanes' stacks.
///
/// # Safety
///
/// The status and its report are valid, and nothing else uses them meanwhile. The caller is not a lane.
pub unsafe fn run(grid: Grid, schedule: &mut fastrand::Rng, lane: &dyn Fn()) -> std::io::Result<()> {
    // A GPU starts its blocks in no promised order. Rotating them costs no memory.
    let first = schedule.u32(..grid.blocks.max(1));
    let mut waiting = (first..grid.blocks).chain(0..first);
    let mut resident = Vec::with_capacity(RESIDENT_BLOCKS);
    crate::hook::guarded(|| {
        loop {
            for number in waiting.by_ref().take(RESIDENT_BLOCKS - resident.len()) {
                // SAFETY: the caller's promise, and the block is dropped before this function returns.
                resident.push(unsafe { Block::start(grid, number, lane) }?);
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
