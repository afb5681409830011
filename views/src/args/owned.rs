//! Arguments that give each iteration exclusive access to the part at its index: an element, a lane or a chunk.

use std::mem::MaybeUninit;

use einkorn_atomics::Data;
use einkorn_primitives::{Mode, each_axis};
use einkorn_runtime::{Error, Result};

use super::{Bind, Passed, Raw, impl_raw};
use crate::map::{LayoutMap, Map, check};
use crate::{
    Coordinates, Drops, Int, LaneMut, LayoutRight, Mapping, Order, Point, Span, Write, invalid, mismatch,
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
    let origin = map.first().map(X::wide);
    Err(range_error(label, &wide(first), &wide(last), &origin[..I::RANK], &map.extents[..I::RANK]))
}

/// Like [`check_range`], but runs in a kernel and panics on failure.
#[inline(always)]
#[track_caller]
fn assert_range<T, const N: usize, X: Int, I: Point>([first, last]: [I; 2], map: &Map<T, N, X>) {
    each_axis!(axis < I::RANK, {
        let position = |index: I| index.axis(axis).wrapping_sub(X::first(map.origin[axis]));
        map.check(axis, position(first).max(position(last)));
    });
}

#[cold]
fn range_error(label: &str, first: &[i128], last: &[i128], origin: &[i128], extents: &[usize]) -> Error {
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

/// A view of which each iteration gets the element at its index.
pub struct RawOwn<T, const N: usize, L: Mapping>(pub(super) LayoutMap<T, N, L>);

/// Like [`RawOwn`], for elements that are not yet initialised.
pub struct RawInit<T, const N: usize, L: Mapping>(pub(super) LayoutMap<T, N, L>);

/// A view of the layout `L`, with the axis along which its lanes run moved to the end.
pub struct RawLanes<T, const N: usize, L: Mapping>(LayoutMap<T, N, <L::Int as Int>::Strided>);

impl<T, const N: usize, L: Mapping> RawLanes<T, N, L> {
    #[inline(always)]
    pub(super) fn new(view: LayoutMap<T, N, L>, axis: usize) -> Self {
        Self(LayoutMap(view.0.with_last(axis)))
    }
}

/// A view, and the extents of a chunk, none of which is zero.
pub struct RawChunks<T, const N: usize, L: Mapping>(pub(super) LayoutMap<T, N, L>, pub(super) [usize; N]);

/// Implements [`Raw`] for the forms above. `$map` is the view's map, with the axes of the range first.
macro_rules! owned {
    ($($Raw:ident => $Item:ty, |$self:ident| $map:expr;)*) => {$(
        impl<T, const N: usize, L: Mapping> $Raw<T, N, L> {
            #[inline(always)]
            fn map(&$self) -> Map<T, N, L::Int> {
                $map
            }
        }

        impl_raw! {
            [T: Data, const N: usize, L: Mapping] $Raw<T, N, L> => $Item, joint;
            map_views: |self, change| {
                let mut moved = self;
                moved.0 = change.written(self.0);
                moved
            };

            const IS_DISJOINT: bool = true;
            const ORDER: Option<Order> = Some(L::ORDER);

            #[inline]
            fn stride(&self, axis: usize) -> Option<isize> {
                self.map().strides.get(axis).copied()
            }
        }
    )*};
}

owned! {
    RawOwn => &'k mut T, |self| self.0.with_unit_stride();
    RawInit => &'k mut MaybeUninit<T>, |self| self.0.with_unit_stride();
    RawLanes => LaneMut<'k, T, L::Int>, |self| self.0.0;
    RawChunks => Write<'k, T, N>, |self| self.0.with_unit_stride();
}

/// Implements [`Bind`] for a form whose range indexes the leading axes of its map.
macro_rules! bind_by_index {
    ($($Raw:ident, $Index:ident, |$self:ident, $index:ident| $item:expr;)*) => {$(
        impl<T: Data, const N: usize, L: Mapping, I: $Index<N, L::Int>> Bind<I> for $Raw<T, N, L> {
            #[inline(always)]
            fn check(&self, label: &str, first: I, last: I) -> Result<()> {
                check_range(label, [first, last], &self.map())
            }

            #[inline(always)]
            fn assert(&self, first: I, last: I) {
                assert_range([first, last], &self.map());
            }

            #[inline(always)]
            unsafe fn bind<'k>($self, _: Mode, $index: I) -> Self::Item<'k> {
                // SAFETY: `check` put the index in bounds, and no other iteration binds the same index.
                unsafe { $item }
            }
        }
    )*};
}

bind_by_index! {
    RawOwn, Coordinates, |self, index| &mut *self.map().element(index.axes());
    RawInit, Coordinates, |self, index| &mut *self.map().element(index.axes()).cast();
    RawLanes, Drops, |self, index| Write::new(self.map().row(index.padded()));
}

/// A view of which each iteration gets the last `M` axes, at its index along the others.
pub struct RawBlocks<T, const N: usize, const M: usize, L: Mapping>(LayoutMap<T, N, L>);

impl_raw! {
    [T: Data, const N: usize, const M: usize, L: Mapping] RawBlocks<T, N, M, L> => Write<'k, T, M, L::Int>, joint;
    map_views: |self, change| Self(change.written(self.0));

    const IS_DISJOINT: bool = true;
    const ORDER: Option<Order> = Some(L::ORDER);

    #[inline]
    fn stride(&self, axis: usize) -> Option<isize> {
        self.0.0.strides.get(axis).copied()
    }
}

impl<T: Data, const N: usize, const M: usize, L: Mapping, I: Point<Int = L::Int>> Bind<I>
    for RawBlocks<T, N, M, L>
{
    #[inline(always)]
    fn check(&self, label: &str, first: I, last: I) -> Result<()> {
        const {
            assert!(I::RANK + M == N, "the range of `blocks_mut` has the axes of the view that a block lacks")
        };
        check_range(label, [first, last], &self.0.0)
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
        let (map, mut position) = (self.0.with_unit_stride(), [0; N]);
        each_axis!(axis < I::RANK, {
            position[axis] = index.axis(axis).wrapping_sub(L::Int::first(map.origin[axis]))
        });
        let start = map.part(position, map.extents).start;
        let mut block = Map { start, extents: [0; M], strides: [0; M], origin: [Default::default(); M] };
        each_axis!(axis < M, {
            let own = axis.wrapping_add(I::RANK);
            (block.extents[axis], block.strides[axis], block.origin[axis]) =
                (map.extents[own], map.strides[own], map.origin[own]);
        });
        // SAFETY: `check` put the index in bounds, and the blocks of different indices do not overlap.
        unsafe { Write::new(block) }
    }
}

/// Makes an argument that gives each iteration its element as a `&mut MaybeUninit<T>`.
///
/// # Safety
///
/// The kernel writes a valid value to each element that it gets.
pub unsafe fn init_arg<T: Data, const N: usize, L: Mapping>(
    view: &mut Span<T, N, L>,
) -> Passed<'_, RawInit<T, N, L>> {
    view.pass(RawInit(view.parts.placed))
}

/// The raw form of an argument that receives a reduction's result: `&mut view` of rank 0, or a tuple of those.
#[diagnostic::on_unimplemented(
    message = "this cannot take a result of type `{T}`",
    note = "pass `&mut view` of rank 0, or for a tuple of reducers a tuple of such"
)]
pub trait Store<T>: Raw {
    /// Writes the result.
    ///
    /// # Safety
    ///
    /// The caller is a thread of a launch of this argument, and no other thread of the launch calls this method.
    unsafe fn store(self, value: T);
}

impl<T: Data, L: Mapping> Store<T> for RawOwn<T, 0, L> {
    #[inline(always)]
    unsafe fn store(self, value: T) {
        // SAFETY: a view of rank 0 has one element, and only this thread writes it.
        unsafe { self.0.0.start.write(value) }
    }
}

/// Discards the result.
impl<T> Store<T> for () {
    #[inline(always)]
    unsafe fn store(self, _: T) {}
}

impl<T: Data, const N: usize, L: Mapping, I: Coordinates<N>> Bind<I> for RawChunks<T, N, L> {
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
        // SAFETY: `check` put the chunk's first element in bounds, its extents are clipped to the view, and chunks of
        // different indices do not overlap.
        unsafe { Write::new(map.part(position, extents)) }
    }
}

/// The argument that [`Span::lanes_mut`] makes. The method has an example.
pub type LanesArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawLanes<T, N, L>>;

/// The argument that [`Span::blocks_mut`] makes. The method has an example.
pub type BlocksArg<'a, T, const N: usize, const M: usize, L = LayoutRight> =
    Passed<'a, RawBlocks<T, N, M, L>>;

/// The argument that [`Span::chunks_mut`] makes. The method has an example.
pub type ChunksArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawChunks<T, N, L>>;

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    /// Makes an argument that gives each iteration one lane along `axis`, as a [`LaneMut`].
    ///
    /// The range covers the other axes, in their order, so its rank is `N - 1`. For a matrix, axis 1
    /// gives rows and axis 0 columns. An axis that does not exist is an error at the launch.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut a = View::from_slice(&space, [2, 2], &[1.0, 3.0, 2.0, 2.0])?;
    /// space.parallel_for("normalise rows", 0..2, a.lanes_mut(1), |_, mut row| {
    ///     let sum: f64 = row.iter().sum();
    ///     row.iter_mut().for_each(|x| *x /= sum);
    /// })?;
    /// assert_eq!(a.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn lanes_mut(&mut self, axis: usize) -> LanesArg<'_, T, N, L> {
        let no_axis = || mismatch!("`lanes_mut({axis})` names no axis of a view of rank {N}");
        self.pass(RawLanes::new(self.parts.placed, axis)).require(axis < N, no_axis)
    }

    /// Makes an argument that gives each iteration a subview of the last `M` axes, as a [`Write`]. The range covers the other axes.
    /// A block keeps the origin of its axes.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut matrices = View::<usize, 3>::zeros(&space, [2, 2, 2])?;
    /// space.parallel_for("scaled identities", 0..2, matrices.blocks_mut::<2>(), |m, mut a| {
    ///     (0..2).for_each(|i| a[[i, i]] = m + 1);
    /// })?;
    /// assert_eq!(matrices.to_vec()?, [1, 0, 0, 1, 2, 0, 0, 2]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn blocks_mut<const M: usize>(&mut self) -> BlocksArg<'_, T, N, M, L> {
        self.pass(RawBlocks(self.parts.placed))
    }

    /// Makes an argument that cuts the view into boxes of these extents, and gives each iteration one as a [`Write`].
    ///
    /// The range counts chunks. The last chunk along an axis may be shorter. An extent of zero is an error at the
    /// launch.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::<usize, 1>::zeros(&space, [5])?;
    /// space.parallel_for("number", 0..3, x.chunks_mut(2), |k, mut chunk| chunk.iter_mut().for_each(|x| *x = k))?;
    /// assert_eq!(x.to_vec()?, [0, 0, 1, 1, 2]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn chunks_mut(&mut self, extents: impl Coordinates<N>) -> ChunksArg<'_, T, N, L> {
        let extents = extents.axes();
        let is_empty = || invalid!("a chunk with extents {extents:?} is empty");
        self.pass(RawChunks(self.parts.placed, extents)).require(!extents.contains(&0), is_empty)
    }
}
