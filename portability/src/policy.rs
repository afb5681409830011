//! The ranges that a pattern runs over.

use std::iter::StepBy;
use std::marker::PhantomData;
use std::ops::Range;

use einkorn_primitives::MAX_RANK;
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_views::{Int, Layout, Order, Point, Progression};

use crate::gpu::{Grid, ThreadMap, TiledGrid};
use crate::sealed::Sealed;

/// The indices of a launch: `a..b` or `(a..b).step_by(k)` of `usize`, or an array of up to eight of either. [`Signed`]
/// makes them `isize`.
///
/// The kernel is called exactly once for each index, in no promised order. A range whose end is not above its start is
/// empty. The methods other than [`fused`](Self::fused), [`regrouped`](Self::regrouped) and
/// [`host_only`](Self::host_only) change only the speed, and
/// the grouping of a reduction.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range that a kernel can run over",
    note = "use `a..b`, `(a..b).step_by(k)` or `[a..b, c..d]` of `usize`, or `Signed` of the same in `isize`"
)]
pub trait Policy: Sealed + Clone + 'static {
    /// What the kernel receives: a number for a range, and an array for an array of them.
    type Index: Point;

    /// Lets `a * b + c` become one instruction, with one rounding, as in CUDA by default.
    ///
    /// It is faster and no less accurate, but the last bits then differ between back ends, CPUs and builds.
    #[must_use = "pass it to a pattern"]
    fn fused(self) -> impl Policy<Index = Self::Index> {
        With(self, Fused)
    }

    /// Lets a CPU regroup a float sum that a loop within the closure keeps, as OpenMP's `simd reduction` does.
    ///
    /// The sum is then added in vectors. One whose value the loop also reads, as a compensated sum's, stays in order.
    #[must_use = "pass it to a pattern"]
    fn regrouped(self) -> impl Policy<Index = Self::Index> {
        With(self, Regrouped)
    }

    /// Marks a kernel as meant for the CPU only. It is not compiled for GPUs, so it may allocate, do I/O
    /// and call foreign code. Launching it on a GPU or the emulator is an error.
    #[must_use = "pass it to a pattern"]
    fn host_only(self) -> impl Policy<Index = Self::Index> {
        With(self, HostOnly)
    }

    /// Makes consecutive iterations follow this layout. Otherwise they follow the first view whose elements, lanes or
    /// chunks they own, or else [`LayoutRight`](crate::LayoutRight).
    #[must_use = "pass it to a pattern"]
    fn order<L: Layout>(self, _layout: L) -> impl Policy<Index = Self::Index> {
        With(self, Ordered(PhantomData::<L>))
    }

    /// Runs the indices box by box, with this many along each axis. A tile is one CPU thread's, and neighbouring lanes'
    /// on a GPU. Zero counts as one.
    #[must_use = "pass it to a pattern"]
    fn tiles<const N: usize>(self, extents: [usize; N]) -> impl Policy<Index = Self::Index> {
        const { assert!(N == Self::Index::RANK, "a tile needs an extent for each axis of the range") };
        With(self, Tiles(std::array::from_fn(|axis| *extents.get(axis).unwrap_or(&1))))
    }

    /// Lets a CPU thread that has finished its share take work from the others', for iterations of uneven cost. A large
    /// scatter always does. A reduction has the same bits either way, and
    /// [`parallel_reduce_array`](crate::Patterns::parallel_reduce_array) ignores it.
    #[must_use = "pass it to a pattern"]
    fn dynamic(self) -> impl Policy<Index = Self::Index> {
        With(self, Dynamic)
    }

    /// The fewest iterations, or tiles, that a CPU thread takes at a time.
    #[must_use = "pass it to a pattern"]
    fn grain(self, iterations: usize) -> impl Policy<Index = Self::Index> {
        With(self, Grain(iterations))
    }

    /// Gives a GPU's blocks this many lanes: 64, 128, 256, 512 or 1024. Otherwise einkorn chooses, most often 256.
    #[must_use = "pass it to a pattern"]
    fn block_size<const LANES: u32>(self) -> impl Policy<Index = Self::Index> {
        self.launch_bounds::<LANES, 0>()
    }

    /// Like [`block_size`](Self::block_size), and limits the kernel's registers so that a multiprocessor can hold
    /// `BLOCKS` blocks, as CUDA's `__launch_bounds__` does.
    #[must_use = "pass it to a pattern"]
    fn launch_bounds<const LANES: u32, const BLOCKS: u32>(self) -> impl Policy<Index = Self::Index> {
        const {
            assert!(
                matches!(LANES, 64 | 128 | 256 | 512 | 1024),
                "a block has 64, 128, 256, 512 or 1024 lanes"
            );
            assert!(BLOCKS <= 2048 / LANES, "no GPU holds more than 2048 lanes on a multiprocessor");
        };
        With(self, Bounds::<LANES, BLOCKS>)
    }

    /// How a GPU's lanes find their indices.
    #[doc(hidden)]
    type ThreadMap: ThreadMap;

    #[doc(hidden)]
    const IS_STEPPED: bool;

    #[doc(hidden)]
    const ORDER: Option<Order> = None;

    #[doc(hidden)]
    const TUNING: Tuning = Tuning::DEFAULT;

    #[doc(hidden)]
    const IS_REGROUPED: bool = false;

    /// Whether the user chose the lanes of a block.
    #[doc(hidden)]
    const IS_SIZED: bool = false;

    /// The lanes of a team's vectors, if they are a constant.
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

/// A policy of `isize` indices, for views with an origin: `Signed([-1..n + 1, 0..m])`.
#[derive(Clone, Debug)]
pub struct Signed<R>(pub R);

/// The indices along one axis, as bits.
#[derive(Clone, Copy)]
pub struct AxisRange {
    pub first: usize,
    pub step: usize,
    pub len: usize,
}

/// What a policy asks for at run time. Its axes are the user's.
pub struct Request {
    pub axes: [AxisRange; MAX_RANK],
    pub tiles: Option<[usize; MAX_RANK]>,
    pub schedule: Schedule,
}

/// How CPU threads share the work.
#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub is_dynamic: bool,
    pub grain: Option<usize>,
}

impl Request {
    #[inline]
    fn new<R, const N: usize>(ranges: &[R; N], run: impl Fn(&R) -> AxisRange) -> Self {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let mut axes = [AxisRange { first: 0, step: 1, len: 1 }; MAX_RANK];
        axes.iter_mut().zip(ranges).for_each(|(axis, range)| *axis = run(range));
        Self { axes, tiles: None, schedule: Schedule::default() }
    }
}

#[inline]
fn plain<X: Int>(range: &Range<X>) -> AxisRange {
    AxisRange {
        first: range.start.axis(0),
        step: 1,
        len: (range.end.wide() - range.start.wide()).max(0) as usize,
    }
}

#[inline]
fn stepped<X: Int>(indices: &(impl ExactSizeIterator<Item = X> + Clone)) -> AxisRange {
    let Progression { first, step, len } = Progression::of(indices.clone());
    AxisRange { first: first as usize, step: step as usize, len }
}

/// The policies of `$X`, each inside `$Wrap`, whose field `$open` reaches.
macro_rules! ranges {
    ($X:ident, $Wrap:ident $(.$open:tt)?) => {
        ranges!(@ [] $Wrap<Range<$X>>, $X, 1, false, |it| Request::new(std::array::from_ref(ranges!(@ it $($open)?)), plain));
        ranges!(@ [] $Wrap<StepBy<Range<$X>>>, $X, 1, true, |it| Request::new(std::array::from_ref(ranges!(@ it $($open)?)), stepped));
        ranges!(@ [const N: usize] $Wrap<[Range<$X>; N]>, [$X; N], N, false, |it| Request::new(ranges!(@ it $($open)?), plain));
        // Without rank 0 here, `[]` is a policy that needs no annotation.
        ranges!(@ $X, $Wrap, |it| Request::new(ranges!(@ it $($open)?), stepped), 1 2 3 4 5 6 7 8);
    };
    (@ $it:ident) => { $it };
    (@ $it:ident $field:tt) => { &$it.$field };
    (@ $X:ident, $Wrap:ident, |$it:ident| $request:expr, $($N:literal)*) => {
        $(ranges!(@ [] $Wrap<[StepBy<Range<$X>>; $N]>, [$X; $N], $N, true, |$it| $request);)*
    };
    (@ [$($N:tt)*] $Policy:ty, $Index:ty, $rank:tt, $is_stepped:literal, |$it:ident| $request:expr) => {
        impl<$($N)*> Sealed for $Policy {}

        impl<$($N)*> Policy for $Policy {
            type Index = $Index;
            type ThreadMap = Grid<$rank>;

            const IS_STEPPED: bool = $is_stepped;

            #[inline]
            fn request(&self) -> Request {
                let $it = self;
                $request
            }
        }
    };
}

type Bare<R> = R;

ranges!(usize, Bare);
ranges!(isize, Signed.0);

/// A range for a later step of a launch under `P`. It is for the CPU only if that is.
#[inline]
pub(crate) fn beside<P: Policy, Q: Policy>(range: Q) -> impl Policy<Index = Q::Index> {
    With(range, Beside(PhantomData::<P>))
}

/// A league whose vectors have this many lanes.
#[inline]
pub(crate) fn with_vectors<P: Policy, const LANES: u32>(league: P) -> impl Policy<Index = P::Index> {
    With(league, VectorLanes::<LANES>)
}

/// A policy, and one change to it.
#[derive(Clone)]
struct With<P, C>(P, C);

/// What a method of [`Policy`] changes.
trait Change: Clone + 'static {
    type ThreadMap<Inner: ThreadMap>: ThreadMap;

    const ORDER: Option<Order> = None;
    const FUSES: bool = false;
    const REGROUPS: bool = false;
    const BOUNDS: Option<[u32; 2]> = None;
    const VECTOR_LANES: Option<u32> = None;

    #[inline]
    fn apply(&self, _request: &mut Request) {}

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        P::descriptor::<K>()
    }
}

impl<P, C> Sealed for With<P, C> {}

impl<P: Policy, C: Change> Policy for With<P, C> {
    type Index = P::Index;
    type ThreadMap = C::ThreadMap<P::ThreadMap>;

    const IS_STEPPED: bool = P::IS_STEPPED;
    const ORDER: Option<Order> = if C::ORDER.is_some() { C::ORDER } else { P::ORDER };
    const IS_REGROUPED: bool = P::IS_REGROUPED || C::REGROUPS;
    const IS_SIZED: bool = P::IS_SIZED || C::BOUNDS.is_some();
    const VECTOR_LANES: Option<u32> =
        if C::VECTOR_LANES.is_some() { C::VECTOR_LANES } else { P::VECTOR_LANES };
    const TUNING: Tuning = {
        let tuning = Tuning { fused: P::TUNING.fused | C::FUSES as u64, ..P::TUNING };
        if let Some([block, min_blocks]) = C::BOUNDS {
            Tuning { block, min_blocks, ..tuning }
        } else {
            tuning
        }
    };

    #[inline]
    fn request(&self) -> Request {
        let mut request = self.0.request();
        self.1.apply(&mut request);
        request
    }

    #[inline(always)]
    fn descriptor<K: Kernel>() -> Option<&'static Descriptor> {
        C::descriptor::<P, K>()
    }
}

#[derive(Clone)]
struct Fused;
#[derive(Clone)]
struct Regrouped;
#[derive(Clone)]
struct HostOnly;
#[derive(Clone)]
struct Beside<Q>(PhantomData<Q>);
#[derive(Clone)]
struct Ordered<L>(PhantomData<L>);
#[derive(Clone)]
struct Tiles([usize; MAX_RANK]);
#[derive(Clone)]
struct Dynamic;
#[derive(Clone)]
struct Grain(usize);
#[derive(Clone)]
struct Bounds<const LANES: u32, const BLOCKS: u32>;
#[derive(Clone)]
struct VectorLanes<const LANES: u32>;

impl Change for Fused {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const FUSES: bool = true;
}

impl Change for Regrouped {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const REGROUPS: bool = true;
}

impl Change for HostOnly {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        None
    }
}

impl<Q: Policy> Change for Beside<Q> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        Q::descriptor::<K>()
    }
}

impl<L: Layout> Change for Ordered<L> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const ORDER: Option<Order> = Some(L::ORDER);
}

impl Change for Tiles {
    type ThreadMap<Inner: ThreadMap> = TiledGrid;

    #[inline]
    fn apply(&self, request: &mut Request) {
        request.tiles = Some(self.0);
    }
}

impl Change for Dynamic {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline]
    fn apply(&self, request: &mut Request) {
        request.schedule.is_dynamic = true;
    }
}

impl Change for Grain {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline]
    fn apply(&self, request: &mut Request) {
        request.schedule.grain = Some(self.0.max(1));
    }
}

impl<const LANES: u32, const BLOCKS: u32> Change for Bounds<LANES, BLOCKS> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const BOUNDS: Option<[u32; 2]> = Some([LANES, BLOCKS]);
}

impl<const LANES: u32> Change for VectorLanes<LANES> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const VECTOR_LANES: Option<u32> = Some(LANES);
}
