//! `view.scatter(op)`: every iteration contributes to any element, and none can read.
//!
//! A pattern chooses each scatter's [`Route`], and prepares and merges its copies. The accessor follows it.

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

use crate::map::{Map, Placed};
use crate::sealed::Sealed;
use crate::{Arg, Bind, Coordinates, Int, LayoutRight, Mapping, Passed, Point, Raw, Span};
pub use cache::Cache;
pub use exact::{ExactArg, ExactScatter};
pub use strategy::{MAX_MOVED_BYTES, Route, Strategy};

/// What a kernel gets for [`Span::scatter_add`] and [`Span::scatter`].
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'k, T, const N: usize, R = Sum, X: Int = usize> {
    map: Map<T, N, X>,
    reducer: R,
    route: Route,
    /// What [`deliver`] takes.
    memory: *mut u8,
    mode: Mode,
    /// That of the launch's [`Shape`]. It is a constant wherever the kernel is inlined.
    depth: u8,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Element, const N: usize, R, X: Int> Scatter<'_, T, N, R, X> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.map.extents
    }

    /// The strategy that this launch uses. It is never [`Strategy::Automatic`].
    #[inline(always)]
    pub fn strategy(&self) -> Strategy {
        self.route.strategy
    }

    /// Joins `value` into the element at `index`, by the time that the launch ends.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds, or the reducer has two shapes for `T` and the view was passed with the other.
    #[inline(always)]
    #[track_caller]
    pub fn add<S: Shape>(&self, index: impl Coordinates<N, X>, value: T)
    where
        R: Reducer<T, S>,
    {
        assert!(self.depth == S::DEPTH, "the view was passed with another `Shape` of this reducer");
        let at = self.map.checked(index.axes());
        // SAFETY: the launch reaches the view, and its copies, only with this type of reducer and this shape. In
        // the serial mode, no other thread has this map.
        unsafe {
            if self.mode == Mode::Serial {
                at.write(self.reducer.join(at.read(), value));
            } else {
                deliver(self.reducer, self.mode, self.route, self.memory, at, value);
            }
        }
    }
}

/// Takes a contribution to `at` along its route. `memory` is a thread's cache, or for a block's copies the
/// view's lowest element.
///
/// It is not inlined on the host. A loop with only the plain update in it is short enough for the optimiser
/// to take the test of the mode out.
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
    // SAFETY: the caller's promise. The cache is this thread's, and a reducer cannot reach it.
    unsafe {
        if mode == Mode::Device {
            return deliver_from_lane(reducer, route, memory.cast(), at, value);
        }
        simt::on_host(move || {
            if const { size_of::<T>() <= MAX_MOVED_BYTES } && route.strategy == Strategy::ThreadCache {
                (*memory.cast::<Cache<T>>()).add(reducer, at, value);
            } else {
                reducer.scatter(AtomicRef::from_raw(at, Mode::Threads), value);
            }
        });
    }
}

/// # Safety
///
/// As for [`deliver`], and the caller is a lane.
#[inline(never)]
unsafe fn deliver_from_lane<T: Element, S: Shape>(
    reducer: impl Reducer<T, S>,
    route: Route,
    start: *mut T,
    at: *mut T,
    mut value: T,
) {
    // SAFETY: the caller's promise. Only this block has its shared memory.
    unsafe {
        if route.strategy == Strategy::BlockCopies {
            let own_copy = simt::thread_index() & !(!0_u32).wrapping_shl(route.copy_bits.into());
            let bytes = (at.addr().wrapping_sub(start.addr()) as u32)
                .wrapping_shl(route.copy_bits.into())
                .wrapping_add(own_copy.wrapping_mul(size_of::<T>() as u32))
                .wrapping_add(route.offset);
            let place = AtomicRef::from_raw(simt::shared_memory().add(bytes as usize).cast(), Mode::Device);
            return reducer.scatter(place.scoped(Team), value);
        }
        if const { size_of::<T>() <= MAX_MOVED_BYTES } && route.strategy == Strategy::WarpCombine {
            let Some(all) = warp::combine(reducer, at.addr(), value) else { return };
            value = all;
        }
        reducer.scatter(AtomicRef::from_raw(at, Mode::Device), value);
    }
}

/// The argument that [`Span::scatter_add`] and [`Span::scatter`] make. `S` is `Each<()>` for elements that are arrays of
/// numbers.
pub type ScatterArg<'a, T, const N: usize, R = Sum, S = (), L = LayoutRight> =
    Passed<'a, RawScatter<T, N, R, S, L>>;

impl<T, const N: usize, R, S, L: Mapping> ScatterArg<'_, T, N, R, S, L> {
    /// Asks for a strategy, on the back ends and at the sizes where it applies.
    pub fn using(mut self, strategy: Strategy) -> Self {
        self.raw.route.strategy = strategy;
        self
    }
}

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// An argument that lets each iteration add to any element, through a [`Scatter`].
    ///
    /// Arrays and complex numbers are added component by component, with hardware instructions where the
    /// components have them. For a struct, pass [`Sum::by_component`] to [`scatter`](Self::scatter). The order
    /// of the additions varies, and with it the rounding of a float sum.
    pub fn scatter_add<S: Shape>(&mut self) -> ScatterArg<'_, T, N, Sum, S, L>
    where
        Sum: Reducer<T, S>,
    {
        ScatterOp::<T, S>::pass(Sum, self)
    }

    /// Like [`scatter_add`](Self::scatter_add), with any reducer, or with `ExactSum`.
    pub fn scatter<R: ScatterOp<T, S>, S>(&mut self, operation: R) -> R::Arg<'_, N, L> {
        operation.pass(self)
    }
}

/// What [`Span::scatter`] takes: a [`Reducer`], or `ExactSum`. It is sealed, and `S` is always inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot combine values of type `{T}`")]
pub trait ScatterOp<T: Element, S>: SealedOp<T, S> {
    /// The argument that it makes.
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
        let (mut placed, hull) = (view.parts.placed, view.map().hull());
        placed.0.start = placed.0.start.wrapping_offset(hull.start);
        let (first, len, route, cache) =
            (hull.start.unsigned_abs(), hull.len(), Route::default(), std::ptr::null_mut());
        view.pass(RawScatter { placed, first, len, reducer: self, route, cache, shape: PhantomData })
    }
}

/// The raw form of [`ScatterArg`].
pub struct RawScatter<T, const N: usize, R, S, L: Mapping> {
    /// It starts at the lowest element, and position zero is `first` elements further.
    placed: Placed<T, N, L>,
    first: usize,
    len: usize,
    reducer: R,
    route: Route,
    cache: *mut u8,
    shape: PhantomData<S>,
}

impl<T, const N: usize, R: Copy, S, L: Mapping> Clone for RawScatter<T, N, R, S, L> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize, R: Copy, S, L: Mapping> Copy for RawScatter<T, N, R, S, L> {}

/// A scatter, as a pattern sees it: `len` places in a row.
pub struct Target<'a, T, R> {
    /// The first place. A pattern may point a thread at a copy.
    pub start: &'a mut *mut T,
    /// The number of places.
    pub len: usize,
    /// Whether some places are not the view's. Those must not be accessed, so it can have no copies.
    pub has_gaps: bool,
    /// What joins the contributions.
    pub reducer: R,
    /// How they travel.
    pub route: &'a mut Route,
    /// The running thread's [`Cache`], if the route has one.
    pub cache: &'a mut *mut u8,
}

/// One step of a pattern's work on each scatter among its arguments.
pub trait Visit {
    /// Does it for one.
    ///
    /// # Safety
    ///
    /// The scatter is one of the launch that this value was made for, which is at this step.
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>);
}

impl<T, const N: usize, R, S, L: Mapping> Sealed for RawScatter<T, N, R, S, L> {}

impl<T: Element, const N: usize, R: Reducer<T, S>, S: Shape, L: Mapping> Raw for RawScatter<T, N, R, S, L> {
    type Item<'k> = Scatter<'k, T, N, R, L::Int>;

    crate::in_teams!(joint);

    const SCATTERS: bool = true;

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self { placed: change.written(self.placed), ..self }
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        let Self { placed: Placed(map), len, reducer, route, cache, .. } = self;
        let (len, has_gaps, reducer) = (*len, *len != map.len(), *reducer);
        // SAFETY: the caller's promise.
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
        let (mut map, Self { first, reducer, route, cache, .. }) = (self.placed.known(), self);
        let memory = if route.strategy == Strategy::BlockCopies { map.start.cast() } else { cache };
        map.start = map.start.wrapping_add(first);
        Scatter { map, reducer, route, memory, mode, depth: S::DEPTH, elements: PhantomData }
    }
}
