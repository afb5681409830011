//! The types of indices.

use einkorn_primitives::{MAX_RANK, each_axis};

use crate::sealed::Sealed;

/// The index that a kernel receives: `usize` or `[usize; N]`.
pub trait Point: Sealed + Copy + Send + Sync + 'static {
    /// The number of axes.
    #[doc(hidden)]
    const RANK: usize;

    /// Takes its axes from the end of `axes`.
    #[doc(hidden)]
    fn from_trailing(axes: &[usize; MAX_RANK]) -> Self;

    /// The point `rows` further along the second-last axis and `columns` further along the last. An axis
    /// that does not exist is ignored.
    #[doc(hidden)]
    fn moved(self, rows: usize, columns: usize) -> Self;
}

impl Sealed for usize {}
impl<const N: usize> Sealed for [usize; N] {}

impl Point for usize {
    const RANK: usize = 1;

    #[inline(always)]
    fn from_trailing(axes: &[usize; MAX_RANK]) -> Self {
        axes[MAX_RANK - 1]
    }

    #[inline(always)]
    fn moved(self, _: usize, columns: usize) -> Self {
        self.wrapping_add(columns)
    }
}

impl<const N: usize> Point for [usize; N] {
    const RANK: usize = N;

    #[inline(always)]
    fn from_trailing(axes: &[usize; MAX_RANK]) -> Self {
        let mut point = [0; N];
        each_axis!(axis < N, { point[axis] = axes[MAX_RANK - N + axis] });
        point
    }

    #[inline(always)]
    fn moved(mut self, rows: usize, columns: usize) -> Self {
        if let [.., row, _] = self.as_mut_slice() {
            *row = row.wrapping_add(rows);
        }
        if let [.., column] = self.as_mut_slice() {
            *column = column.wrapping_add(columns);
        }
        self
    }
}

/// An index into `N` axes: `[usize; N]`, or a plain `usize` for one axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of rank {N}",
    note = "a view is indexed by `[usize; N]` of its own rank, or by `usize` if that is 1",
    note = "`&mut view` needs a range of the view's rank, and `lanes_mut` one of a rank less"
)]
pub trait Coordinates<const N: usize>: Point {
    /// One number per axis.
    #[doc(hidden)]
    fn axes(self) -> [usize; N];
}

impl Coordinates<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> Coordinates<N> for [usize; N] {
    #[inline(always)]
    fn axes(self) -> Self {
        self
    }
}

/// An index into all but one of `N` axes, which picks a lane along that one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not pick a lane of a view of rank {N}",
    note = "a lane is picked by an index of one rank less than the view"
)]
pub trait Drops<const N: usize>: Point {
    /// One number per remaining axis, then a zero.
    #[doc(hidden)]
    fn padded(self) -> [usize; N];
}

impl Drops<2> for usize {
    #[inline(always)]
    fn padded(self) -> [usize; 2] {
        [self, 0]
    }
}

macro_rules! drops {
    ($($rank:literal)*) => {$(
        impl Drops<$rank> for [usize; $rank - 1] {
            #[inline(always)]
            fn padded(self) -> [usize; $rank] {
                let mut axes = [0; $rank];
                axes[..$rank - 1].copy_from_slice(&self);
                axes
            }
        }
    )*};
}

drops!(1 2 3 4 5 6 7 8);
