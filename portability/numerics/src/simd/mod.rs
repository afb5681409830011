//! Short vectors of numbers: vector instructions on a CPU, and plain lanes on a GPU.
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::simd::Simd;
//!
//! # let space = ExecutionSpace::from_env()?;
//! let x = View::<Simd<f64, 8>, 1>::uninit(&space, [100])?.fill(Simd::from_fn(|lane| lane as f64 - 4.0))?;
//! let total = space.parallel_reduce("elu", 0..100, &x, Sum, |i, x| {
//!     x[i].simd_gt(Simd::splat(0.0)).select(x[i], x[i].exp() - 1.0)
//! })?;
//! assert_eq!(total[7], 300.0);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! `cargo einkorn` vectorises most kernels by itself, but each of its lanes calls the maths library on its own. A `Simd` has
//! `exp`, `ln`, `sin` and `cos` in vectors as well. They are within 2 ULPs, and have the same bits on every back end, unless the range is
//! `fused()` or an [angle is huge](Simd::sin_cos). Both sides of a [`select`](Mask::select) are computed.

mod mask;
mod maths;

use std::ops::{Index, IndexMut, Neg};

use bytemuck::{Pod, Zeroable};
use einkorn::{Data, Read, Subscript, Write};
use num_traits::{One, Zero};

pub use mask::Mask;

use crate::from_fn;

/// `N` numbers that are computed with side by side. It is an element of views, reductions, atomics and scatters, with the layout of
/// `[T; N]`. Each operator also takes a `T` on its right. [The module](self) has an example.
#[doc(alias("simd", "native_simd", "f64x8"))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Simd<T, const N: usize>(pub [T; N]);

impl<T: Data, const N: usize> Simd<T, N> {
    /// The same value in each lane.
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self([value; N])
    }

    /// Calls `value` with the number of each lane.
    #[inline(always)]
    pub fn from_fn(value: impl FnMut(usize) -> T) -> Self {
        Self(from_fn(value))
    }

    /// Applies a function to each lane, such as a cast.
    #[inline(always)]
    pub fn map<U: Data>(self, change: impl Fn(T) -> U) -> Simd<U, N> {
        Simd::from_fn(
            #[inline(always)]
            |lane| change(self.0[lane]),
        )
    }

    /// Applies a function to each pair of lanes.
    #[inline(always)]
    pub fn zip_map<U: Data>(self, other: Self, change: impl Fn(T, T) -> U) -> Simd<U, N> {
        Simd::from_fn(
            #[inline(always)]
            |lane| change(self.0[lane], other.0[lane]),
        )
    }

    /// Combines the lanes from the first to the last, as in `x.reduce(f64::max)`.
    #[inline(always)]
    pub fn reduce(self, join: impl Fn(T, T) -> T) -> T {
        const { assert!(N > 0, "a vector without lanes has no result") };
        (1..N).fold(self.0[0], |all, lane| join(all, self.0[lane]))
    }

    /// The `N` elements from `start` on. Panics unless the view has them.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # use einkorn_numerics::simd::Simd;
    /// # let space = ExecutionSpace::from_env()?;
    /// let (x, mut y) = (View::from_slice(&space, [5], &[1, 2, 3, 4, 5])?, View::<i32, 1>::zeros(&space, [5])?);
    /// space.parallel_for("double", 0..2, (&x, y.chunks_mut(4)), |i, (x, mut y)| {
    ///     (Simd::<_, 4>::load_or(x, 4 * i, 0) * Simd::load(x, 1)).store_some(&mut y, 0);
    /// })?;
    /// assert_eq!(y.to_vec()?, [2, 6, 12, 20, 10]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn load(view: Read<'_, T, 1>, start: usize) -> Self {
        let part = view.window(start, N);
        Self::from_fn(|lane| part[lane])
    }

    /// Like [`load`](Self::load), but a lane beyond the view's end gets `other`.
    #[inline(always)]
    pub fn load_or(view: Read<'_, T, 1>, start: usize, other: T) -> Self {
        match view.len().saturating_sub(start) {
            left if left >= N => Self::load(view, start),
            left => Self::from_fn(|lane| if lane < left { view[start + lane] } else { other }),
        }
    }

    /// Writes the `N` elements from `start` on. Panics unless the view has them.
    #[inline(always)]
    #[track_caller]
    pub fn store(self, view: &mut Write<'_, T, 1>, start: usize) {
        let mut part = view.window_mut(start, N);
        (0..N).for_each(|lane| part[lane] = self.0[lane]);
    }

    /// Like [`store`](Self::store), but drops the lanes beyond the view's end.
    #[inline(always)]
    pub fn store_some(self, view: &mut Write<'_, T, 1>, start: usize) {
        match view.len().saturating_sub(start) {
            left if left >= N => self.store(view, start),
            left => (0..N).filter(|&lane| lane < left).for_each(|lane| view[start + lane] = self.0[lane]),
        }
    }

    /// The elements at these indices. Panics if one is out of bounds.
    #[inline(always)]
    pub fn gather<I: Data + Subscript<1>>(view: Read<'_, T, 1>, indices: Simd<I, N>) -> Self {
        Self::from_fn(|lane| view[indices.0[lane]])
    }

    /// Like [`gather`](Self::gather), but a lane outside the mask reads nothing, and gets that of `other`.
    #[inline(always)]
    pub fn gather_where<I: Data + Subscript<1>>(
        view: Read<'_, T, 1>,
        indices: Simd<I, N>,
        mask: Mask<N>,
        other: Self,
    ) -> Self {
        Self::from_fn(|lane| if mask.0[lane] { view[indices.0[lane]] } else { other.0[lane] })
    }
}

macro_rules! comparisons {
    ($($name:ident $operator:tt,)*) => {
        impl<T: Data + PartialOrd, const N: usize> Simd<T, N> {$(
            #[doc = concat!("The lanes in which `self ", stringify!($operator), " other`.")]
            #[inline(always)]
            pub fn $name(self, other: Self) -> Mask<N> {
                Mask(self.zip_map(other, |a, b| a $operator b).0)
            }
        )*}
    };
}

comparisons!(simd_eq ==, simd_ne !=, simd_lt <, simd_le <=, simd_gt >, simd_ge >=,);

macro_rules! operators {
    ($($Trait:ident $method:ident $Assign:ident $assign:ident,)*) => {$(
        impl<T: Data + std::ops::$Trait<Output = T>, const N: usize> std::ops::$Trait for Simd<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip_map(other, T::$method)
            }
        }

        impl<T: Data + std::ops::$Trait<Output = T>, const N: usize> std::ops::$Trait<T> for Simd<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip_map(Self::splat(other), T::$method)
            }
        }

        impl<T: Data, U, const N: usize> std::ops::$Assign<U> for Simd<T, N>
        where
            Self: std::ops::$Trait<U, Output = Self>,
        {
            #[inline(always)]
            fn $assign(&mut self, other: U) {
                *self = std::ops::$Trait::$method(*self, other);
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign,
    Rem rem RemAssign rem_assign, BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
    BitXor bitxor BitXorAssign bitxor_assign, Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign,
}

/// A float may also stand on the left.
macro_rules! from_the_left {
    ($($Trait:ident $method:ident),*) => {$(from_the_left!(@ $Trait $method f32 f64);)*};
    (@ $Trait:ident $method:ident $($T:ty)*) => {$(
        impl<const N: usize> std::ops::$Trait<Simd<$T, N>> for $T {
            type Output = Simd<$T, N>;

            #[inline(always)]
            fn $method(self, other: Simd<$T, N>) -> Simd<$T, N> {
                Simd::splat(self).$method(other)
            }
        }
    )*};
}

from_the_left!(Add add, Sub sub, Mul mul, Div div);

impl<T: Data + Neg<Output = T>, const N: usize> Neg for Simd<T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(T::neg)
    }
}

impl<T: Data + Zero, const N: usize> Zero for Simd<T, N> {
    #[inline(always)]
    fn zero() -> Self {
        Self::splat(T::zero())
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        self.0.iter().all(T::is_zero)
    }
}

impl<T: Data + One, const N: usize> One for Simd<T, N> {
    #[inline(always)]
    fn one() -> Self {
        Self::splat(T::one())
    }
}

impl<T, const N: usize> Index<usize> for Simd<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: usize) -> &T {
        &self.0[lane]
    }
}

impl<T, const N: usize> IndexMut<usize> for Simd<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut T {
        &mut self.0[lane]
    }
}
