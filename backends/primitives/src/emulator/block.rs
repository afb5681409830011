//! One resident block of the emulator: its lanes, and the rules by which they wait for each other.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, discriminant};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::{Calls, Context, Grid, Question, RUNNING, Request};
use crate::panics::Panic;
use crate::simt::SHARED_ALIGN;
use crate::{fault, panics};

/// Address space only: a lane pays for the pages that it touches.
const STACK_BYTES: usize = 32 << 20;

/// Mapping a stack costs far more than running a typical lane, so stacks are kept.
static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready { answer: u64 },
    Waiting(Request),
    Done,
}

struct Lane {
    coroutine: Coroutine<u64, Request, (), DefaultStack>,
    state: State,
}

#[derive(Clone, Copy)]
#[repr(align(128))]
struct SharedLine(#[expect(dead_code, reason = "used through raw pointers")] [u8; SHARED_ALIGN]);

pub(super) struct Block<'a> {
    grid: Grid,
    lanes: Vec<Lane>,
    warp: usize,
    live: usize,
    at_barrier: usize,
    _shared: Vec<MaybeUninit<SharedLine>>,
    _code: PhantomData<&'a dyn Fn()>,
}

impl<'a> Block<'a> {
    /// # Safety
    ///
    /// As for [`run`](super::run), for as long as the block lives.
    pub(super) unsafe fn start(grid: Grid, block: u32, code: &'a dyn Fn()) -> std::io::Result<Self> {
        // Not zero, so that reading shared memory before writing it shows.
        let garbage = MaybeUninit::new(SharedLine([0xA5; SHARED_ALIGN]));
        let mut memory = vec![garbage; grid.shared_bytes.div_ceil(SHARED_ALIGN)];
        let shared = memory.as_mut_ptr().cast();
        // SAFETY: the coroutines that hold `code` end with the block, which does not outlive `'a`.
        let code = unsafe { std::mem::transmute::<&'a dyn Fn(), &'static dyn Fn()>(code) };

        let calls = Rc::new(RefCell::new(Calls::default()));
        let mut spare = SPARE_STACKS.lock().unwrap_or_else(PoisonError::into_inner);
        let lanes = (0..grid.threads).map(|thread| {
            let stack = spare.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)?;
            let calls = Rc::clone(&calls);
            let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
                RUNNING.set(Some(Context {
                    grid,
                    block,
                    thread,
                    shared,
                    calls: Rc::as_ptr(&calls),
                    yielder,
                }));
                if let Err(panic) = panics::catch(code) {
                    // SAFETY: the caller of `start` vouches for the status; other lanes are suspended.
                    unsafe { fault::record(grid.status, grid.sequence, &panic) };
                }
                RUNNING.set(None);
            });
            Ok(Lane { coroutine, state: State::Ready { answer: 0 } })
        });
        let lanes = lanes.collect::<std::io::Result<Vec<_>>>()?;
        let (warp, live) = (grid.warp as usize, lanes.len());
        Ok(Self { grid, lanes, warp, live, at_barrier: 0, _shared: memory, _code: PhantomData })
    }

    /// Moves each ready lane of one warp to its next request. Returns whether any lane still lives.
    pub(super) fn step(&mut self, schedule: &mut fastrand::Rng) -> bool {
        let start = schedule.usize(..self.lanes.len() / self.warp) * self.warp;
        let warp = &mut self.lanes[start..start + self.warp];
        let shuffle = schedule.usize(..self.warp);
        for turn in 0..self.warp {
            let lane = &mut warp[turn ^ shuffle];
            let State::Ready { answer } = lane.state else { continue };
            lane.state = match lane.coroutine.resume(answer) {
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
        if lacks_a_lane(warp) {
            let panic = Panic {
                file: file!().to_owned(),
                line: line!(),
                message: fault::PARTING.to_owned(),
                bounds: None,
            };
            // SAFETY: the caller of `start` vouches for the status, and all lanes are suspended.
            unsafe { fault::record(self.grid.status, self.grid.sequence, &panic) };
        }
        answer_meetings(warp);

        if self.at_barrier == self.live {
            for lane in self.lanes.iter_mut().filter(|lane| lane.state != State::Done) {
                lane.state = State::Ready { answer: self.live as u64 };
            }
            self.at_barrier = 0;
        }
        self.live > 0
    }
}

fn members(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        number
    })
}

/// Whether a lane waits for one of its warp that has ended. In lockstep that is a fault, unless there is one already.
fn lacks_a_lane(warp: &[Lane]) -> bool {
    let done = warp.iter().rev().fold(0_u64, |mask, lane| mask << 1 | u64::from(lane.state == State::Done));
    done != 0
        && warp.iter().any(|lane| match lane.state {
            State::Waiting(Request::Barrier) => true,
            State::Waiting(Request::Meet { mask, .. }) => mask & done != 0,
            _ => false,
        })
}

/// Answers the lanes of a warp that ask who is active, and the meetings that are complete.
fn answer_meetings(warp: &mut [Lane]) {
    let (mut active, mut live, mut meeting) = (0, 0, 0);
    for (number, lane) in warp.iter().enumerate() {
        active |= u64::from(matches!(lane.state, State::Waiting(Request::Active { .. }))) << number;
        live |= u64::from(!matches!(lane.state, State::Done)) << number;
        meeting |= u64::from(matches!(lane.state, State::Waiting(Request::Meet { .. }))) << number;
    }
    while let Some(first) = members(active).next() {
        let here = members(active).filter(|&number| warp[number].state == warp[first].state);
        let answer = here.fold(0, |mask, number| mask | 1 << number);
        members(answer).for_each(|number| warp[number].state = State::Ready { answer });
        active &= !answer;
    }

    for first in members(meeting) {
        // The first live lane of a meeting answers all.
        let State::Waiting(Request::Meet { mask, question, .. }) = warp[first].state else { continue };
        let (expected, mut values) = (mask & live, [0xA5A5_A5A5; 64]);
        let has_arrived = |number: usize| match warp[number].state {
            State::Waiting(Request::Meet { mask: theirs, question: asked, value }) => {
                values[number] = value;
                theirs == mask && discriminant(&asked) == discriminant(&question)
            }
            _ => false,
        };
        if expected.trailing_zeros() as usize != first || !members(expected).all(has_arrived) {
            continue;
        }
        let whose = |test: &dyn Fn(u64) -> bool| {
            members(expected).fold(0, |mask, number| mask | u64::from(test(values[number])) << number)
        };
        let ayes = whose(&|value| value != 0);
        for number in members(expected) {
            let State::Waiting(Request::Meet { question, value: own, .. }) = warp[number].state else {
                continue;
            };
            let answer = match question {
                Question::Nothing | Question::Ballot => ayes,
                Question::Matching => whose(&|value| value == own),
                Question::Shuffle { from } => values[from as usize % values.len()],
            };
            warp[number].state = State::Ready { answer };
        }
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        let done = self.lanes.drain(..).filter(|lane| lane.state == State::Done);
        let stacks: Vec<_> = done.map(|lane| lane.coroutine.into_stack()).collect();
        SPARE_STACKS.lock().unwrap_or_else(PoisonError::into_inner).extend(stacks);
    }
}
