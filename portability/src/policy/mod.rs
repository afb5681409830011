//! The ranges that a pattern runs over.

mod changes;
pub mod policies;
mod ranges;

use std::marker::PhantomData;
use std::ops::Range;

use einkorn_primitives::MAX_RANK;
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_views::{Layout, Order, Point};

use changes::{Bounds, Fused, HostOnly, Ordered, Regrouped, Tiles, With};
pub(crate) use changes::{beside, with_vectors};
pub(crate) use ranges::AxisRange;

use crate::gpu::ThreadMap;
use crate::sealed::Sealed;

/// The indices of a launch, and how to run them.
///
/// A policy is `a..b` or `a..=b` of `usize`, either of those with `.step_by(k)` or `.rev()`, or `(a..b).step_by(k).rev()`. For up to
/// eight axes, it is an array of those, or a tuple if they differ in kind. [`Signed`] makes the indices `isize`. A range that is empty
/// in Rust, such as `5..3`, has no iterations.
///
/// The kernel is called exactly once for each index, in no promised order. The methods can be chained. Except for
/// [`fused`](Self::fused), [`regrouped`](Self::regrouped) and [`host_only`](Self::host_only), they change only the
/// speed, and the grouping of a reduction.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let odd = space.parallel_reduce("odd", (1..10).step_by(2), (), Sum, |i, ()| i)?;
/// assert_eq!(odd, 1 + 3 + 5 + 7 + 9);
///
/// let mut a = View::<usize, 2>::zeros(&space, [2, 3])?;
/// space.parallel_for("table", [0..2, 0..3], &mut a, |[i, j], a| *a = 10 * i + j)?;
/// assert_eq!(a.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("RangePolicy", "MDRangePolicy"))]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range that a kernel can run over",
    note = "use `a..b` or `a..=b`, perhaps with `.step_by(k)` or `.rev()`, or an array or a tuple of those, of `usize`, or `Signed` of the same in `isize`"
)]
pub trait Policy: Sealed + Clone + 'static {
    /// What the kernel receives: a number for a range, and an array for an array of them.
    type Index: Point;

    /// Lets `a * b + c` become a fused multiply-add, with one rounding, as nvcc does by default.
    ///
    /// It is faster and no less accurate, but the last bits then differ between back ends, CPUs and builds.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [2], &[3.0, 4.0])?;
    /// let square = space.parallel_reduce("norm", (0..2).fused(), &x, Sum, |i, x| x[i] * x[i])?;
    /// assert_eq!(square, 25.0);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias("fma", "fmad", "contract"))]
    #[must_use = "pass it to a pattern"]
    fn fused(self) -> policies::Fused<Self> {
        With(self, Fused)
    }

    /// Lets a CPU reassociate a float sum in a loop within the kernel, as OpenMP's `simd reduction` does.
    ///
    /// The loop can then use SIMD instructions. A sum stays in order if the loop also reads its running value, as a
    /// compensated sum does.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let a = View::from_slice(&space, [2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    /// let mut sums = View::<f64, 1>::zeros(&space, [2])?;
    /// space.parallel_for("row sums", (0..2).regrouped(), (&a, &mut sums), |i, (a, sum)| {
    ///     *sum = (0..3).map(|j| a[[i, j]]).sum();
    /// })?;
    /// assert_eq!(sums.to_vec()?, [6.0, 15.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias("reassociate", "simd"))]
    #[must_use = "pass it to a pattern"]
    fn regrouped(self) -> policies::Regrouped<Self> {
        With(self, Regrouped)
    }

    /// Marks a kernel as meant for the CPU only. It is not compiled for GPUs, so it may allocate, do I/O
    /// and call foreign code. Launching it on a GPU or the emulator is an error.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// let cpu = ExecutionSpace::open("threads")?;
    /// let digits = cpu.parallel_reduce("digits", (0..100).host_only(), (), Sum, |i, ()| i.to_string().len())?;
    /// assert_eq!(digits, 10 + 2 * 90);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[must_use = "pass it to a pattern"]
    fn host_only(self) -> policies::HostOnly<Self> {
        With(self, HostOnly)
    }

    /// Orders the loops so that consecutive iterations follow this layout.
    ///
    /// By default they follow the first view whose elements, lanes or chunks they own, or else
    /// [`LayoutRight`](crate::LayoutRight).
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # use einkorn::LayoutLeft;
    /// # let space = ExecutionSpace::from_env()?;
    /// let a = View::<f64, 2, LayoutLeft>::uninit(&space, [4, 5])?.fill(1.0)?;
    /// let by_columns = [0..4, 0..5].order(LayoutLeft);
    /// assert_eq!(space.parallel_reduce("sum", by_columns, &a, Sum, |[i, j], a| a[[i, j]])?, 20.0);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "Iterate")]
    #[must_use = "pass it to a pattern"]
    fn order<L: Layout>(self, _layout: L) -> policies::Ordered<Self, L> {
        With(self, Ordered(PhantomData::<L>))
    }

    /// Runs the indices in tiles with these extents. An extent of zero counts as one.
    ///
    /// On a CPU, one thread runs a whole tile. On a GPU, neighbouring threads do.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// # let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// # let mut b = View::<i32, 2>::zeros(&space, [3, 2])?;
    /// let tiled = [0..3, 0..2].tiles([8, 32]);
    /// space.parallel_for("transpose", tiled, (&a, &mut b), |[i, j], (a, b)| *b = a[[j, i]])?;
    /// assert_eq!(b.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[must_use = "pass it to a pattern"]
    fn tiles<const N: usize>(self, extents: [usize; N]) -> policies::Tiled<Self> {
        const { assert!(N == Self::Index::RANK, "a tile needs an extent for each axis of the range") };
        With(self, Tiles(std::array::from_fn(|axis| *extents.get(axis).unwrap_or(&1))))
    }

    /// Balances iterations of uneven cost: a CPU thread that has finished its partition takes work from the others.
    ///
    /// A launch with a large scatter always does so. A reduction has the same bits either way, and
    /// [`parallel_reduce_array`](crate::Patterns::parallel_reduce_array) ignores the option.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let is_prime = |n: usize| (2..n).all(|d| n % d != 0);
    /// let range = (2..100).dynamic().grain(4);
    /// let primes = space.parallel_reduce("primes", range, (), Sum, move |n, ()| u32::from(is_prime(n)))?;
    /// assert_eq!(primes, 25);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "Schedule")]
    #[must_use = "pass it to a pattern"]
    fn dynamic(self) -> policies::Scheduled<Self> {
        With(self, Schedule { is_dynamic: true, grain: None })
    }

    /// Sets the fewest iterations, or tiles, that a CPU thread takes at a time. [`dynamic`](Self::dynamic) has an
    /// example.
    #[doc(alias("ChunkSize", "chunk_size"))]
    #[must_use = "pass it to a pattern"]
    fn grain(self, iterations: usize) -> policies::Scheduled<Self> {
        With(self, Schedule { is_dynamic: false, grain: Some(iterations.max(1)) })
    }

    /// Sets the number of threads in a GPU's block: 64, 128, 256, 512 or 1024. By default einkorn chooses, most often
    /// 256.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let range = (0..1000).block_size::<128>();
    /// assert_eq!(space.parallel_reduce("sum", range, (), Sum, |i, ()| i)?, 999 * 1000 / 2);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "blockDim")]
    #[must_use = "pass it to a pattern"]
    fn block_size<const THREADS: u32>(self) -> policies::Bounded<Self, THREADS> {
        self.launch_bounds::<THREADS, 0>()
    }

    /// Like [`block_size`](Self::block_size), and limits the kernel's registers so that a multiprocessor can hold
    /// `BLOCKS` blocks, as CUDA's `__launch_bounds__` does.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let range = (0..1000).launch_bounds::<128, 4>();
    /// assert_eq!(space.parallel_reduce("sum", range, (), Sum, |i, ()| i)?, 999 * 1000 / 2);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias("LaunchBounds", "__launch_bounds__"))]
    #[must_use = "pass it to a pattern"]
    fn launch_bounds<const THREADS: u32, const BLOCKS: u32>(
        self,
    ) -> policies::Bounded<Self, THREADS, BLOCKS> {
        const {
            assert!(
                matches!(THREADS, 64 | 128 | 256 | 512 | 1024),
                "a block has 64, 128, 256, 512 or 1024 threads"
            );
            assert!(BLOCKS <= 2048 / THREADS, "no GPU holds more than 2048 threads on a multiprocessor");
        };
        With(self, Bounds::<THREADS, BLOCKS>)
    }

    /// How a GPU's threads find their indices.
    #[doc(hidden)]
    type ThreadMap: ThreadMap;

    #[doc(hidden)]
    const IS_STEPPED: bool;

    #[doc(hidden)]
    const ORDER: Option<Order> = None;

    #[doc(hidden)]
    const TUNING: Tuning = Tuning::for_build(cfg!(debug_assertions));

    #[doc(hidden)]
    const IS_REGROUPED: bool = false;

    /// Whether the user chose the block size.
    #[doc(hidden)]
    const IS_SIZED: bool = false;

    /// The lanes of a team's vectors, if their number is a constant.
    #[doc(hidden)]
    const VECTOR_LANES: Option<u32> = None;

    #[doc(hidden)]
    fn request(&self) -> Request;

    /// The device code of `K` under this policy, if it has any.
    #[doc(hidden)]
    #[inline(always)]
    fn descriptor<K: Kernel>() -> Option<&'static Descriptor> {
        Some(Descriptor::of::<K>())
    }
}

/// A policy of `isize` indices, for views with an origin.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let mut u = View::<isize, 1>::zeros(&space, [5])?.with_origin([-2]);
/// space.parallel_for("squares", Signed(-2..3), &mut u, |i, u| *u = i * i)?;
/// assert_eq!(u.to_vec()?, [4, 1, 0, 1, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "IndexType")]
#[derive(Clone, Debug)]
pub struct Signed<R>(pub R);

/// A policy of either type of index, for a function that serves views with and without an origin.
///
/// ```
/// # use einkorn::{Int, Mapping, Ranges, Result, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// fn steepest<L: Mapping>(space: &ExecutionSpace, u: &Span<f64, 1, L>) -> Result<f64> {
///     let pairs = u.indices().map(|all| all.start.offset(1)..all.end);
///     space.parallel_reduce("rise", Ranges(pairs), u, Max, |[i], u| u[i] - u[i.offset(-1)])
/// }
///
/// let u = View::from_slice(&space, [3], &[0.0, 1.0, 4.0])?;
/// assert_eq!(steepest(&space, &u)?, 3.0);
/// assert_eq!(steepest(&space, &u.with_origin([-1]))?, 3.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ranges<X, const N: usize>(pub [Range<X>; N]);

/// The run-time part of a policy. The axes are in the order in which the user wrote them.
pub struct Request {
    pub axes: [AxisRange; MAX_RANK],
    pub tiles: Option<[usize; MAX_RANK]>,
    pub schedule: Schedule,
}

/// How the iterations are divided among CPU threads.
#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub is_dynamic: bool,
    pub grain: Option<usize>,
}
