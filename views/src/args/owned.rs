//! Arguments of which each iteration owns the part at its index: an element, a lane or a chunk.

use std::mem::MaybeUninit;

use einkorn_atomics::Element;
use einkorn_primitives::{Mode, each_axis};
use einkorn_runtime::{Access, Result};

use super::{Arg, Bind, Passed, Raw, SealedArg, plain_bytes};
use crate::map::{Map, Placed, check};
use crate::{
    Coordinates, Drops, Int, LaneMut, LayoutRight, Mapping, Order, Point, Span, View, ViewMut, Write,
    invalid, mismatch,
};

/// Checks that the indices from `first` to `last` lie within the leading axes of `map`.
#[inline]
fn check_range<T, const N: usize, X: Int, I: Point>(
    label: &str,
    [first, last]: [I; 2],
    map: &Map<T, N, X>,
) -> Result<()> {
    let position = |index: I, axis| index.axis(axis).wrapping_sub(X::first(map.origin[axis]));
    if (0..I::RANK)
        .all(|axis| position(first, axis) <= position(last, axis) && position(last, axis) < map.extents[axis])
    {
        return Ok(());
    }
    let wide = |index: I| (0..I::RANK).map(|axis| X::from_bits(index.axis(axis)).wide()).collect::<Vec<_>>();
    Err(beyond(
        label,
        &wide(first),
        &wide(last),
        &map.first().map(X::wide)[..I::RANK],
        &map.extents[..I::RANK],
    ))
}

/// The same, in a kernel.
#[inline(always)]
#[track_caller]
fn assert_range<T, const N: usize, X: Int, I: Point>([first, last]: [I; 2], map: &Map<T, N, X>) {
    each_axis!(axis < I::RANK, {
        let position = |index: I| index.axis(axis).wrapping_sub(X::first(map.origin[axis]));
        map.check(axis, position(first).max(position(last)));
    });
}

#[cold]
fn beyond(
    label: &str,
    first: &[i128],
    last: &[i128],
    origin: &[i128],
    extents: &[usize],
) -> einkorn_runtime::Error {
    let end: Vec<_> = last.iter().map(|last| last + 1).collect();
    if first.iter().all(|&index| index >= 0) && origin.iter().all(|&index| index == 0) {
        return mismatch!(
            "the range of kernel {label:?} ends at {end:?}, beyond the extents {extents:?} of a view that it writes"
        );
    }
    mismatch!(
        "the range of kernel {label:?} runs from {first:?} up to {end:?}, but a view that it writes starts at \
         {origin:?} and has extents {extents:?}"
    )
}

/// The items of a raw form that its first field, a [`Placed`], decides.
macro_rules! owned_raw {
    () => {
        crate::in_teams!(joint);

        const ORDER: Option<Order> = Some(L::ORDER);

        #[inline(always)]
        fn map_views(self, change: &impl crate::MapView) -> Self {
            let mut moved = self;
            moved.0 = change.written(self.0);
            moved
        }

        #[inline]
        fn stride(&self, axis: usize) -> Option<isize> {
            self.map().strides.get(axis).copied()
        }
    };
}

/// Defines a raw form that gives an iteration the element at its index.
macro_rules! elements {
    ($($Raw:ident, $Element:ty;)*) => {$(
        pub struct $Raw<T, const N: usize, L: Mapping>(pub(super) Placed<T, N, L>);

        plain_bytes!($Raw<T, const N, L: Mapping>);

        impl<T, const N: usize, L: Mapping> $Raw<T, N, L> {
            #[inline(always)]
            fn map(&self) -> Map<T, N, L::Int> {
                self.0.known()
            }
        }

        impl<T: Element, const N: usize, L: Mapping> Raw for $Raw<T, N, L> {
            type Item<'k> = &'k mut $Element;

            owned_raw!();
        }

        impl<T: Element, const N: usize, L: Mapping, I: Coordinates<N, L::Int>> Bind<I> for $Raw<T, N, L> {
            #[inline(always)]
            fn check(&self, label: &str, first: I, last: I) -> Result<()> {
                check_range(label, [first, last], &self.map())
            }

            #[inline(always)]
            fn assert(&self, first: I, last: I) {
                assert_range([first, last], &self.map());
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
                // SAFETY: `check` put the index in bounds, and no other iteration has it.
                unsafe { &mut *self.map().element(index.axes()).cast() }
            }
        }
    )*};
}

elements! {
    RawOwn, T;
    RawInit, MaybeUninit<T>;
}

// The double references let `&mut y` work where `y` is a function's parameter.
macro_rules! own_args {
    ($($Holder:ty),*) => {$(own_args!(@ &'a mut $Holder, &'a mut &mut $Holder);)*};
    (@ $($Borrow:ty),*) => {$(
        impl<'a, T: Element, const N: usize, L: Mapping> SealedArg for $Borrow {}

        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, const N: usize, L: Mapping> Arg for $Borrow {
            type Raw = RawOwn<T, N, L>;
            type Borrowed = Passed<'a, Self::Raw>;

            #[inline(always)]
            fn borrow_views(self) -> Result<Self::Borrowed> {
                // SAFETY: the argument borrows the elements and their buffer for `'a`.
                let usage = unsafe { self.parts.usage(Access::Write) };
                Ok(Passed { raw: RawOwn(self.parts.placed), usage, list: None, flaw: Ok(()) })
            }
        }
    )*};
}

own_args!(Span<T, N, L>, View<T, N, L>, ViewMut<'_, T, N, L>);
own_args!(@ ViewMut<'a, T, N, L>);

/// What [`init_arg`] makes.
pub type InitArg<'a, T, const N: usize, L> = Passed<'a, RawInit<T, N, L>>;

/// An argument that gives each iteration the place of its element.
///
/// # Safety
///
/// The kernel writes a valid value to each place that it gets.
pub unsafe fn init_arg<T: Element, const N: usize, L: Mapping>(
    view: &mut Span<T, N, L>,
) -> InitArg<'_, T, N, L> {
    view.pass(RawInit(view.parts.placed))
}

/// The raw form of where a reduction leaves a `T`: `&mut view` of rank 0, or a tuple of such.
#[diagnostic::on_unimplemented(
    message = "this cannot take a result of type `{T}`",
    note = "pass `&mut view` of rank 0, or for a tuple of reducers a tuple of such"
)]
pub trait Store<T>: Raw {
    /// Writes the result.
    ///
    /// # Safety
    ///
    /// The caller is the one thread of a launch of this argument that does so.
    unsafe fn store(self, value: T);
}

impl<T: Element, L: Mapping> Store<T> for RawOwn<T, 0, L> {
    #[inline(always)]
    unsafe fn store(self, value: T) {
        // SAFETY: the caller's promise, and rank 0 has one element.
        unsafe { self.0.0.start.write(value) }
    }
}

/// A result that nobody wants.
impl<T> Store<T> for () {
    #[inline(always)]
    unsafe fn store(self, _: T) {}
}

/// The view, and the axis of its lanes, which is one of its own.
pub struct RawLanes<T, const N: usize, L: Mapping>(pub(super) Placed<T, N, L>, pub(super) usize);

/// The view, and the extents of a chunk, none of which is zero.
pub struct RawChunks<T, const N: usize, L: Mapping>(pub(super) Placed<T, N, L>, pub(super) [usize; N]);

plain_bytes!(RawLanes<T, const N, L: Mapping>);
plain_bytes!(RawChunks<T, const N, L: Mapping>);

impl<T, const N: usize, L: Mapping> RawLanes<T, N, L> {
    #[inline(always)]
    fn map(&self) -> Map<T, N, L::Int> {
        self.0.known().with_last(self.1)
    }
}

impl<T, const N: usize, L: Mapping> RawChunks<T, N, L> {
    #[inline(always)]
    fn map(&self) -> Map<T, N, L::Int> {
        self.0.known()
    }
}

impl<T: Element, const N: usize, L: Mapping> Raw for RawLanes<T, N, L> {
    type Item<'k> = LaneMut<'k, T, L::Int>;

    owned_raw!();
}

impl<T: Element, const N: usize, L: Mapping> Raw for RawChunks<T, N, L> {
    type Item<'k> = Write<'k, T, N>;

    owned_raw!();
}

impl<T: Element, const N: usize, L: Mapping, I: Drops<N, L::Int>> Bind<I> for RawLanes<T, N, L> {
    #[inline(always)]
    fn check(&self, label: &str, first: I, last: I) -> Result<()> {
        check_range(label, [first, last], &self.map())
    }

    #[inline(always)]
    fn assert(&self, first: I, last: I) {
        assert_range([first, last], &self.map());
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: `check` put the index in bounds, and no other iteration has its lane.
        unsafe { Write::new(self.map().row(index.padded())) }
    }
}

impl<T: Element, const N: usize, L: Mapping, I: Coordinates<N>> Bind<I> for RawChunks<T, N, L> {
    #[inline]
    fn check(&self, label: &str, _: I, last: I) -> Result<()> {
        let counts: [usize; N] = std::array::from_fn(|axis| self.map().extents[axis].div_ceil(self.1[axis]));
        if (0..N).all(|axis| last.axis(axis) < counts[axis]) {
            return Ok(());
        }
        Err(mismatch!(
            "the range of kernel {label:?} reaches {last:?}, but a view that it writes has {counts:?} chunks"
        ))
    }

    #[inline(always)]
    fn assert(&self, _: I, last: I) {
        each_axis!(axis < N, { check(last.axis(axis), self.map().extents[axis].div_ceil(self.1[axis])) });
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
        let (map, mut position, mut extents) = (self.map(), index.axes(), self.1);
        each_axis!(axis < N, {
            position[axis] = position[axis].wrapping_mul(extents[axis]);
            extents[axis] = extents[axis].min(map.extents[axis].wrapping_sub(position[axis]));
        });
        // SAFETY: `check` put the chunk's first element in bounds, and no other iteration has its box.
        unsafe { Write::new(map.part(position, extents)) }
    }
}

/// The argument that [`Span::lanes_mut`] makes.
pub type LanesArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawLanes<T, N, L>>;

/// The argument that [`Span::chunks_mut`] makes.
pub type ChunksArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawChunks<T, N, L>>;

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// An argument that gives each iteration one lane along `axis`, as a [`LaneMut`].
    ///
    /// The range covers the other axes, in their order, so its rank is `N - 1`. For a matrix, axis 1
    /// gives rows and axis 0 columns. An axis that does not exist is an error at the launch.
    pub fn lanes_mut(&mut self, axis: usize) -> LanesArg<'_, T, N, L> {
        let flaw = if axis < N {
            Ok(())
        } else {
            Err(mismatch!("`lanes_mut({axis})` names no axis of a view of rank {N}"))
        };
        self.pass(RawLanes(self.parts.placed, axis)).unless(flaw)
    }

    /// An argument that cuts the view into boxes of these extents, and gives each iteration one as a [`Write`].
    ///
    /// The range counts chunks. The last along an axis may be shorter. An extent of zero is an error at the launch.
    pub fn chunks_mut(&mut self, extents: impl Coordinates<N>) -> ChunksArg<'_, T, N, L> {
        let extents = extents.axes();
        let flaw = if extents.contains(&0) {
            Err(invalid!("a chunk with extents {extents:?} is empty"))
        } else {
            Ok(())
        };
        self.pass(RawChunks(self.parts.placed, extents)).unless(flaw)
    }
}
