//! The types of indices. Internally, signed and unsigned indices alike are passed as their bits, in a `usize`.

use std::fmt::Debug;

use einkorn_primitives::each_axis;

use crate::sealed::Sealed;
use crate::{LayoutStride, Mapping, WithOrigin};

/// The type of an index along one axis: `usize`, or `isize` for a view with an origin. See [`WithOrigin`] for an
/// example.
pub trait Int: Point<Int = Self> + Ord {
    /// The index that is `by` further along its axis, for code that is generic over both types. It wraps on overflow, and so
    /// fails a bounds check. See `Ranges` for an example.
    #[inline(always)]
    fn offset(self, by: isize) -> Self {
        Self::from_bits(self.axis(0).wrapping_add_signed(by))
    }

    /// How a view stores the first index of an axis: as `()`, if the first index is always zero.
    #[doc(hidden)]
    type Origin: Copy + Debug + Default + Send + Sync + 'static;

    /// The mapping that has indices of this type and allows any strides.
    #[doc(hidden)]
    type Strided: Mapping<Int = Self>;

    /// Returns the bits of an axis's first index.
    #[doc(hidden)]
    fn first(origin: Self::Origin) -> usize;

    /// Returns the index that has these bits.
    #[doc(hidden)]
    fn from_bits(bits: usize) -> Self;

    /// Converts the index to a type that holds every `usize` and every `isize`.
    #[doc(hidden)]
    fn wide(self) -> i128;
}

/// The index that a kernel receives: `usize`, `isize`, or an array of either. It is a policy's `Index`, and the
/// parameter of [`ArgFor`](crate::ArgFor), which has an example.
pub trait Point: Sealed + Copy + Debug + Send + Sync + 'static {
    /// Its type along one axis.
    type Int: Int;

    /// The number of axes.
    #[doc(hidden)]
    const RANK: usize;

    /// Returns the point whose index along axis `k` has the bits `axis(k)`.
    #[doc(hidden)]
    fn from_fn(axis: impl Fn(usize) -> usize) -> Self;

    /// Returns the bits of the index along one axis.
    #[doc(hidden)]
    fn axis(self, axis: usize) -> usize;
}

/// An index into `N` axes: `[X; N]`, or a plain `X` for one axis. See [`Read`](crate::Read) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of rank {N}",
    label = "needs {N} of `{X}`",
    note = "a view is indexed by an array as long as its rank, or by a plain number if that is 1",
    note = "`&mut view` needs a range of the view's rank, and `lanes_mut` one of a rank less",
    note = "indices are `usize`, or `isize` for a view `with_origin` and a `Signed` range"
)]
pub trait Coordinates<const N: usize, X = usize>: Point {
    /// Returns the bits of the index along each axis.
    #[doc(hidden)]
    #[inline(always)]
    fn axes(self) -> [usize; N] {
        Point::from_fn(
            #[inline(always)]
            |axis| self.axis(axis),
        )
    }
}

/// What an accessor is indexed by: [`Coordinates`], or the same of `u32` or `i32`. A negative number is out of bounds, unless
/// the view has such an origin.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let (x, columns) = (View::from_slice(&space, [3], &[1.0, 2.0, 4.0])?, View::from_slice(&space, [2], &[2_u32, 0])?);
/// assert_eq!(space.parallel_reduce("gather", 0..2, (&x, &columns), Sum, |k, (x, columns)| x[columns[k]])?, 5.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of rank {N}",
    label = "needs {N} of `{X}`, `u32` or `i32`",
    note = "a view is indexed by an array as long as its rank, or by a plain number if that is 1"
)]
pub trait Subscript<const N: usize, X = usize>: Copy {
    /// Returns the bits of the index along each axis.
    #[doc(hidden)]
    fn bits(self) -> [usize; N];
}

#[diagnostic::do_not_recommend]
impl<I: Coordinates<N, X>, const N: usize, X> Subscript<N, X> for I {
    #[inline(always)]
    fn bits(self) -> [usize; N] {
        self.axes()
    }
}

macro_rules! subscripts {
    ($($Narrow:ident $X:ident)*) => {$(
        impl Subscript<1, $X> for $Narrow {
            #[inline(always)]
            fn bits(self) -> [usize; 1] {
                [self as usize]
            }
        }

        // Rank 0 is left out, so that `[]` needs no annotation.
        subscripts!($Narrow $X: 1 2 3 4 5 6 7 8);
    )*};
    ($Narrow:ident $X:ident: $($N:literal)*) => {$(
        impl Subscript<$N, $X> for [$Narrow; $N] {
            #[inline(always)]
            fn bits(self) -> [usize; $N] {
                Point::from_fn(#[inline(always)] |axis| self[axis] as usize)
            }
        }
    )*};
}

subscripts!(u32 usize i32 usize u32 isize i32 isize);

/// An index into all but one of `N` axes, which selects a lane along the omitted axis. See
/// [`Read::lane`](crate::Read::lane) for an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not pick a lane of a view of rank {N}",
    note = "a lane is picked by an index of one rank less than the view"
)]
pub trait Drops<const N: usize, X = usize>: Point {
    /// Returns the bits of the index along each of the `N - 1` axes, followed by a zero.
    #[doc(hidden)]
    #[inline(always)]
    fn padded(self) -> [usize; N] {
        Point::from_fn(
            #[inline(always)]
            |axis| if axis < Self::RANK { self.axis(axis) } else { 0 },
        )
    }
}

macro_rules! indices {
    ($($X:ident, $Origin:ty, $Strided:ty, |$origin:pat_param| $first:expr;)*) => {$(
        impl Sealed for $X {}

        impl Int for $X {
            type Origin = $Origin;
            type Strided = $Strided;

            #[inline(always)]
            fn first($origin: $Origin) -> usize {
                $first
            }

            #[inline(always)]
            fn from_bits(bits: usize) -> Self {
                bits as $X
            }

            #[inline]
            fn wide(self) -> i128 {
                self as i128
            }
        }

        impl Point for $X {
            type Int = $X;

            const RANK: usize = 1;

            #[inline(always)]
            fn from_fn(axis: impl Fn(usize) -> usize) -> Self {
                axis(0) as $X
            }

            #[inline(always)]
            fn axis(self, _: usize) -> usize {
                self as usize
            }
        }

    )*};
}

macro_rules! drops {
    ($($rank:literal)*) => {$(impl<X: Int> Drops<$rank, X> for [X; $rank - 1] {})*};
}

impl<X: Int> Coordinates<1, X> for X {}
impl<X: Int, const N: usize> Coordinates<N, X> for [X; N] {}
impl<X: Int> Drops<2, X> for X {}
drops!(1 2 3 4 5 6 7 8);

indices! {
    usize, (), LayoutStride, |()| 0;
    isize, isize, WithOrigin<LayoutStride>, |origin| origin as usize;
}

impl<X, const N: usize> Sealed for [X; N] {}

impl<X: Int, const N: usize> Point for [X; N] {
    type Int = X;

    const RANK: usize = N;

    #[inline(always)]
    fn from_fn(of_axis: impl Fn(usize) -> usize) -> Self {
        let mut point = [X::from_bits(0); N];
        each_axis!(axis < N, { point[axis] = X::from_bits(of_axis(axis)) });
        point
    }

    #[inline(always)]
    fn axis(self, axis: usize) -> usize {
        self[axis].axis(0)
    }
}
