//! `view.scatter(op)`: every iteration contributes to any element, and none can read.
//!
//! The pattern chooses a [`Route`] for each scatter, prepares any private copies before the kernel, and merges them
//! after it. This module has the accessor, which sends each contribution along the chosen route.

mod block_cache;
mod cache;
mod exact;
mod strategy;
mod warp;

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::internal::Scatters;
use einkorn_atomics::scope::Team;
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape, Sum};
use einkorn_primitives::{Mode, simt};

use crate::access::extents_method;
use crate::args::impl_raw;
use crate::map::{LayoutMap, Map};
use crate::{Arg, Bind, Int, LayoutRight, Mapping, Passed, Point, Span, Subscript};
pub use block_cache::{BlockCache, MAX_CACHED_BYTES};
pub use cache::Cache;
pub use exact::{ExactArg, ExactScatter};
pub use strategy::{MAX_MOVED_BYTES, Route, Strategy};

/// Contributes to any element of a view, and cannot read. That restriction lets einkorn choose between atomics and
/// private copies; see [`Strategy`]. A kernel gets it for the arguments [`Span::scatter_add`] and [`Span::scatter`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// // Each of three cells gives half of its mass to the node at either end.
/// let mass = View::from_slice(&space, [3], &[2.0, 4.0, 6.0])?;
/// let mut nodes = View::<f64, 1>::zeros(&space, [4])?;
/// space.parallel_for("deposit", 0..3, (&mass, nodes.scatter_add()), |i, (mass, nodes)| {
///     nodes.add(i, mass[i] / 2.0);
///     nodes.add(i + 1, mass[i] / 2.0);
/// })?;
/// assert_eq!(nodes.to_vec()?, [1.0, 3.0, 5.0, 3.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "ScatterView")]
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'k, T, const N: usize, R = Sum, X: Int = usize> {
    map: Map<T, N, X>,
    reducer: R,
    route: Route,
    /// The parameter `memory` of [`deliver`].
    memory: *mut u8,
    mode: Mode,
    /// The `DEPTH` of the [`Shape`] that the view was passed with. It is a constant wherever the kernel is inlined.
    depth: u8,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Element, const N: usize, R, X: Int> Scatter<'_, T, N, R, X> {
    extents_method!(map);

    /// The strategy that this launch uses. It is never [`Strategy::Automatic`].
    #[inline(always)]
    pub fn strategy(&self) -> Strategy {
        self.route.strategy
    }

    /// Joins `value` into the element at `index`. The view holds the result once the launch has ended.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds, or the reducer has two shapes for `T` and the view was passed with the other.
    #[inline(always)]
    #[track_caller]
    pub fn add<S: Shape>(&self, index: impl Subscript<N, X>, value: T)
    where
        R: Reducer<T, S>,
    {
        assert!(self.depth == S::DEPTH, "the view was passed with another `Shape` of this reducer");
        let at = self.map.checked(index.bits());
        if self.mode == Mode::Serial {
            // SAFETY: `at` is in bounds, and in serial mode no other thread accesses this view or private copy.
            unsafe { at.write(self.reducer.join(at.read(), value)) };
        } else {
            // SAFETY: the launch prepared the route, and accesses the view only with this reducer and, as
            // asserted above, this shape.
            unsafe { deliver(self.reducer, self.mode, self.route, self.memory, at, value) };
        }
    }
}

/// Sends a contribution along `route` to the element `at`. `memory` is the thread's [`Cache`] for `ThreadCache`, and
/// the view's lowest element for `BlockCopies`.
///
/// This function is not inlined on the host. The caller's loop then holds only the plain update, and is short enough
/// for the optimiser to hoist the test of the mode out of it.
///
/// # Safety
///
/// The caller is an iteration of a launch that prepared `route`, and every access to the view has this reducer
/// and this shape.
#[inline(never)]
unsafe fn deliver<T: Element, S: Shape>(
    reducer: impl Reducer<T, S>,
    mode: Mode,
    route: Route,
    memory: *mut u8,
    at: *mut T,
    value: T,
) {
    if mode == Mode::Device {
        // SAFETY: the route is prepared, and in this mode the caller is a GPU thread.
        return unsafe { deliver_on_gpu(reducer, route, memory.cast(), at, value) };
    }
    simt::on_host(move || {
        if const { size_of::<T>() <= MAX_MOVED_BYTES } && route.strategy == Strategy::ThreadCache {
            // SAFETY: with this strategy `memory` is this thread's cache, which a reducer cannot reach.
            unsafe { (*memory.cast::<Cache<T>>()).add(reducer, at, value) };
        } else {
            // SAFETY: `at` is an element of the view, and every access to it is a scatter with this reducer.
            unsafe { reducer.scatter(AtomicRef::from_raw(at, Mode::Threads), value) };
        }
    });
}

/// # Safety
///
/// As for [`deliver`], and the caller is a GPU thread.
#[inline(never)]
unsafe fn deliver_on_gpu<T: Element, S: Shape>(
    reducer: impl Reducer<T, S>,
    route: Route,
    start: *mut T,
    at: *mut T,
    mut value: T,
) {
    if route.strategy == Strategy::BlockCopies {
        let own_copy = simt::thread_index() & !(!0_u32).wrapping_shl(route.copy_bits.into());
        let bytes = (at.addr().wrapping_sub(start.addr()) as u32)
            .wrapping_shl(route.copy_bits.into())
            .wrapping_add(own_copy.wrapping_mul(size_of::<T>() as u32))
            .wrapping_add(route.offset);
        // SAFETY: the launch reserved the copies at `route.offset` in shared memory, and only scatters to them.
        let place =
            unsafe { AtomicRef::from_raw(simt::shared_memory().add(bytes as usize).cast(), Mode::Device) };
        // SAFETY: only this block's threads access its shared memory, all with this reducer and shape.
        return unsafe { reducer.scatter(place.scoped(Team), value) };
    }
    if const { size_of::<T>() <= MAX_CACHED_BYTES } && route.strategy == Strategy::BlockCache {
        let number = (at.addr().wrapping_sub(start.addr()) / size_of::<T>().max(1)) as u32;
        // SAFETY: the launch has reserved and cleared the table.
        if let Some(place) = unsafe { BlockCache::at(route.offset).claim(number) } {
            // SAFETY: only this block's threads access its shared memory, all with this reducer and shape.
            return unsafe { reducer.scatter(AtomicRef::from_raw(place, Mode::Device).scoped(Team), value) };
        }
    }
    if const { size_of::<T>() <= MAX_MOVED_BYTES } && route.strategy == Strategy::WarpCombine {
        // SAFETY: the caller is a GPU thread.
        let Some(all) = (unsafe { warp::combine(reducer, at.addr(), value) }) else { return };
        value = all;
    }
    // SAFETY: `at` is an element of the view, and every access to it is a scatter with this reducer and shape.
    unsafe { reducer.scatter(AtomicRef::from_raw(at, Mode::Device), value) };
}

/// The argument that [`Span::scatter_add`] and [`Span::scatter`] make. `S` is `Each<()>` if the elements are arrays of
/// numbers.
///
/// See [`Scatter`] for an example.
pub type ScatterArg<'a, T, const N: usize, R = Sum, S = (), L = LayoutRight> =
    Passed<'a, RawScatter<T, N, R, S, L>>;

impl<T, const N: usize, R, S, L: Mapping> ScatterArg<'_, T, N, R, S, L> {
    /// Requests a strategy. It takes effect on the back ends and at the sizes where it applies. See [`Strategy`] for an
    /// example.
    pub fn using(mut self, strategy: Strategy) -> Self {
        self.raw.route.strategy = strategy;
        self
    }
}

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// Makes an argument that lets each iteration add to any element. See [`Scatter`] for an example.
    ///
    /// Arrays and complex numbers are added component by component, with hardware instructions where the
    /// components have them. For a struct, pass [`Sum::by_component`] to [`scatter`](Self::scatter). The order
    /// of the additions varies, and with it the rounding of a float sum.
    #[doc(alias("atomicAdd", "create_scatter_view", "contribute"))]
    pub fn scatter_add<S: Shape>(&mut self) -> ScatterArg<'_, T, N, Sum, S, L>
    where
        Sum: Reducer<T, S>,
    {
        ScatterOp::<T, S>::pass(Sum, self)
    }

    /// Like [`scatter_add`](Self::scatter_add), with any reducer, or with `ExactSum`.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut last = View::<usize, 1>::zeros(&space, [3])?;
    /// space.parallel_for("last of each class", 0..8, last.scatter(Max), |n, last| last.add(n % 3, n))?;
    /// assert_eq!(last.to_vec()?, [6, 7, 5]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn scatter<R: ScatterOp<T, S>, S>(&mut self, operation: R) -> R::Arg<'_, N, L> {
        operation.pass(self)
    }
}

/// The operation of [`Span::scatter`], which has an example: a [`Reducer`], or `ExactSum`. The trait is sealed, and `S`
/// is always inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot combine values of type `{T}`")]
pub trait ScatterOp<T: Element, S>: SealedOp<T, S> {
    /// The argument that [`Span::scatter`] makes with this operation.
    type Arg<'a, const N: usize, L: Mapping>: Arg;

    #[doc(hidden)]
    fn pass<const N: usize, L: Mapping>(self, view: &mut Span<T, N, L>) -> Self::Arg<'_, N, L>;
}

/// Seals [`ScatterOp`]. `einkorn` does not re-export it.
#[doc(hidden)]
pub trait SealedOp<T, S> {}

impl<T: Element, S: Shape, R: Reducer<T, S>> SealedOp<T, S> for R {}

impl<T: Element, S: Shape, R: Reducer<T, S>> ScatterOp<T, S> for R {
    type Arg<'a, const N: usize, L: Mapping> = ScatterArg<'a, T, N, R, S, L>;

    fn pass<const N: usize, L: Mapping>(self, view: &mut Span<T, N, L>) -> Self::Arg<'_, N, L> {
        let (mut placed, offsets) = (view.parts.placed, view.map().offsets());
        placed.0.start = placed.0.start.wrapping_offset(offsets.start);
        let (first, len, route, cache) =
            (offsets.start.unsigned_abs(), offsets.len(), Route::default(), std::ptr::null_mut());
        view.pass(RawScatter { placed, first, len, reducer: self, route, cache, shape: PhantomData })
    }
}

/// The raw form of [`ScatterArg`].
pub struct RawScatter<T, const N: usize, R, S, L: Mapping> {
    /// The view's map, with `start` moved to the lowest element. Position zero is `first` elements further on.
    placed: LayoutMap<T, N, L>,
    first: usize,
    /// The length of memory from the lowest element to the highest, gaps included, in elements.
    len: usize,
    reducer: R,
    route: Route,
    cache: *mut u8,
    shape: PhantomData<S>,
}

/// A scatter as a pattern sees it: a flat array of `len` elements.
pub struct Target<'a, T, R> {
    /// The lowest element. A pattern may change it to point a thread at a private copy.
    pub start: &'a mut *mut T,
    /// The length of the array, gaps included.
    pub len: usize,
    /// Whether the array has gaps, which are not the view's and must not be accessed. It can then have no copies.
    pub has_gaps: bool,
    /// The reducer that joins the contributions.
    pub reducer: R,
    /// How the contributions reach their elements.
    pub route: &'a mut Route,
    /// The running thread's [`Cache`], if the route has one.
    pub cache: &'a mut *mut u8,
}

/// One step of a pattern's work on each scatter among its arguments, such as choosing routes or merging copies.
pub trait Visit {
    /// Does the step for one scatter.
    ///
    /// # Safety
    ///
    /// The scatter belongs to the launch for which `self` was made, and that launch is at this step.
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>);
}

impl_raw! {
    [T: Element, const N: usize, R: Reducer<T, S>, S: Shape, L: Mapping]
    RawScatter<T, N, R, S, L> => Scatter<'k, T, N, R, L::Int>, joint;
    map_views: |self, change| Self { placed: change.written(self.placed), ..self };

    const SCATTERS: bool = true;

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        let Self { placed: LayoutMap(map), len, reducer, route, cache, .. } = self;
        let (len, has_gaps, reducer) = (*len, *len != map.len(), *reducer);
        // SAFETY: `step` was made for the launch of this argument, and the launch is at that step.
        unsafe { step.visit(Target { start: &mut map.start, len, has_gaps, reducer, route, cache }) }
    }
}

impl<T: Element, const N: usize, R: Reducer<T, S>, S: Shape, L: Mapping, I: Point> Bind<I>
    for RawScatter<T, N, R, S, L>
{
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        let is_private = mode == Mode::Threads && self.route.strategy == Strategy::ThreadCopies;
        let mode = if is_private { Mode::Serial } else { mode };
        let (mut map, Self { first, reducer, route, cache, .. }) = (self.placed.with_unit_stride(), self);
        let memory = if matches!(route.strategy, Strategy::BlockCopies | Strategy::BlockCache) {
            map.start.cast()
        } else {
            cache
        };
        map.start = map.start.wrapping_add(first);
        Scatter { map, reducer, route, memory, mode, depth: S::DEPTH, elements: PhantomData }
    }
}
