//! One resident block of the emulator: its threads, its barrier, and the collective operations of its warps.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, discriminant};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::{Calls, Context, Grid, RUNNING, Request, WarpOp};
use crate::panics::Panic;
use crate::simt::{SHARED_ALIGN, THREAD_SLOT_BYTES};
use crate::{fault, panics};

/// The stack of each thread. It is only address space until the thread touches its pages.
const STACK_BYTES: usize = 32 << 20;

/// The stacks of finished threads, for reuse. Mapping a stack costs far more than running a typical thread.
static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready { answer: u64 },
    Waiting(Request),
    Done,
}

struct Thread {
    coroutine: Coroutine<u64, Request, (), DefaultStack>,
    state: State,
}

#[derive(Clone, Copy)]
#[repr(align(128))]
struct SharedLine(#[expect(dead_code, reason = "used through raw pointers")] [u8; SHARED_ALIGN]);

pub(super) struct Block<'a> {
    grid: Grid,
    threads: Vec<Thread>,
    live: usize,
    at_barrier: usize,
    _shared: Vec<MaybeUninit<SharedLine>>,
    _code: PhantomData<&'a dyn Fn()>,
}

impl<'a> Block<'a> {
    /// Creates the threads of block number `block`. Each will run `code`.
    ///
    /// # Safety
    ///
    /// As for [`run`](super::run), for as long as the block lives.
    pub(super) unsafe fn start(grid: Grid, block: u32, code: &'a dyn Fn()) -> std::io::Result<Self> {
        // The pattern is not zero, so that a kernel that reads uninitialised shared memory gives wrong results.
        let garbage = MaybeUninit::new(SharedLine([0xA5; SHARED_ALIGN]));
        let slots = if grid.warp == 1 { grid.threads as usize * THREAD_SLOT_BYTES } else { 0 };
        let mut memory = vec![garbage; (slots + grid.shared_bytes).div_ceil(SHARED_ALIGN)];
        let shared = memory.as_mut_ptr().wrapping_byte_add(slots).cast();
        // SAFETY: the coroutines that hold `code` end with the block, which does not outlive `'a`.
        let code = unsafe { std::mem::transmute::<&'a dyn Fn(), &'static dyn Fn()>(code) };

        let calls = Rc::new(RefCell::new(Calls::default()));
        let mut spare = SPARE_STACKS.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = (0..grid.threads).map(|thread| {
            let stack = spare.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)?;
            let calls = Rc::clone(&calls);
            let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
                let calls = Rc::as_ptr(&calls);
                RUNNING.set(Some(Context { grid, block, thread, shared, calls, yielder }));
                if let Err(panic) = panics::catch(code) {
                    // SAFETY: the status is valid while the block lives, and all other threads are suspended.
                    unsafe { fault::record(grid.status, grid.sequence, &panic) };
                }
                RUNNING.set(None);
            });
            Ok(Thread { coroutine, state: State::Ready { answer: 0 } })
        });
        let threads = threads.collect::<std::io::Result<Vec<_>>>()?;
        Ok(Self { grid, live: threads.len(), threads, at_barrier: 0, _shared: memory, _code: PhantomData })
    }

    /// Picks a warp at random, and runs each of its ready threads to its next request. Returns whether any thread of
    /// the block is still alive.
    pub(super) fn step(&mut self, schedule: &mut fastrand::Rng) -> bool {
        let size = self.grid.warp as usize;
        let start = schedule.usize(..self.threads.len() / size) * size;
        let warp = &mut self.threads[start..start + size];
        let shuffle = schedule.usize(..size);
        for turn in 0..size {
            let thread = &mut warp[turn ^ shuffle];
            let State::Ready { answer } = thread.state else { continue };
            thread.state = match thread.coroutine.resume(answer) {
                CoroutineResult::Yield(Request::Step) => State::Ready { answer: 0 },
                CoroutineResult::Yield(request) => {
                    self.at_barrier += usize::from(request == Request::Barrier);
                    State::Waiting(request)
                }
                CoroutineResult::Return(()) => {
                    self.live -= 1;
                    State::Done
                }
            };
        }
        if has_diverged(warp) {
            let message = fault::DIVERGENCE.to_owned();
            let panic = Panic { file: file!().to_owned(), line: line!(), message, bounds: None };
            // SAFETY: the status is valid while the block lives, and all threads are suspended.
            unsafe { fault::record(self.grid.status, self.grid.sequence, &panic) };
        }
        answer_collectives(warp);

        if self.at_barrier == self.live {
            for thread in self.threads.iter_mut().filter(|thread| thread.state != State::Done) {
                thread.state = State::Ready { answer: self.live as u64 };
            }
            self.at_barrier = 0;
        }
        self.live > 0
    }
}

/// The positions of the set bits of `mask`, ascending.
fn members(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The mask of the lanes whose state passes `test`.
fn mask_of(warp: &[Thread], test: impl Fn(&State) -> bool) -> u64 {
    warp.iter().rfold(0, |mask, thread| mask << 1 | u64::from(test(&thread.state)))
}

/// Whether a thread waits for a lane of its warp that has exited. On a GPU whose warps run in lockstep, that is a
/// fault, unless an earlier fault explains it.
fn has_diverged(warp: &[Thread]) -> bool {
    let done = mask_of(warp, |state| *state == State::Done);
    let waits_for_done = |state: &State| match state {
        State::Waiting(Request::Collective { mask, .. }) => mask & done != 0,
        _ => *state == State::Waiting(Request::Barrier),
    };
    done != 0 && mask_of(warp, waits_for_done) != 0
}

/// Answers the warp's calls of `active_mask`, and completes each collective operation at which all live lanes have
/// arrived.
fn answer_collectives(warp: &mut [Thread]) {
    let mut active = mask_of(warp, |state| matches!(state, State::Waiting(Request::Active { .. })));
    let waiting = mask_of(warp, |state| matches!(state, State::Waiting(Request::Collective { .. })));
    let live = mask_of(warp, |state| *state != State::Done);
    while let Some(first) = members(active).next() {
        let answer = mask_of(warp, |state| *state == warp[first].state);
        members(answer).for_each(|lane| warp[lane].state = State::Ready { answer });
        active &= !answer;
    }

    for first in members(waiting) {
        // An operation is completed once, when the loop reaches its lowest live lane.
        let State::Waiting(Request::Collective { mask, op, .. }) = warp[first].state else { continue };
        let (expected, mut values) = (mask & live, [0xA5A5_A5A5; 64]);
        let has_arrived = |lane: usize| match warp[lane].state {
            State::Waiting(Request::Collective { mask: theirs, op: asked, value }) => {
                values[lane] = value;
                theirs == mask && discriminant(&asked) == discriminant(&op)
            }
            _ => false,
        };
        if expected.trailing_zeros() as usize != first || !members(expected).all(has_arrived) {
            continue;
        }
        let lanes_with = |test: &dyn Fn(u64) -> bool| {
            members(expected).fold(0, |mask, lane| mask | u64::from(test(values[lane])) << lane)
        };
        let ballot = lanes_with(&|value| value != 0);
        for lane in members(expected) {
            let State::Waiting(Request::Collective { op, value: own, .. }) = warp[lane].state else {
                continue;
            };
            let answer = match op {
                WarpOp::Sync | WarpOp::Ballot => ballot,
                WarpOp::MatchAny => lanes_with(&|value| value == own),
                WarpOp::Shuffle { from } => values[from as usize % values.len()],
            };
            warp[lane].state = State::Ready { answer };
        }
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        let done = self.threads.drain(..).filter(|thread| thread.state == State::Done);
        let stacks: Vec<_> = done.map(|thread| thread.coroutine.into_stack()).collect();
        SPARE_STACKS.lock().unwrap_or_else(PoisonError::into_inner).extend(stacks);
    }
}
