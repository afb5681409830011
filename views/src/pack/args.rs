//! The ways to pass a pack.

use std::marker::PhantomData;

use einkorn_atomics::{Data, Element};
use einkorn_primitives::{Mode, each_axis};
use einkorn_runtime::{Access, Result};

use super::access::Written;
use super::{AtomicPack, Entry, Line, Pack, ReadPack, RelaxedPack};
use crate::args::{RawTable, impl_raw};
use crate::derived::{Forms, Member};
use crate::map::LayoutMap;
use crate::{
    Bind, Borrowed, LaneMut, LayoutRight, MapView, Order, Passed, Point, Raw, Scalar, Write, always_copy,
    mismatch,
};

/// All memory of a pack that is only read, and the number of its blocks.
pub struct RawReadPack<T, const N: usize>(RawTable<Line>, usize, PhantomData<T>);

impl_raw! {
    [T: Data, const N: usize] RawReadPack<T, N> => ReadPack<'k, T, N>, unchanged;
    map_views: |self, change| Self(self.0.map_views(change), self.1, PhantomData);

    const IS_DISJOINT: bool = true;
}

impl<T: Data, const N: usize, I: Point> Bind<I> for RawReadPack<T, N> {
    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, _: I) -> Self::Item<'k> {
        let Self(RawTable(LayoutMap(lines), _), blocks, _) = self;
        // SAFETY: the launch holds a shared borrow of the pack, so nothing writes it.
        unsafe { ReadPack::new(lines.start.cast(), blocks, lines.extents[0].wrapping_mul(size_of::<Line>())) }
    }
}

/// The table of a pack, which the launch only reads, and its elements.
pub struct Halves<T, const N: usize>(RawTable<Entry<N>>, LayoutMap<T, 1, LayoutRight>);

always_copy!([T, const N: usize] Halves<T, N>);

impl<T, const N: usize> Halves<T, N> {
    #[inline(always)]
    fn changed(self, change: &impl MapView) -> Self {
        Self(self.0.map_views(change), change.written(self.1))
    }

    #[inline(always)]
    fn written(self) -> Written<T, N> {
        Written { table: self.0.0.with_unit_stride(), start: self.1.0.start }
    }
}

/// Defines the raw form of a pack of which the iteration `$index` owns a part of the block `$map`. `$axes` is the rank of the range.
macro_rules! owned {
    ($($Raw:ident($($extra:ty)?) => $Item:ty, $axes:expr, $rule:literal, |$self:ident, $map:ident, $index:pat_param| $item:expr;)*) => {$(
        pub struct $Raw<T, const N: usize>(Halves<T, N> $(, $extra)?);

        impl_raw! {
            [T: Data, const N: usize] $Raw<T, N> => $Item, joint;
            map_views: |self, change| {
                let mut moved = self;
                moved.0 = self.0.changed(change);
                moved
            };

            const IS_DISJOINT: bool = true;
            const ORDER: Option<Order> = Some(Order::Right);
        }

        impl<T: Data, const N: usize, I: Point<Int = usize>> Bind<I> for $Raw<T, N> {
            #[inline]
            fn check(&self, label: &str, _: I, last: I) -> Result<()> {
                const { assert!(I::RANK == $axes, $rule) };
                match (last.axis(0), self.0.0.0.0.extents[0]) {
                    (last, blocks) if last < blocks => Ok(()),
                    (last, blocks) => Err(mismatch!("kernel {label:?} reaches block {last}, but a pack that it writes has {blocks}")),
                }
            }

            #[inline(always)]
            unsafe fn bind<'k>($self, _: Mode, index: I) -> Self::Item<'k> {
                let ($map, mut within) = ($self.0.written().block(index.axis(0)), [0; N]);
                each_axis!(axis < I::RANK - 1, { within[axis] = index.axis(axis + 1) });
                let $index = within;
                // SAFETY: the part is checked to lie in the block, and no other iteration binds the same index.
                unsafe { $item }
            }
        }
    )*};
}

owned! {
    RawOwnPack() => &'k mut T, N + 1, "the range of `&mut pack` has an axis for the blocks, and then those of a block",
        |self, map, index| &mut *map.checked(index);
    RawPackLanes(usize) => LaneMut<'k, T>, N, "the range of a pack's `lanes_mut` has an axis for the blocks, and then those that a lane lacks",
        |self, map, index| Write::new(map.lane(self.1, index));
    RawPackBlocks() => Write<'k, T, N>, 1, "the range of a pack's `blocks_mut` has one axis", |self, map, _| Write::new(map);
}

macro_rules! shared {
    ($($Raw:ident => $Accessor:ident, $Bound:ident;)*) => {$(
        pub struct $Raw<T, const N: usize>(Halves<T, N>);

        impl_raw! {
            [T: $Bound, const N: usize] $Raw<T, N> => $Accessor<'k, T, N>, joint;
            map_views: |self, change| Self(self.0.changed(change));
        }

        impl<T: $Bound, const N: usize, I: Point> Bind<I> for $Raw<T, N> {
            #[inline(always)]
            unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
                $Accessor(self.0.written(), mode, PhantomData)
            }
        }
    )*};
}

shared! {
    RawAtomicPack => AtomicPack, Element;
    RawRelaxedPack => RelaxedPack, Scalar;
}

impl<T: Data, const N: usize> Pack<T, N> {
    fn halves(&self) -> Halves<T, N> {
        Halves(RawTable(self.table_parts().placed, self.hash), self.flat_parts().placed)
    }

    /// Makes an argument that gives each iteration one lane of its block along `axis`, as a [`LaneMut`]. The range has an axis for the
    /// blocks, and then the other axes. An axis that does not exist is an error at the launch.
    ///
    /// ```
    /// # use einkorn::{Boxes, Pack, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// // Two components for each cell.
    /// let mut u = Pack::<usize, 2>::zeros(&space, [[2, 1], [2, 2]])?;
    /// let cells = Boxes::new(&space, [[0..1], [0..2]])?;
    /// space.pack_for("start", &cells, u.lanes_mut(0), |[b, i], mut u| (u[0], u[1]) = (b, i))?;
    /// assert_eq!(u.block(1)?.to_vec()?, [1, 1, 0, 1]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn lanes_mut(&mut self, axis: usize) -> Passed<'_, RawPackLanes<T, N>> {
        let (raw, no_axis) = (RawPackLanes(self.halves(), axis), || {
            mismatch!("`lanes_mut({axis})` names no axis of a block of rank {N}")
        });
        self.storage.pass(raw).require(axis < N, no_axis)
    }

    /// Makes an argument that gives the iteration or the team `b` all of block `b`, as a [`Write`].
    ///
    /// ```
    /// # use einkorn::{Pack, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut u = Pack::<usize, 1>::zeros(&space, [[2], [3]])?;
    /// space.team_for("lengths", Teams::new(0..2), u.blocks_mut(), |team, _, mut u, ()| {
    ///     let len = u.len();
    ///     team.for_each(0..len, &mut u, |_, u| *u = len);
    /// })?;
    /// assert_eq!(u.flat().to_vec()?, [2, 2, 3, 3, 3]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn blocks_mut(&mut self) -> Passed<'_, RawPackBlocks<T, N>> {
        let raw = RawPackBlocks(self.halves());
        self.storage.pass(raw)
    }

    /// Like [`Span::atomic`](crate::Span::atomic), for every block.
    ///
    /// ```
    /// # use einkorn::{Pack, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut counts = Pack::<u32, 1>::zeros(&space, [[1], [2]])?;
    /// space.parallel_for("count", 0..10, counts.atomic(), |i, counts| counts.block(i % 2).at(0).inc())?;
    /// assert_eq!(counts.flat().to_vec()?, [5, 5, 0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn atomic(&mut self) -> Passed<'_, RawAtomicPack<T, N>>
    where
        T: Element,
    {
        let raw = RawAtomicPack(self.halves());
        self.storage.pass(raw)
    }

    /// Like [`Span::relaxed`](crate::Span::relaxed), for every block. With it, one launch can fill the ghost cells of all blocks.
    ///
    /// ```
    /// # use einkorn::{Pack, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut u = Pack::<f64, 1>::zeros(&space, [[2], [2]])?;
    /// u.flat_mut().copy_from_slice(&[0.0, 1.0, 0.0, 2.0])?;
    /// space.parallel_for("ghosts", 0..2, u.relaxed(), |b, u| u.block(b).set(0, u.block(1 - b).get(1)))?;
    /// assert_eq!(u.flat().to_vec()?, [2.0, 1.0, 1.0, 2.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn relaxed(&mut self) -> Passed<'_, RawRelaxedPack<T, N>>
    where
        T: Scalar,
    {
        let raw = RawRelaxedPack(self.halves());
        self.storage.pass(raw)
    }
}

impl<T: Data, const N: usize> Forms for Pack<T, N> {
    type Shared = RawReadPack<T, N>;
    type Own = RawOwnPack<T, N>;
}

// SAFETY: a `ReadPack` only reads, and does not depend on the index.
unsafe impl<T: Data, const N: usize> Member for Pack<T, N> {
    #[inline]
    fn borrow_shared(&self) -> Result<impl Borrowed<Raw = Self::Shared>> {
        Ok(Passed::new(
            RawReadPack(RawTable(self.storage.parts.placed, self.hash), self.len(), PhantomData),
            self.storage.usage(Access::Read),
        ))
    }

    #[inline]
    fn borrow_own(&mut self) -> Result<impl Borrowed<Raw = Self::Own>> {
        let raw = RawOwnPack(self.halves());
        Ok(self.storage.pass(raw))
    }
}

impl<T: Data, const N: usize> crate::Arguments for Pack<T, N> {}
