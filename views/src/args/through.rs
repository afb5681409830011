//! Arguments that bind another argument at indices from a list.

use einkorn_primitives::{Mode, each_axis};
use einkorn_runtime::{Access, BufferUse, Result};

use super::derived::Later;
use super::{Arg, Bind, Borrowed, Distinct, Listed, MapView, Passed, Position, Raw, RawRead, RawTable};
use crate::sealed::Sealed;
use crate::{Coordinates, LayoutRight, Order, Point, Span, Visit, mismatch};

/// The [`Borrowed`] or the [`Raw`] form of a pair: a list, and the argument that it leads to. `K` says what the list means.
#[derive(Clone, Copy)]
pub struct Through<K, F>(K, F);

impl<K, F> Sealed for Through<K, F> {}

impl<K: Copy + 'static, X: Raw, R: Raw, H: Borrowed<Raw = (X, R)>> Borrowed for Through<K, H> {
    type Raw = Through<K, (X, R)>;

    #[inline(always)]
    fn raw(&self) -> Self::Raw {
        Through(self.0, self.1.raw())
    }

    #[inline(always)]
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.1.each_use(visit);
    }

    #[inline(always)]
    fn verify(&mut self, label: &str) -> Result<()> {
        self.1.verify(label)
    }

    #[inline(always)]
    fn commit(&mut self) {
        self.1.commit();
    }
}

impl<K: Copy + 'static, X: Raw, R: Raw> Raw for Through<K, (X, R)> {
    type Item<'k> = R::Item<'k>;
    type Joint<'k> = R::Joint<'k>;

    const SCATTERS: bool = R::SCATTERS;
    const IS_DISJOINT: bool = R::IS_DISJOINT;
    const ORDER: Option<Order> = Some(Order::Right);

    #[inline(always)]
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
        R::joint(item)
    }

    #[inline(always)]
    fn map_views(self, change: &impl MapView) -> Self {
        Self(self.0, self.1.map_views(change))
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: `step` was made for this launch, whose scatters are those of the inner argument.
        unsafe { self.1.each_scatter(step) }
    }
}

/// The list has distinct indices, which are below this number.
#[derive(Clone, Copy)]
pub struct Selection(usize);

/// The raw form of a selection from the raw argument `R`.
pub type RawSelection<P, R> = Through<Selection, (RawRead<P, 1, LayoutRight>, R)>;

/// Makes an argument that gives iteration `i` what `args` would give iteration `indices[i]`.
pub fn selection<P: Position, A: Arg>(
    indices: &impl Listed<Distinct, P>,
    args: A,
) -> impl Arg<Raw = RawSelection<P, A::Raw>> {
    let (list, needed) = indices.list();
    Later::new(move || Ok(Through(Selection(needed), (list, args).borrow_views()?)))
}

impl<P: Position, R: Bind<usize>, I: Coordinates<1>> Bind<I> for RawSelection<P, R> {
    #[inline]
    fn check(&self, label: &str, _: I, last: I) -> Result<()> {
        let Self(Selection(needed), (list, inner)) = self;
        match list.0.0.len() {
            count if last.axis(0) < count => inner.check(label, 0, needed - 1),
            count => Err(mismatch!(
                "the range of kernel {label:?} reaches {last:?}, but there are {count} indices"
            )),
        }
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        let (list, inner) = self.1;
        // SAFETY: `check` put the index within the list, and the list's indices within the argument. They are distinct.
        unsafe { inner.bind(mode, list.0.with_unit_stride().element(index.axes()).read().get()) }
    }
}

/// A part of a numbered box.
#[derive(Clone, Copy, Debug, Hash)]
#[repr(C, align(16))]
pub struct Tile<const N: usize> {
    /// The number of the box.
    pub number: u32,
    /// The first index along each axis.
    pub corner: [u32; N],
    /// The number of indices along each axis.
    pub extents: [u32; N],
}

/// The list has tiles, whose numbers and indices lie between these two, inclusive.
#[derive(Clone, Copy)]
pub struct Tiling<I>([I; 2]);

/// The raw argument `R` in a launch over tiles.
pub type RawTiled<I, const N: usize, R> = Through<Tiling<I>, (RawTable<Tile<N>>, R)>;

/// Makes an argument for a range whose first axis counts `tiles`, and whose others enclose any of them. Its
/// [`place`](Bind::place) turns that into the number of a box and an index in it.
///
/// # Safety
///
/// The tiles have this [hash](super::hash_of_table), do not overlap, and lie within `bounds`. The argument is the only one of a pattern that calls `place`, and whose range
/// is as above, without steps or another order. If `N` is 1, no run has more than one row.
pub unsafe fn tiled<I: Point, const N: usize, A: Arg>(
    (tiles, hash): (&Span<Tile<N>, 1>, u64),
    bounds: [I; 2],
    args: A,
) -> impl Arg<Raw = RawTiled<I, N, A::Raw>> {
    let tiles = Passed::new(RawTable(tiles.parts.placed, hash), tiles.usage(Access::Read));
    Later::new(move || Ok(Through(Tiling(bounds), (tiles, args).borrow_views()?)))
}

impl<I: Point, const N: usize, R: Bind<I>> Bind<I> for RawTiled<I, N, R> {
    #[inline]
    fn check(&self, label: &str, _: I, _: I) -> Result<()> {
        let Self(Tiling([first, last]), (_, inner)) = self;
        inner.check(label, *first, *last)
    }

    #[inline(always)]
    unsafe fn place(&self, start: I, [rows, columns]: [usize; 2]) -> Option<(I, [usize; 2])> {
        // SAFETY: the first axis of the range counts the tiles.
        let tile = unsafe { &*self.1.0.0.with_unit_stride().element([start.axis(0)]) };
        let left = |axis: usize| tile.extents[axis].wrapping_sub(start.axis(axis + 1) as u32) as usize;
        let mut is_inside = true;
        each_axis!(axis < N, { is_inside &= (start.axis(axis + 1) as u32) < tile.extents[axis] });
        let index = I::from_fn(
            #[inline(always)]
            |axis| match axis {
                0 => tile.number as usize,
                _ => tile.corner[axis - 1].wrapping_add(start.axis(axis) as u32) as usize,
            },
        );
        is_inside.then(|| {
            (index, [if N > 1 { rows.min(left(N.saturating_sub(2))) } else { 1 }, columns.min(left(N - 1))])
        })
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: `place` gives each index of each tile once, and `check` has put those within the argument.
        unsafe { self.1.1.bind(mode, index) }
    }
}
