//! The steps from a borrow on the host to the accessor of one iteration.

mod append;
mod atomic;
mod compound;
mod jointly;
mod listed;
mod named;
mod nested;
mod owned;
mod shared;

use einkorn_atomics::Element;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, Relocation, Result, UseList};

use crate::map::Placed;
use crate::sealed::Sealed;
use crate::{Mapping, Order, Point, Span, Visit};
pub use append::{Append, AppendArg};
pub use atomic::{Atomic, AtomicArg, Relaxed, RelaxedArg, Scalar};
pub use jointly::Jointly;
pub use listed::{Ascending, Distinct, Listed, Position, SegmentsArg, SelectArg};
pub use named::{Named, Names};
pub use nested::{Joint, Nested, Once, Part, TeamArg};
pub use owned::{ChunksArg, InitArg, LanesArg, Store, init_arg};
pub use shared::SharedArg;

/// What a pattern can pass to its kernel: a view in one of these ways, or a tuple of up to 16 arguments, an array or
/// an `Option` of them, or a struct from [`arguments!`](crate::arguments).
///
/// | Passed as | The kernel gets |
/// |---|---|
/// | `&view`, a `ViewRef` | [`Read`](crate::Read): every element |
/// | `&mut view`, a `ViewMut` | `&mut T`: the element at this iteration's index |
/// | [`lanes_mut`](Span::lanes_mut), [`chunks_mut`](Span::chunks_mut), [`segments_mut`](Span::segments_mut) | [`Write`](crate::Write): its own part |
/// | [`select_mut`](Span::select_mut) | `&mut T`: the element that is listed at its index |
/// | [`append`](Span::append) | [`Append`]: new elements at the end |
/// | [`relaxed`](Span::relaxed) | [`Relaxed`]: every element, to get and set |
/// | [`atomic`](Span::atomic) | [`Atomic`]: every element, atomically |
/// | [`scatter_add`](Span::scatter_add), [`scatter`](Span::scatter) | [`Scatter`](crate::Scatter): contributions to every element |
/// | [`shared_mut`](Span::shared_mut) | [`Write`](crate::Write): every element, on the caller's promise |
///
/// It is sealed: only that macro implements it for a type of yours.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel argument",
    note = "pass `&view`, `&mut view`, `view.atomic()` or their kind, a tuple of these, or a struct from \
            `einkorn::arguments!`; plain values are captured by a `move` closure instead"
)]
pub trait Arg: SealedArg + Sized {
    /// The bytes that travel to the device.
    #[doc(hidden)]
    type Raw: Raw;

    #[doc(hidden)]
    type Borrowed: Borrowed<Raw = Self::Raw>;

    #[doc(hidden)]
    fn borrow_views(self) -> Result<Self::Borrowed>;
}

/// Seals [`Arg`]. `einkorn` does not re-export it, so its users reach it only through [`arguments!`](crate::arguments).
#[doc(hidden)]
pub trait SealedArg {}

/// An argument that is ready for a launch, and has its borrows.
pub trait Borrowed: Sealed {
    /// The bytes that travel to the device.
    type Raw: Raw;

    /// Those bytes, valid while `self` lives and until the launches queued meanwhile end.
    fn raw(&self) -> Self::Raw;

    /// Names all memory that the raw form addresses.
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>));

    /// Learns how the launch went, if that is due once it is queued.
    #[inline(always)]
    fn verify(&mut self, _label: &str) -> Result<()> {
        Ok(())
    }

    /// Hands that to the user, after every argument of the launch has passed.
    #[inline(always)]
    fn commit(&mut self) {}

    /// Does both.
    #[inline(always)]
    fn finish(&mut self, label: &str) -> Result<()> {
        self.verify(label).map(|()| self.commit())
    }
}

/// An argument as plain bytes.
pub trait Raw: Sealed + Copy + 'static {
    /// What one iteration gets.
    type Item<'k>;

    /// What one team gets.
    type Joint<'k>;

    /// Whether it has a scatter, which a pattern must route before it binds an iteration.
    const SCATTERS: bool = false;

    /// The memory order of the first view whose elements the iterations own by their index.
    const ORDER: Option<Order> = None;

    /// Takes from an item the means to write, until a nested call gives them back.
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k>;

    /// The stride of that view along an axis of the range.
    #[inline(always)]
    fn stride(&self, _axis: usize) -> Option<isize> {
        None
    }

    /// The same argument, with `change` applied to each of its views.
    fn map_views(self, change: &impl MapView) -> Self;

    /// The same argument, with what the device compiler may assume of its pointers.
    ///
    /// # Safety
    ///
    /// The caller is a lane of a launch of this argument.
    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        self.map_views(&OnDevice(()))
    }

    /// Shows each scatter to `step`.
    ///
    /// # Safety
    ///
    /// As for [`Visit::visit`].
    #[inline(always)]
    unsafe fn each_scatter(&mut self, _step: &mut impl Visit) {}
}

/// A change of where the views of an argument lie.
pub trait MapView {
    /// Changes a view that the launch may write.
    fn written<T, const N: usize, L: Mapping>(&self, view: Placed<T, N, L>) -> Placed<T, N, L>;

    /// Changes a view that the launch only reads.
    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, view: Placed<T, N, L>) -> Placed<T, N, L> {
        self.written(view)
    }
}

/// Only [`Raw::on_device`] makes one.
struct OnDevice(());

impl MapView for OnDevice {
    #[inline(always)]
    fn written<T, const N: usize, L: Mapping>(&self, view: Placed<T, N, L>) -> Placed<T, N, L> {
        // SAFETY: the caller of `on_device` is a lane, and the view is an argument of its launch.
        unsafe { view.global() }
    }

    #[inline(always)]
    fn read<T, const N: usize, L: Mapping>(&self, view: Placed<T, N, L>) -> Placed<T, N, L> {
        // SAFETY: as above, and a view that is read is borrowed from the arguments that write.
        unsafe { view.read_only() }
    }
}

impl MapView for Relocation {
    fn written<T, const N: usize, L: Mapping>(&self, mut view: Placed<T, N, L>) -> Placed<T, N, L> {
        view.0.start = self.apply(view.0.start);
        view
    }
}

/// An argument that suits a range whose indices are `I`.
pub trait Bind<I: Point>: Raw {
    /// Checks that the indices from `first` to `last`, which is not below it on any axis, may be bound.
    #[inline(always)]
    fn check(&self, _label: &str, _first: I, _last: I) -> Result<()> {
        Ok(())
    }

    /// Like [`check`](Self::check), in a kernel, for the forms that a team can make. It panics.
    #[inline(always)]
    #[track_caller]
    fn assert(&self, _first: I, _last: I) {}

    /// The accessor of iteration `index`.
    ///
    /// # Safety
    ///
    /// `index` is in a range that passed [`check`](Self::check), and is bound once in the launch. `'k`
    /// ends with the iteration, and `mode` is that of the launch.
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k>;
}

/// What a kernel gets for the argument `A`. `'k` ends with the iteration.
pub type Item<'k, A> = <<A as Arg>::Raw as Raw>::Item<'k>;

/// What the body of a team gets for the argument `A`: a [`Read`](crate::Read) for each view that it reads, and a
/// [`Joint`](crate::Joint) of the [`Item`] for each other.
pub type TeamItem<'k, A> = <<A as Arg>::Raw as Raw>::Joint<'k>;

/// Shows an argument to the runtime.
pub struct UsesOf<'a, H>(pub &'a H);

impl<H: Borrowed> UseList for UsesOf<'_, H> {
    #[inline]
    fn each(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.0.each_use(visit);
    }
}

/// One view, passed in the way `R`. Its aliases, such as [`AtomicArg`], name the ways.
#[must_use = "pass it to a pattern"]
pub struct Passed<'a, R> {
    pub(crate) raw: R,
    usage: BufferUse<'a>,
    /// The view that lists its parts.
    list: Option<BufferUse<'a>>,
    /// Why it cannot be passed.
    flaw: Result<()>,
}

impl<R> Passed<'_, R> {
    fn unless(self, flaw: Result<()>) -> Self {
        Self { flaw, ..self }
    }
}

impl<R> std::fmt::Debug for Passed<'_, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Passed").field(&self.usage.access).finish()
    }
}

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// An argument that has the mutable borrow. `raw` addresses these elements.
    #[inline(always)]
    pub(crate) fn pass<R>(&mut self, raw: R) -> Passed<'_, R> {
        Passed { raw, usage: self.usage(Access::Write), list: None, flaw: Ok(()) }
    }
}

impl<R> Sealed for Passed<'_, R> {}
impl<R> SealedArg for Passed<'_, R> {}

impl<R: Raw> Arg for Passed<'_, R> {
    type Raw = R;
    type Borrowed = Self;

    #[inline(always)]
    fn borrow_views(self) -> Result<Self> {
        self.flaw.clone().map(|()| self)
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

/// Defines the raw form of a view that every iteration gets in the same way.
macro_rules! raw_view {
    ($Raw:ident, $marker:ident, $Item:ident, $joint:ident, |$map:ident, $mode:pat_param| $item:expr) => {
        pub struct $Raw<T, const N: usize, L: Mapping>(pub(crate) $crate::map::Placed<T, N, L>);

        $crate::args::plain_bytes!($Raw<T, const N, L: Mapping>);

        impl<T: Element, const N: usize, L: Mapping> $crate::Raw for $Raw<T, N, L> {
            type Item<'k> = $Item<'k, T, N, L::Int>;

            $crate::in_teams!($joint);

            #[inline(always)]
            fn map_views(self, change: &impl $crate::MapView) -> Self {
                Self(change.$marker(self.0))
            }
        }

        impl<T: Element, const N: usize, L: Mapping, I: $crate::Point> $crate::Bind<I> for $Raw<T, N, L> {
            #[inline(always)]
            unsafe fn bind<'k>(self, $mode: einkorn_primitives::Mode, _: I) -> Self::Item<'k> {
                let $map = self.0.known();
                $item
            }
        }
    };
}

/// Seals a raw form and makes it `Copy`, which a derive would demand of its parameters too.
macro_rules! plain_bytes {
    ($Raw:ident<T $(, const $N:ident)?, L: Mapping $(, $P:ident)?>) => {
        impl<T, $(const $N: usize,)? L: Mapping, $($P)?> $crate::sealed::Sealed for $Raw<T, $($N,)? L, $($P)?> {}
        impl<T, $(const $N: usize,)? L: Mapping, $($P)?> Copy for $Raw<T, $($N,)? L, $($P)?> {}

        impl<T, $(const $N: usize,)? L: Mapping, $($P)?> Clone for $Raw<T, $($N,)? L, $($P)?> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}

/// The items of [`Raw`] that say what a team gets.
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
            // SAFETY: all lanes of a team bind its index.
            unsafe { $crate::Joint::new(item) }
        }
    };
}

pub(crate) use {plain_bytes, raw_view};
