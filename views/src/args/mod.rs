//! Kernel arguments: how a borrow on the host becomes the accessor of one iteration.
//!
//! An argument passes through four traits. Take `&mut y` in `space.parallel_for("f", 0..n, &mut y, |i, y| ..)`:
//!
//! 1. [`Arg`] is what the user writes, here `&mut View`. The launch starts by calling [`Arg::borrow_views`].
//! 2. [`Borrowed`] is the result, here a [`Passed`]. It stays on the host, and keeps the borrow for the whole call. It
//!    tells the runtime which bytes the launch reads and writes, from which the runtime orders streams and poisons
//!    views after a panic. After the launch it hands any results to the user, such as the new `len` of an append.
//! 3. [`Raw`] is what [`Borrowed::raw`] returns, here a `RawOwn`: the address, extents and strides, as plain bytes
//!    without a lifetime. It is copied to every CPU thread, or passed to a GPU kernel as a parameter.
//! 4. [`Bind<I>`](Bind) is implemented by the raw forms that suit a range with indices of type `I`. The host calls
//!    [`Bind::check`] once for the whole range. Each iteration then calls [`Bind::bind`], which needs no bounds check,
//!    and gets its accessor: the [`Item`], here the `&mut T` at index `i`.
//!
//! Kernels are free of data races because the borrow checker keeps a launch's arguments apart, and `bind` gives each
//! iteration only elements that it alone writes, that none writes, or that all access atomically.
//!
//! All threads of a team bind the same index, so [`Raw::joint`] converts their accessors to a form that cannot write;
//! see `nested`. Tuples, arrays, options (`compound`) and structs (`named`, `members`) implement all four traits member by
//! member. Each other submodule defines some ways to pass one view.

mod append;
mod atomic;
mod compound;
#[doc(hidden)]
pub mod derived;
mod fields;
mod jointly;
mod listed;
mod members;
mod named;
mod nested;
mod owned;
mod prefetch;
mod shared;
mod slots;
mod table;
mod through;

use einkorn_atomics::Data;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, Error, Relocation, Result, UseList};

use crate::map::LayoutMap;
use crate::sealed::Sealed;
use crate::{Mapping, Order, Point, Span, View, ViewMut, ViewRef, Visit};
pub use append::{Append, AppendArg};
pub use atomic::{Atomic, AtomicArg, Relaxed, RelaxedArg, Scalar};
pub use jointly::Jointly;
pub use listed::{Ascending, Distinct, Listed, Position, SegmentsArg, SelectArg};
pub use members::Arguments;
pub use named::{Named, Names};
pub use nested::{Joint, Nested, Once, Part, TeamArg};
use owned::RawOwn;
pub use owned::{BlocksArg, ChunksArg, LanesArg, Store, init_arg};
pub use prefetch::prefetch_inputs;
use shared::RawRead;
pub use shared::SharedArg;
pub use slots::{Slots, slots};
pub(crate) use table::RawTable;
pub use table::hash_of_table;
pub use through::{RawSelection, RawTiled, Tile, selection, tiled};

/// What a pattern can pass to its kernel: a view, in one of the ways below; a tuple of up to 16 arguments; an array or
/// an `Option` of arguments; or a struct that derives [`Arguments`].
///
/// | Passed as | The kernel gets |
/// |---|---|
/// | `&view`, a `ViewRef` | [`Read`](crate::Read): every element |
/// | `&mut view`, a `ViewMut` | `&mut T`: the element at this iteration's index |
/// | [`lanes_mut`](Span::lanes_mut) | [`Write`](crate::Write): its own lane, such as a row |
/// | [`chunks_mut`](Span::chunks_mut) | [`Write`](crate::Write): its own box |
/// | [`blocks_mut`](Span::blocks_mut) | [`Write`](crate::Write): its own subview of a lower rank |
/// | [`segments_mut`](Span::segments_mut) | [`Write`](crate::Write): the elements between two listed offsets |
/// | [`select_mut`](Span::select_mut) | `&mut T`: the element that is listed at its index |
/// | [`append`](Span::append) | [`Append`]: new elements at the end |
/// | [`slots`] | [`Slots`]: the same for any arguments |
/// | [`relaxed`](Span::relaxed) | [`Relaxed`]: every element, to get and set |
/// | [`atomic`](Span::atomic) | [`Atomic`]: every element, atomically |
/// | [`scatter_add`](Span::scatter_add), [`scatter`](Span::scatter) | [`Scatter`]: contributions to every element |
/// | [`shared_mut`](Span::shared_mut) | [`Write`](crate::Write): every element; `unsafe` |
///
/// A [`Pack`](crate::Pack) is passed in much the same ways.
///
/// The trait is sealed: only that derive can implement it for a type of yours.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [3], &[1.0, 2.0, 3.0])?;
/// let mut y = View::from_slice(&space, [3], &[0.5; 3])?;
/// // Every iteration may read all of `x`, and write its own element of `y`.
/// space.parallel_for("axpy", 0..3, (&x, &mut y), |i, (x, y)| *y += 2.0 * x[i])?;
/// assert_eq!(y.to_vec()?, [2.5, 4.5, 6.5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// [`Scatter`]: crate::Scatter
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel argument",
    note = "pass `&view`, `&mut view`, `view.atomic()` or their kind, a tuple of these, or a struct with \
            `#[derive(Arguments)]`; plain values are captured by a `move` closure instead"
)]
pub trait Arg: SealedArg + Sized {
    /// The argument as plain bytes, which are copied to the device.
    #[doc(hidden)]
    type Raw: Raw;

    /// Validates the argument, and allocates anything else that it needs for a launch.
    #[doc(hidden)]
    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>>;
}

/// An argument that suits a range with indices of type `I`. With this bound you can write a pattern of your own:
///
/// ```
/// # use einkorn::{ArgFor, Item, Plain, Result, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// /// Runs `body` on the cells of a grid that has two ghost cells on each side.
/// fn par_for<A, F>(space: &ExecutionSpace, label: &str, cells: [usize; 2], args: A, body: F) -> Result<()>
/// where
///     A: ArgFor<[usize; 2]>,
///     F: Fn([usize; 2], Item<'_, A>) + Plain + 'static,
/// {
///     space.parallel_for(label, cells.map(|n| 2..n + 2), args, body)
/// }
///
/// let mut u = View::<u32, 2>::zeros(&space, [5, 6])?;
/// par_for(&space, "mark", [1, 2], &mut u, |_, u| *u = 1)?;
/// assert_eq!(u.slice((2, ..))?.to_vec()?, [0, 0, 1, 1, 0, 0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub trait ArgFor<I: Point>: Arg<Raw: Bind<I>> {}

impl<I: Point, A: Arg<Raw: Bind<I>>> ArgFor<I> for A {}

/// Seals [`Arg`]. `einkorn` does not re-export this trait, so only the derive of [`Arguments`] can implement it
/// for a user's type.
#[doc(hidden)]
pub trait SealedArg {}

/// An argument that is ready for a launch. It stays on the host, and keeps the borrows of its views.
pub trait Borrowed: Sealed {
    /// The argument as plain bytes, which are copied to the device.
    type Raw: Raw;

    /// Returns the raw form. It is valid while `self` lives, and until the launches that were queued meanwhile end.
    fn raw(&self) -> Self::Raw;

    /// Calls `visit` for each range of memory that the raw form addresses.
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>));

    /// Does the work that is due once the kernel is queued, and that can fail. An append waits for the kernel and
    /// checks its capacity, and an exact scatter rounds its sums.
    #[inline(always)]
    fn verify(&mut self, _label: &str) -> Result<()> {
        Ok(())
    }

    /// Hands the results of [`verify`](Self::verify) to the user, once every argument of the launch has passed it.
    #[inline(always)]
    fn commit(&mut self) {}

    /// Calls [`verify`](Self::verify), and on success [`commit`](Self::commit).
    #[inline(always)]
    fn finish(&mut self, label: &str) -> Result<()> {
        self.verify(label).map(|()| self.commit())
    }
}

/// An argument as plain bytes, without a lifetime: what a CPU thread or a GPU kernel receives.
pub trait Raw: Sealed + Copy + 'static {
    /// The accessor that one iteration gets.
    type Item<'k>;

    /// The accessor that a team's body gets.
    type Joint<'k>;

    /// Whether the argument contains a scatter, for which a pattern must choose a route before it binds an iteration.
    const SCATTERS: bool = false;

    /// Whether no iteration accesses an element that another writes, so that a CPU may run several in one vector. That is
    /// not so for atomics and scatters, which are plain updates if the launch has one thread.
    const IS_DISJOINT: bool = false;

    /// The memory order of the first view of which each iteration owns the part at its index. A pattern uses it to give
    /// adjacent elements to adjacent iterations.
    const ORDER: Option<Order> = None;

    /// Converts an accessor to the form that a team's body gets. That form can only be written by passing it to a
    /// nested call, such as `team.for_each`.
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k>;

    /// Returns the stride, along one axis of the range, of the view that [`ORDER`](Self::ORDER) describes.
    #[inline(always)]
    fn stride(&self, _axis: usize) -> Option<isize> {
        None
    }

    /// Returns the same argument, with `change` applied to each of its views.
    fn map_views(self, change: &impl MapView) -> Self;

    /// Returns the same argument, with its pointers marked for the device compiler as global or read-only memory.
    ///
    /// # Safety
    ///
    /// The caller is a GPU thread of a launch of this argument.
    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        self.map_views(&OnDevice(()))
    }

    /// Returns the same argument, with the address of each view that it only reads passed through `mark`.
    #[inline(always)]
    fn mark_inputs(self, mark: impl Fn(*mut u8) -> *mut u8) -> Self {
        self.map_views(&Inputs(mark))
    }

    /// Calls `step` on each scatter within the argument.
    ///
    /// # Safety
    ///
    /// `step` was made for the launch of this argument, and the launch is at that step.
    #[inline(always)]
    unsafe fn each_scatter(&mut self, _step: &mut impl Visit) {}
}

/// Changes the address of each view in an argument; see [`Raw::map_views`].
pub trait MapView {
    /// Changes a view that the launch may write.
    fn written<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L>;

    /// Changes a view that the launch only reads.
    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        self.written(view)
    }

    /// Changes a view that the launch only reads, and that is a [table](einkorn_primitives::memory::table) with this hash.
    ///
    /// # Safety
    ///
    /// As for that.
    #[inline(always)]
    unsafe fn table<T, L: Mapping>(&self, view: LayoutMap<T, 1, L>, _hash: u64) -> LayoutMap<T, 1, L> {
        self.read(view)
    }
}

/// Marks views as device memory. Only [`Raw::on_device`] makes one.
struct OnDevice(());

impl MapView for OnDevice {
    #[inline(always)]
    fn written<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        // SAFETY: the caller of `on_device` is a GPU thread, and the view is an argument of its launch.
        unsafe { view.global() }
    }

    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        // SAFETY: as in `written`, and the borrow checker keeps every argument that writes away from this view.
        unsafe { view.read_only() }
    }

    #[inline(always)]
    unsafe fn table<T, L: Mapping>(&self, mut view: LayoutMap<T, 1, L>, hash: u64) -> LayoutMap<T, 1, L> {
        // SAFETY: the caller has promised what `table` needs.
        view.0.start = unsafe { einkorn_primitives::memory::table(view.0.start.cast(), hash) }.cast();
        self.read(view)
    }
}

struct Inputs<F>(F);

impl<F: Fn(*mut u8) -> *mut u8> MapView for Inputs<F> {
    #[inline(always)]
    fn written<T, const N: usize, L: Mapping>(&self, view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        view
    }

    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, mut view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        view.0.start = self.0(view.0.start.cast()).cast();
        view
    }
}

impl MapView for Relocation {
    fn written<T, const N: usize, L: Mapping>(&self, mut view: LayoutMap<T, N, L>) -> LayoutMap<T, N, L> {
        view.0.start = self.apply(view.0.start);
        view
    }
}

/// A raw argument that can make accessors for a range whose indices have the type `I`.
pub trait Bind<I: Point>: Raw {
    /// Checks on the host that all indices from `first` to `last`, inclusive, may be bound. `last` must not be below
    /// `first` along any axis.
    #[inline(always)]
    fn check(&self, _label: &str, _first: I, _last: I) -> Result<()> {
        Ok(())
    }

    /// Like [`check`](Self::check), but runs in a kernel and panics on failure. Only the arguments that a team can pass
    /// to a nested call implement it.
    #[inline(always)]
    #[track_caller]
    fn assert(&self, _first: I, _last: I) {}

    /// Returns the indices to bind for a run of the range that has these rows and columns from `start` on, or `None` if it is only
    /// padding. They differ only in a launch over [tiles](tiled).
    ///
    /// # Safety
    ///
    /// The run is in a range that passed [`check`](Self::check), and the caller is a thread of the launch.
    #[inline(always)]
    unsafe fn place(&self, start: I, run: [usize; 2]) -> Option<(I, [usize; 2])> {
        Some((start, run))
    }

    /// Returns the accessor of the iteration `index`.
    ///
    /// # Safety
    ///
    /// `index` is in a range that passed [`check`](Self::check), and is bound once in the launch. `'k` ends with the
    /// iteration, and `mode` is the launch's mode.
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k>;
}

/// The accessor that a kernel gets for the argument `A`. `'k` ends with the iteration. Use it to name the parameters of
/// a helper function; see [`ArgFor`] for an example.
pub type Item<'k, A> = <<A as Arg>::Raw as Raw>::Item<'k>;

/// What a team's body gets for the argument `A`: a [`Read`](crate::Read) for each view that it only reads, and a
/// [`Joint`](crate::Joint) of the [`Item`] for every other view.
///
/// See [`Joint`] for an example.
pub type TeamItem<'k, A> = <<A as Arg>::Raw as Raw>::Joint<'k>;

/// Presents a [`Borrowed`] argument to the runtime, as a list of buffer uses.
pub struct UsesOf<'a, H>(pub &'a H);

impl<H: Borrowed> UseList for UsesOf<'_, H> {
    #[inline]
    fn each(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.0.each_use(visit);
    }
}

/// The argument that a method such as [`Span::atomic`] makes of one view. `R` says how the view is passed. Name it by
/// an alias, such as [`AtomicArg`]; see [`arguments!`](crate::arguments) for an example.
#[must_use = "pass it to a pattern"]
pub struct Passed<'a, R> {
    pub(crate) raw: R,
    usage: BufferUse<'a>,
    /// The use of the list of offsets or indices, if the argument has one.
    list: Option<BufferUse<'a>>,
    /// The error that the launch returns if the argument is invalid.
    validity: Result<()>,
}

impl<'a, R> Passed<'a, R> {
    #[inline(always)]
    pub(crate) fn new(raw: R, usage: BufferUse<'a>) -> Self {
        Self { raw, usage, list: None, validity: Ok(()) }
    }

    /// Makes the launch fail with `error` unless `holds`.
    pub(crate) fn require(self, holds: bool, error: impl FnOnce() -> Error) -> Self {
        Self { validity: if holds { Ok(()) } else { Err(error()) }, ..self }
    }
}

impl<R> std::fmt::Debug for Passed<'_, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Passed").field(&self.usage.access).finish()
    }
}

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    /// Makes an argument that borrows this view mutably. `raw` must address this view's elements.
    #[inline(always)]
    pub(crate) fn pass<R>(&mut self, raw: R) -> Passed<'_, R> {
        Passed::new(raw, self.usage(Access::Write))
    }
}

impl<R> Sealed for Passed<'_, R> {}
impl<R> SealedArg for Passed<'_, R> {}

impl<R: Raw> Arg for Passed<'_, R> {
    type Raw = R;

    #[inline(always)]
    fn borrow_views(self) -> Result<impl Borrowed<Raw = R>> {
        self.validity.clone().map(|()| self)
    }
}

#[doc(hidden)]
impl<R: Raw> Borrowed for Passed<'_, R> {
    type Raw = R;

    #[inline(always)]
    fn raw(&self) -> R {
        self.raw
    }

    #[inline]
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        visit(&self.usage);
        self.list.iter().for_each(visit);
    }
}

/// Implements [`Arg`] for plain borrows of views: `&view` is read, and `&mut view` gives each iteration its element.
macro_rules! view_args {
    // The double references let `&x` and `&mut y` work where `x` and `y` are a function's reference parameters.
    (Read: $($View:ty),*) => {$(view_args!(RawRead, Read: &'a $View, &'a &$View, &'a &mut $View);)*};
    (Write: $($View:ty),*) => {$(view_args!(RawOwn, Write: &'a mut $View, &'a mut &mut $View);)*};
    ($Raw:ident, $access:ident: $($Borrow:ty),*) => {$(
        impl<'a, T: Data, const N: usize, L: Mapping> SealedArg for $Borrow {}

        #[diagnostic::do_not_recommend]
        impl<'a, T: Data, const N: usize, L: Mapping> Arg for $Borrow {
            type Raw = $Raw<T, N, L>;

            #[inline(always)]
            fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
                // SAFETY: the argument borrows the elements and their buffer for `'a`.
                let usage = unsafe { self.parts.usage(Access::$access) };
                Ok(Passed::new($Raw(self.parts.placed), usage))
            }
        }
    )*};
}

view_args!(Read: Span<T, N, L>, View<T, N, L>, ViewRef<'_, T, N, L>, ViewMut<'_, T, N, L>);
view_args!(RawRead, Read: ViewRef<'a, T, N, L>);
view_args!(Write: Span<T, N, L>, View<T, N, L>, ViewMut<'_, T, N, L>);
view_args!(RawOwn, Write: ViewMut<'a, T, N, L>);

/// Implements [`Raw`] and its supertraits for `$Raw`, whose accessor is `$Item`. `$in_teams` is the argument of
/// [`in_teams!`](crate::in_teams), and any further items override the trait's defaults.
macro_rules! impl_raw {
    (
        [$($generics:tt)*] $Raw:ty => $Item:ty, $in_teams:ident;
        map_views: |$self:ident, $change:ident| $mapped:expr;
        $($overrides:item)*
    ) => {
        $crate::always_copy!([$($generics)*] $Raw);
        impl<$($generics)*> $crate::sealed::Sealed for $Raw {}

        impl<$($generics)*> $crate::Raw for $Raw {
            type Item<'k> = $Item;

            $crate::in_teams!($in_teams);

            #[inline(always)]
            fn map_views($self, $change: &impl $crate::MapView) -> Self {
                $mapped
            }

            $($overrides)*
        }
    };
}

/// Defines the raw form of a view for which every iteration gets the same accessor. `$access` is the method of
/// [`MapView`] that applies to the view.
macro_rules! raw_view {
    ($Raw:ident: $Bound:ident, $access:ident, $Item:ident, $in_teams:ident, |$map:ident, $mode:pat_param| $item:expr $(, $override:item)?) => {
        pub struct $Raw<T, const N: usize, L: Mapping>(pub(crate) $crate::map::LayoutMap<T, N, L>);

        $crate::args::impl_raw! {
            [T: $Bound, const N: usize, L: Mapping] $Raw<T, N, L> => $Item<'k, T, N, L::Int>, $in_teams;
            map_views: |self, change| Self(change.$access(self.0));
            $($override)?
        }

        impl<T: $Bound, const N: usize, L: Mapping, I: $crate::Point> $crate::Bind<I> for $Raw<T, N, L> {
            #[inline(always)]
            unsafe fn bind<'k>(self, $mode: einkorn_primitives::Mode, _: I) -> Self::Item<'k> {
                let $map = self.0.with_unit_stride();
                $item
            }
        }
    };
}

/// Defines the items of [`Raw`] that say what a team's body gets: the accessor `unchanged`, if it can only read, or
/// else wrapped in a [`Joint`].
#[doc(hidden)]
#[macro_export]
macro_rules! in_teams {
    (unchanged) => {
        type Joint<'k> = Self::Item<'k>;

        #[inline(always)]
        fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
            item
        }
    };
    (joint) => {
        type Joint<'k> = $crate::Joint<Self::Item<'k>>;

        #[inline(always)]
        fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
            // SAFETY: all threads of a team bind the same index, and so get the same accessor.
            unsafe { $crate::Joint::new(item) }
        }
    };
}

pub(crate) use {impl_raw, raw_view};
