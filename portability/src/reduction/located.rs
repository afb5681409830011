//! The least or greatest value, and where it is.

use einkorn_atomics::internal::same_bits;
use einkorn_atomics::{Element, Max, Min, Reducer};
use einkorn_primitives::warp;

use super::{Combine, Single};
use crate::sealed::Sealed;

/// The position that [`MinLoc`] and [`MaxLoc`] pair with a value: a primitive integer, or an array of them. Arrays
/// compare in row-major order. [`MaxLoc`] has an example.
pub trait Location: Sealed + Element + Ord {
    /// The greatest location, which the identity has.
    #[doc(hidden)]
    const NOWHERE: Self;
}

macro_rules! locations {
    ($($I:ty)*) => {$(
        impl Sealed for $I {}
        impl<const N: usize> Sealed for [$I; N] {}

        impl Location for $I {
            const NOWHERE: Self = <$I>::MAX;
        }

        impl<const N: usize> Location for [$I; N] {
            const NOWHERE: Self = [<$I>::MAX; N];
        }
    )*};
}

locations!(u32 i32 u64 i64 usize isize);

/// The shape parameter `S` with which [`MinLoc`] and [`MaxLoc`] implement [`Combine`].
pub struct Located;

macro_rules! located {
    ($($(#[$doc:meta])* $Name:ident $Extreme:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $Name;

        impl<T: Element, I: Location> Combine<(T, I), Single<Located>> for $Name
        where
            $Extreme: Reducer<T>,
        {
            const WORDS: usize = size_of::<T>().div_ceil(4) + size_of::<I>() / 4;

            #[inline(always)]
            fn neutral(&self) -> (T, I) {
                ($Extreme.identity(), I::NOWHERE)
            }

            #[inline(always)]
            fn combine(&self, a: (T, I), b: (T, I)) -> (T, I) {
                let best = $Extreme.join(a.0, b.0);
                if !same_bits(&b.0, &best) | same_bits(&a.0, &best) & (a.1 <= b.1) { a } else { b }
            }

            #[inline(always)]
            unsafe fn each_word(value: *mut (T, I), replace: &mut impl FnMut(u32) -> u32) {
                // SAFETY: `value` is valid and initialised, and so is each of its members.
                unsafe {
                    warp::each_word(&raw mut (*value).0, replace);
                    warp::each_word(&raw mut (*value).1, replace);
                }
            }
        }
    )*};
}

located! {
    /// Reduces pairs `(value, location)` to the pair with the least value, in the order of [`Min`]. A tie goes to the
    /// lowest [`Location`].
    ///
    /// If there are no values or only NaNs, the location is the greatest of its type.
    ///
    /// ```
    /// # use einkorn::{MinLoc, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [4], &[3.0, 1.0, 2.0, 1.0])?;
    /// assert_eq!(space.parallel_reduce("lowest", 0..4, &x, MinLoc, |i, x| (x[i], i))?, (1.0, 1));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias("argmin", "ArgMin", "min_element"))]
    MinLoc Min
    /// Like [`MinLoc`], for [`Max`]. A tie still goes to the lowest location.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # use einkorn::MaxLoc;
    /// # let space = ExecutionSpace::from_env()?;
    /// let a = View::from_slice(&space, [2, 2], &[1.0, 4.0, 9.0, 2.0])?;
    /// let peak = space.parallel_reduce("peak", [0..2, 0..2], &a, MaxLoc, |at, a| (a[at], at))?;
    /// assert_eq!(peak, (9.0, [1, 0]));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias("argmax", "ArgMax", "max_element"))]
    MaxLoc Max
}
