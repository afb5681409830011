//! The nested calls of a team and of a vector.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::Element;
use einkorn_primitives::{Mode, lane};
use einkorn_views::{Once, Point, Raw, SCRATCH_GRAIN, Scratches, TeamArg};

use super::range::{Rows, Turns};
use super::{Room, TeamRange};
use crate::body::on_lanes;
use crate::gpu::{BLOCK, Company};
use crate::{Associative, Plain, Prefix};

/// The lanes that run one team's body. Each method divides some work among them.
///
/// A body runs once, logically: it has no lane numbers and can only read. Each method takes what it writes as a
/// [`TeamArg`], sees what came before it, is complete when it returns, and gives all lanes the same result. Its closures
/// may capture what the body can read.
///
/// On a GPU every lane does run the body, with variables of its own. So print from [`single`](Self::single).
///
/// **A program is invalid if a nested closure updates a `std` atomic that is a variable of the body**, although it
/// compiles. Each lane sees only its own updates, so on a GPU the lanes may then race, or part at a barrier. A later
/// version may refuse such a program. Return the value from [`reduce`](Self::reduce), or use atomics on scratch.
///
/// A method panics if its range exceeds an argument whose elements, lanes or chunks it owns.
#[derive(Debug)]
pub struct Team<const IS_VECTOR: bool = false> {
    is_gpu: bool,
    /// The same, for whether lanes meet, and the host's optimiser cannot tell that it is. A lane that skips work must be on a
    /// GPU. Knowing that it also meets, the optimiser would give it a copy of the barrier, which AMD's waves cannot run.
    meets: bool,
    vector_bits: u32,
    /// Whether `vector_bits` is a constant in the kernel.
    is_fixed: bool,
    /// No closure of a nested call can capture it.
    unshared: PhantomData<*mut ()>,
}

/// The lanes that run one iteration of a team's [`vectors`](Team::vectors). It has the same methods, but for that one.
pub type Vector = Team<true>;

/// A team, as its vectors: from [`Team::vectors`].
#[derive(Debug)]
pub struct Vectors<'a>(&'a mut Team);

/// The hint keeps the host's registers for the CPU's loops. On a GPU the branch is folded, and the hint goes with it.
#[inline(always)]
fn seldom(flag: bool) -> bool {
    if flag {
        std::hint::cold_path();
        return true;
    }
    false
}

impl<const IS_VECTOR: bool> Team<IS_VECTOR> {
    #[inline(always)]
    fn company(&self) -> Company<IS_VECTOR> {
        Company { vector_bits: self.vector_bits }
    }

    #[inline(always)]
    fn is_gpu(&self) -> bool {
        seldom(self.is_gpu)
    }

    /// On a CPU, only this thread has what a nested call borrows.
    #[inline(always)]
    fn mode(&self) -> Mode {
        if self.is_gpu { Mode::Device } else { Mode::Serial }
    }

    /// This lane's turns, if runs of two to the power `same_bits` of lanes share theirs. It asks for the lane's number
    /// anew, so that the host's optimiser cannot connect two tests of it across a barrier.
    #[inline(always)]
    fn turns(&self, same_bits: u32) -> Option<Turns> {
        let company = self.company();
        self.is_gpu().then(|| Turns {
            rank: company.rank().wrapping_shr(same_bits),
            bits: company.bits().wrapping_sub(same_bits),
            is_fixed: self.is_fixed,
        })
    }

    #[inline(always)]
    fn wait(&self, is_needed: bool) {
        if is_needed && seldom(self.meets) {
            let company = self.company();
            // SAFETY: all lanes of a company run the same code, on the same values.
            on_lanes(move || unsafe { company.wait() });
        }
    }

    /// Calls `visit` on this lane's turns, between two waits if `args` are written.
    ///
    /// `visit` may bind `args` to its index: the range suits them, each index is one worker's, and no lane uses them outside
    /// the waits.
    #[inline(always)]
    #[track_caller]
    fn divide<I: Point, A: TeamArg<I>>(
        &self,
        range: impl TeamRange<Index = I>,
        args: &A,
        same_bits: u32,
        visit: impl FnMut(I),
    ) {
        let rows = Rows::new(&range, args);
        self.wait(A::WRITES);
        // With the second wait here, rustc would copy this call for each kind of space, and `visit` would have two callers.
        rows.each::<IS_VECTOR>(
            self.turns(same_bits),
            visit,
            #[inline(always)]
            || self.wait(A::WRITES),
        );
    }

    #[inline(always)]
    fn join<R: Associative<T, S>, T: Copy, S>(&self, reducer: R, mine: T, same_bits: u32) -> T {
        let company = self.company();
        if seldom(self.meets) {
            // SAFETY: as in `wait`.
            on_lanes(move || unsafe { company.reduce(reducer, mine, same_bits) })
        } else {
            mine
        }
    }

    /// Calls `body` once for each index of `range`.
    #[inline(always)]
    #[track_caller]
    pub fn for_each<N, A, F>(&mut self, range: N, args: A, body: F)
    where
        N: TeamRange,
        A: TeamArg<N::Index>,
        F: for<'k> Fn(N::Index, A::Item<'k>) + Plain,
    {
        let mode = self.mode();
        self.divide(
            range,
            &args,
            0,
            #[inline(always)]
            // SAFETY: `divide` allows it.
            |index| body(index, unsafe { args.bind(mode, index) }),
        );
    }

    /// Like [`for_each`](Self::for_each), and combines what `body` returns.
    ///
    /// The operation must be commutative, since a GPU does not combine the terms in the order of their indices.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<N, A, R, T, S, F>(&mut self, range: N, args: A, reducer: R, body: F) -> T
    where
        N: TeamRange,
        A: TeamArg<N::Index>,
        R: Associative<T, S>,
        T: Copy,
        F: for<'k> Fn(N::Index, A::Item<'k>) -> T + Plain,
    {
        let (mut mine, mode) = (reducer.neutral(), self.mode());
        self.divide(
            range,
            &args,
            0,
            #[inline(always)]
            // SAFETY: `divide` allows it.
            |index| mine = reducer.combine(mine, body(index, unsafe { args.bind(mode, index) })),
        );
        self.join(reducer, mine, 0)
    }

    /// Like [`parallel_scan`](crate::Patterns::parallel_scan), in row-major order. Returns the total.
    ///
    /// On a GPU, an exclusive result and the inclusive one before it may be rounded differently.
    #[inline(always)]
    #[track_caller]
    pub fn scan<N, A, R, T, S, F, G>(
        &mut self,
        range: N,
        args: A,
        reducer: R,
        start: T,
        term: F,
        emit: G,
    ) -> T
    where
        N: TeamRange,
        A: TeamArg<N::Index>,
        R: Associative<T, S>,
        T: Copy,
        F: for<'k> Fn(N::Index, A::Item<'k>) -> T + Plain,
        G: for<'k> Fn(N::Index, Prefix<T>, A::Item<'k>) + Plain,
    {
        let (rows, mode, company) = (Rows::new(&range, &args), self.mode(), self.company());
        let step = self.turns(0).map_or(1, |turns| 1_u32.wrapping_shl(turns.bits));
        let (mut total, mut done) = (reducer.combine(start, reducer.neutral()), 0_u32);
        self.wait(A::WRITES);
        while done < rows.len() {
            let own = || {
                let number = done.wrapping_add(self.turns(0).map_or(0, |turns| turns.rank));
                (number < rows.len()).then(|| rows.nth(number))
            };
            // SAFETY: as in `divide`, and the two accessors of an index follow each other. As in `wait`.
            unsafe {
                let mine = match own() {
                    Some(index) => term(index, args.bind(mode, index)),
                    None => reducer.neutral(),
                };
                let (exclusive, all) = if self.meets {
                    let (before, all) = on_lanes(move || company.scan(reducer, mine));
                    (reducer.combine(total, before), all)
                } else {
                    (total, mine)
                };
                if let Some(index) = own() {
                    let prefix = Prefix { exclusive, inclusive: reducer.combine(exclusive, mine) };
                    emit(index, prefix, args.bind(mode, index));
                }
                (total, done) = (reducer.combine(total, all), done.wrapping_add(step));
            }
        }
        self.wait(A::WRITES);
        total
    }

    /// Calls `body` once, and returns what it does.
    #[inline(always)]
    pub fn single<A, T, F>(&mut self, args: A, body: F) -> T
    where
        A: TeamArg<Once>,
        T: Element,
        F: for<'k> Fn(A::Item<'k>) -> T + Plain,
    {
        let (mut value, company) = (MaybeUninit::uninit(), self.company());
        self.wait(A::WRITES);
        if self.turns(0).is_none_or(|turns| turns.rank == 0) {
            // SAFETY: this is the one lane that binds them, and none uses them outside the waits.
            value.write(body(unsafe { args.bind(self.mode(), Once) }));
        }
        self.wait(true);
        // SAFETY: as in `wait`. The first lane has a value, or else has ended the others.
        unsafe {
            if seldom(self.meets) { on_lanes(move || company.broadcast(value)) } else { value.assume_init() }
        }
    }
}

impl Team {
    /// The team as vectors of [`vector_length`](crate::Teams::vector_length) lanes, whose iterations nest once more.
    #[inline(always)]
    pub fn vectors(&mut self) -> Vectors<'_> {
        Vectors(self)
    }
}

impl Vectors<'_> {
    #[inline(always)]
    fn vector(&self) -> Vector {
        let Team { is_gpu, meets, vector_bits, is_fixed, unshared } = *self.0;
        Team { is_gpu, meets, vector_bits, is_fixed, unshared }
    }

    /// Like [`Team::for_each`], with a [`Vector`] for each index. `body` is to that as a team's body is to its team.
    #[inline(always)]
    #[track_caller]
    pub fn for_each<N, A, F>(self, range: N, args: A, body: F)
    where
        N: TeamRange,
        A: TeamArg<N::Index>,
        F: for<'k> Fn(&mut Vector, N::Index, A::Joint<'k>) + Plain,
    {
        self.0.divide(
            range,
            &args,
            self.0.vector_bits,
            #[inline(always)]
            // SAFETY: `divide` allows it.
            |index| body(&mut self.vector(), index, unsafe { args.share(self.0.mode(), index) }),
        );
    }

    /// Like [`for_each`](Self::for_each), and combines what `body` returns.
    ///
    /// The operation must be commutative, since a GPU does not combine the terms in the order of their indices.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<N, A, R, T, S, F>(self, range: N, args: A, reducer: R, body: F) -> T
    where
        N: TeamRange,
        A: TeamArg<N::Index>,
        R: Associative<T, S>,
        T: Copy,
        F: for<'k> Fn(&mut Vector, N::Index, A::Joint<'k>) -> T + Plain,
    {
        let mut mine = reducer.neutral();
        self.0.divide(
            range,
            &args,
            self.0.vector_bits,
            #[inline(always)]
            |index| {
                // SAFETY: `divide` allows it.
                let args = unsafe { args.share(self.0.mode(), index) };
                mine = reducer.combine(mine, body(&mut self.vector(), index, args));
            },
        );
        self.0.join(reducer, mine, self.0.vector_bits)
    }
}

/// Makes a kernel of a team's body, which zeroes the scratch at `levels` for each index.
///
/// # Safety
///
/// The levels have the room's bytes, and one team at a time uses them. On a GPU, all lanes of a block make each call.
#[inline(always)]
pub(crate) unsafe fn seat<I: Point, A: Raw, C: Scratches, T, F>(
    Room { scratch, bytes, vector_bits }: Room<C>,
    fixed_lanes: Option<u32>,
    is_gpu: bool,
    levels: [*mut u8; 2],
    body: F,
) -> impl for<'k> Fn(I, A::Item<'k>) -> T + Copy
where
    F: for<'k> Fn(&mut Team, I, A::Item<'k>, C::Parts<'k>) -> T + Copy,
{
    let (meets, is_fixed) = (is_gpu, fixed_lanes.is_some());
    let vector_bits = fixed_lanes.map_or(vector_bits, u32::trailing_zeros);
    // SAFETY: the caller's promise.
    move |index, args| unsafe {
        if const { !C::HAS[0] && !C::HAS[1] } {
        } else if is_gpu {
            on_lanes(move || {
                zero(C::HAS[0], levels[0], bytes[0] as u32 as usize);
                zero(C::HAS[1], levels[1], bytes[1]);
                BLOCK.wait();
            });
        } else {
            levels[0].write_bytes(0, bytes[0]);
            levels[1].write_bytes(0, bytes[1]);
        }
        body(
            &mut Team { is_gpu, meets, vector_bits, is_fixed, unshared: PhantomData },
            index,
            args,
            scratch.bind(levels),
        )
    }
}

/// # Safety
///
/// Every lane of a block calls it, on whole grains of the block's memory.
#[inline(always)]
unsafe fn zero(exists: bool, level: *mut u8, bytes: usize) {
    let mut offset = lane::thread() as usize * SCRATCH_GRAIN;
    while exists && offset < bytes {
        // SAFETY: the caller's promise, and each grain is one lane's.
        unsafe { level.add(offset).cast::<u128>().write(0) };
        offset = offset.wrapping_add(lane::threads() as usize * SCRATCH_GRAIN);
    }
}
