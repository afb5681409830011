//! The nested calls of a team and of a vector.

use std::hash::{Hash, Hasher};
use std::hint::cold_path;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::Data;
use einkorn_primitives::kernel::MAX_BLOCK;
use einkorn_primitives::{Mode, each_axis, simt};
use einkorn_runtime::{is_large, with_stack_for};
use einkorn_views::{Once, Point, Raw, SCRATCH_GRAIN, Scratches, TeamArg};

use super::fold::fold;
use super::range::{Rows, Strided};
use super::{ScratchSizes, TeamRange};
use crate::gpu::{BLOCK, ThreadGroup};
use crate::launch::body::{nested, on_gpu_threads};
use crate::reduction::MAX_VALUE_BYTES;
use crate::reduction::{BLOCK_TERMS, Blocks};
use crate::{Associative, Plain, Prefix};

/// The threads that run one team's body. Each method divides some work among them.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let mut sums = View::<i32, 1>::zeros(&space, [2])?;
/// space.team_for("row sums", Teams::new(0..2), (&a, &mut sums), |team, i, (a, mut sum), ()| {
///     let total = team.reduce(0..3, (), Sum, |j, ()| a[[i, j]]);
///     team.single(&mut sum, |sum| *sum = total);
/// })?;
/// assert_eq!(sums.to_vec()?, [6, 15]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// Logically a body runs once: it sees no thread index, and can only read. Each method takes what it writes as a
/// [`TeamArg`], sees the writes of the calls before it, is complete when it returns, and gives all threads the same
/// result. Its closures may capture what the body can read.
///
/// On a GPU every thread of the block does run the body, with variables of its own. So print from [`single`](Self::single).
/// For the same reason, `cargo einkorn` refuses a nested closure that updates a variable of the body through a `std` atomic, a
/// `Mutex` or their kind. Return the value from [`reduce`](Self::reduce), or use atomics on scratch.
///
/// A method panics if its range exceeds an argument whose elements, lanes or chunks it owns.
#[doc(alias = "TeamMember", alias = "member_type", alias = "thread_block")]
#[derive(Debug)]
pub struct Team<const IS_VECTOR: bool = false> {
    is_gpu: bool,
    /// Equal to `is_gpu`, but the host's optimiser cannot tell. A thread that skips work is on a GPU. If the optimiser
    /// could conclude that it also reaches the barrier, it would give that path a copy of the barrier, which AMD GPUs
    /// cannot run.
    has_barriers: bool,
    vector_bits: u32,
    /// Whether `vector_bits` is a constant in the kernel.
    is_fixed: bool,
    /// No closure of a nested call can capture it.
    unshared: PhantomData<*mut ()>,
}

/// The lanes that run one iteration of a team's [`vectors`](Team::vectors). It has a team's methods, except `vectors`.
#[doc(alias = "ThreadVectorRange")]
pub type Vector = Team<true>;

/// A team, as its vectors: from [`Team::vectors`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let largest = space.team_reduce("largest row sum", Teams::new(0..1).vector_length(4), &a, Max, |team, _, a, ()| {
///     team.vectors().reduce(0..2, (), Max, |vector, i, ()| vector.reduce(0..3, (), Sum, |j, ()| a[[i, j]]))
/// })?;
/// assert_eq!(largest, 15);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct Vectors<'a>(&'a mut Team);

/// The hash of a nested call. A GPU does not use it, so it is made of plain arithmetic that the compiler can drop.
struct CallHash(u64);

impl Hasher for CallHash {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
    }

    #[inline(always)]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Marks a GPU's branch as cold, so that the host's optimiser keeps its registers for the CPU's loops. On a GPU the
/// branch is folded, and the hint goes with it. Without a device compiler, one thread runs every team.
#[inline(always)]
fn seldom(flag: bool) -> bool {
    if cfg!(has_device_compiler) && flag {
        cold_path();
        return true;
    }
    false
}

impl<const IS_VECTOR: bool> Team<IS_VECTOR> {
    #[inline(always)]
    fn group(&self) -> ThreadGroup<IS_VECTOR> {
        ThreadGroup { vector_bits: self.vector_bits }
    }

    #[inline(always)]
    fn is_gpu(&self) -> bool {
        seldom(self.is_gpu)
    }

    /// On a CPU, only this thread has what a nested call borrows.
    #[inline(always)]
    fn mode(&self) -> Mode {
        if cfg!(has_device_compiler) && self.is_gpu { Mode::Device } else { Mode::Serial }
    }

    /// This thread's part of a nested range, where each run of `1 << same_bits` threads has the same part. It reads the
    /// thread's index anew, so that the host's optimiser cannot connect two tests of it across a barrier.
    #[inline(always)]
    fn strided(&self, same_bits: u32) -> Option<Strided> {
        let group = self.group();
        self.is_gpu().then(|| Strided {
            first: group.rank().wrapping_shr(same_bits),
            bits: group.bits().wrapping_sub(same_bits),
            is_fixed: self.is_fixed,
        })
    }

    #[inline(always)]
    fn barrier(&self, is_needed: bool) {
        if is_needed && seldom(self.has_barriers) {
            let group = self.group();
            // SAFETY: all threads of the group run the same code, on the same values.
            on_gpu_threads(move || unsafe { group.barrier() });
        }
    }

    /// Has the emulator check that all threads come to the same nested call, which has the types `Site`. `identify` shows
    /// what else they must agree on. The call has work for so many `threads`.
    #[inline(always)]
    fn agree<Site>(&self, threads: u32, identify: impl FnOnce(&mut CallHash)) {
        if seldom(self.has_barriers) {
            let mut hash = CallHash(0);
            typeid::of::<Site>().hash(&mut hash);
            identify(&mut hash);
            simt::agree(IS_VECTOR, self.vector_bits, hash.0, if IS_VECTOR { 0 } else { threads });
        }
    }

    /// Calls `body` as the body of this team or vector.
    #[inline(always)]
    fn run<T>(mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let result = body(&mut self);
        self.agree::<()>(0, |_| ());
        result
    }

    /// Starts a nested call over a range, whose closures have the types `Site`.
    #[inline(always)]
    #[track_caller]
    fn begin<Site, I: Point, A: TeamArg<I>>(
        &self,
        range: impl TeamRange<Index = I>,
        args: &A,
        same_bits: u32,
    ) -> Rows<I> {
        let rows = Rows::new(&range, args);
        self.agree::<(Site, I, A)>(
            rows.len().min(MAX_BLOCK).wrapping_shl(same_bits),
            #[inline(always)]
            |hash| {
                each_axis!(axis < I::RANK, {
                    hash.write_usize(range.axis(axis).first);
                    hash.write_usize(range.axis(axis).step);
                    hash.write_usize(range.axis(axis).len);
                });
                args.identify(&mut |word| hash.write_usize(word));
            },
        );
        self.barrier(A::WRITES);
        rows
    }

    /// Calls `visit` on this thread's indices, between two barriers if `args` are written.
    ///
    /// `visit` may bind `args` to its index: the range suits them, each index goes to one thread or vector, and no
    /// thread uses them outside the barriers. `is_independent` lets a CPU run several iterations in one vector.
    #[inline(always)]
    #[track_caller]
    fn divide<I: Point, A: TeamArg<I>, V: FnMut(I)>(
        &self,
        range: impl TeamRange<Index = I>,
        args: &A,
        (same_bits, is_independent): (u32, bool),
        visit: V,
    ) {
        let (rows, strided) = (self.begin::<V, I, A>(range, args, same_bits), self.strided(same_bits));
        // With the second barrier here, rustc would copy this call for each kind of space, and `visit` would have two
        // callers.
        rows.each::<IS_VECTOR, _>(
            is_independent,
            strided,
            u32::MAX,
            visit,
            #[inline(always)]
            |_| self.barrier(A::WRITES),
        );
    }

    /// Like [`divide`](Self::divide), and gives all threads the total of what `term` returns.
    #[inline(always)]
    #[track_caller]
    fn fold<I: Point, A: TeamArg<I>, R: Associative<T, S>, T: Copy, S, V: Fn(I) -> T>(
        &self,
        range: impl TeamRange<Index = I>,
        args: &A,
        (same_bits, is_independent): (u32, bool),
        reducer: R,
        term: V,
    ) -> T {
        let rows = self.begin::<V, I, A>(range, args, same_bits);
        self.with_room(
            #[inline(always)]
            || {
                let sum = fold::<IS_VECTOR, _, _, _, _>(
                    &rows,
                    self.strided(same_bits),
                    is_independent,
                    reducer,
                    term,
                );
                self.barrier(A::WRITES);
                self.join(reducer, sum, same_bits)
            },
        )
    }

    /// Calls `work`, which keeps many copies of its result. If that is large, a CPU does so on a stack of its own.
    #[inline(always)]
    fn with_room<T>(&self, work: impl FnOnce() -> T) -> T {
        if const { !is_large::<T>() } {
            work()
        } else if self.is_gpu {
            assert!(
                size_of::<T>() <= MAX_VALUE_BYTES,
                "a GPU combines values of at most 64 KiB; reduce a long array with `parallel_reduce_array`"
            );
            on_gpu_threads(work)
        } else {
            simt::on_host(|| with_stack_for::<T, _>(|| Ok(work())).unwrap_or_else(|cause| panic!("{cause}")))
        }
    }

    #[inline(always)]
    fn join<R: Associative<T, S>, T: Copy, S>(&self, reducer: R, mine: T, same_bits: u32) -> T {
        let group = self.group();
        if seldom(self.has_barriers) {
            // SAFETY: as in `barrier`.
            on_gpu_threads(move || unsafe { group.reduce(reducer, mine, same_bits) })
        } else {
            mine
        }
    }

    /// Calls `body` once for each index of `range`.
    #[inline(always)]
    #[track_caller]
    #[doc(alias = "TeamVectorRange")]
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
            (0, A::IS_DISJOINT),
            #[inline(always)]
            |index| {
                // SAFETY: `divide` allows it.
                let args = unsafe { args.bind(mode, index) };
                nested(move || body(index, args));
            },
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
        let mode = self.mode();
        self.fold(
            range,
            &args,
            (0, A::IS_DISJOINT),
            reducer,
            #[inline(always)]
            |index| {
                // SAFETY: `fold` allows it.
                let args = unsafe { args.bind(mode, index) };
                nested(move || body(index, args))
            },
        )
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
        let rows = self.begin::<(F, G, R, T), _, A>(range, &args, 0);
        self.with_room(
            #[inline(always)]
            || self.scan_rows(&rows, &args, reducer, start, term, emit),
        )
    }

    #[inline(always)]
    fn scan_rows<I: Point, A: TeamArg<I>, R: Associative<T, S>, T: Copy, S>(
        &self,
        rows: &Rows<I>,
        args: &A,
        reducer: R,
        start: T,
        term: impl for<'k> Fn(I, A::Item<'k>) -> T + Copy,
        emit: impl for<'k> Fn(I, Prefix<T>, A::Item<'k>) + Copy,
    ) -> T {
        let (mode, group) = (self.mode(), self.group());
        let step = self.strided(0).map_or(1, |strided| 1_u32.wrapping_shl(strided.bits));
        // `sum` is that of the rounds since the last whole block of them.
        let (mut sum, mut blocks, mut done) =
            (reducer.combine(start, reducer.neutral()), Blocks::NONE, 0_u32);
        while done < rows.len() {
            let own = || {
                let number = done.wrapping_add(self.strided(0).map_or(0, |strided| strided.first));
                (number < rows.len()).then(|| rows.nth(number))
            };
            // SAFETY: as in `divide`, and the two accessors of an index follow each other.
            let bind = |index| unsafe { args.bind(mode, index) };
            let mine = match own().map(|index| (index, bind(index))) {
                Some((index, args)) => nested(move || term(index, args)),
                None => reducer.neutral(),
            };
            let (before, all) = if cfg!(has_device_compiler) && self.has_barriers {
                // SAFETY: as in `barrier`.
                let (before, all) = on_gpu_threads(move || unsafe { group.scan(reducer, mine) });
                (reducer.combine(sum, before), all)
            } else {
                (sum, mine)
            };
            if let Some((index, args)) = own().map(|index| (index, bind(index))) {
                let inclusive = blocks.total(reducer, reducer.combine(before, mine));
                let prefix = Prefix { exclusive: blocks.total(reducer, before), inclusive };
                nested(move || emit(index, prefix, args));
            }
            (sum, done) = (reducer.combine(sum, all), done.wrapping_add(step));
            if R::may_round() && done & step.wrapping_mul(BLOCK_TERMS).wrapping_sub(1) == 0 {
                blocks.push(reducer, std::mem::replace(&mut sum, reducer.neutral()));
            }
        }
        self.barrier(A::WRITES);
        blocks.total(reducer, sum)
    }

    /// Calls `body` once, and returns what it does.
    #[inline(always)]
    #[doc(alias = "PerTeam", alias = "PerThread")]
    pub fn single<A, T, F>(&mut self, args: A, body: F) -> T
    where
        A: TeamArg<Once>,
        T: Data,
        F: for<'k> Fn(A::Item<'k>) -> T + Plain,
    {
        let (mut value, group) = (MaybeUninit::uninit(), self.group());
        self.agree::<(F, A, T)>(
            1,
            #[inline(always)]
            |hash| args.identify(&mut |word| hash.write_usize(word)),
        );
        self.barrier(A::WRITES);
        if self.strided(0).is_none_or(|strided| strided.first == 0) {
            // SAFETY: only this thread binds them, and no thread uses them outside the barriers.
            let args = unsafe { args.bind(self.mode(), Once) };
            value.write(nested(move || body(args)));
        }
        self.barrier(true);
        // SAFETY: as in `barrier`. The first thread has a value, or else has faulted, and the others exit.
        unsafe {
            if seldom(self.has_barriers) {
                on_gpu_threads(move || group.broadcast(value))
            } else {
                value.assume_init()
            }
        }
    }
}

impl Team {
    /// The team as vectors of [`vector_length`](crate::Teams::vector_length) lanes, whose iterations nest once more.
    #[inline(always)]
    #[doc(alias = "TeamThreadRange")]
    pub fn vectors(&mut self) -> Vectors<'_> {
        Vectors(self)
    }
}

impl Vectors<'_> {
    /// Calls `body` as the body of this thread's vector.
    #[inline(always)]
    fn enter<T>(&self, body: impl FnOnce(&mut Vector) -> T) -> T {
        let Team { is_gpu, has_barriers, vector_bits, is_fixed, unshared } = *self.0;
        nested(move || Team { is_gpu, has_barriers, vector_bits, is_fixed, unshared }.run(body))
    }

    /// Like [`Team::for_each`], with a [`Vector`] for each index. The rules of a team's body hold for `body` too.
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
            (self.0.vector_bits, false),
            #[inline(always)]
            |index| {
                // SAFETY: `divide` allows it.
                let args = unsafe { args.share(self.0.mode(), index) };
                self.enter(move |vector| body(vector, index, args));
            },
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
        self.0.fold(
            range,
            &args,
            (self.0.vector_bits, false),
            reducer,
            #[inline(always)]
            |index| {
                // SAFETY: `fold` allows it.
                let args = unsafe { args.share(self.0.mode(), index) };
                self.enter(move |vector| body(vector, index, args))
            },
        )
    }
}

/// Wraps a team's body as a flat kernel, which zeroes the scratch at `levels` for each index.
///
/// # Safety
///
/// The levels have these sizes, and one team at a time uses them. On a GPU, all threads of a block make each call.
#[inline(always)]
pub(crate) unsafe fn team_kernel<I: Point, A: Raw, C: Scratches, T, F>(
    ScratchSizes { scratch, bytes, vector_bits }: ScratchSizes<C>,
    fixed_lanes: Option<u32>,
    is_gpu: bool,
    levels: [*mut u8; 2],
    body: F,
) -> impl for<'k> Fn(I, A::Item<'k>) -> T + Copy
where
    F: for<'k> Fn(&mut Team, I, A::Item<'k>, C::Parts<'k>) -> T + Copy,
{
    let (has_barriers, is_fixed) = (is_gpu, fixed_lanes.is_some());
    let vector_bits = fixed_lanes.map_or(vector_bits, u32::trailing_zeros);
    // SAFETY: the scratch is this team's, and on a GPU all its threads are here.
    move |index, args| unsafe {
        if const { !C::HAS[0] && !C::HAS[1] } {
        } else if is_gpu {
            on_gpu_threads(move || {
                zero(C::HAS[0], levels[0], bytes[0] as u32 as usize);
                zero(C::HAS[1], levels[1], bytes[1]);
                BLOCK.barrier();
            });
        } else {
            levels[0].write_bytes(0, bytes[0]);
            levels[1].write_bytes(0, bytes[1]);
        }
        let (team, scratch) = (
            Team { is_gpu, has_barriers, vector_bits, is_fixed, unshared: PhantomData },
            scratch.bind(levels),
        );
        team.run(
            #[inline(always)]
            |team| body(team, index, args, scratch),
        )
    }
}

/// # Safety
///
/// Every thread of a block calls it, on the block's scratch, whose size is a multiple of [`SCRATCH_GRAIN`].
#[inline(always)]
unsafe fn zero(exists: bool, level: *mut u8, bytes: usize) {
    let mut offset = simt::thread_index() as usize * SCRATCH_GRAIN;
    while exists && offset < bytes {
        // SAFETY: the grain is in the scratch, and only this thread writes it.
        unsafe { level.add(offset).cast::<u128>().write(0) };
        offset = offset.wrapping_add(simt::block_size() as usize * SCRATCH_GRAIN);
    }
}
