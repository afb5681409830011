//! The result of a comparison.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use einkorn::Data;

use super::Simd;
use crate::from_fn;

/// A flag for each lane of a [`Simd`]. Masks combine with `&`, `|`, `^` and `!`. [The module](super) has an example.
#[doc(alias("simd_mask", "where"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mask<const N: usize>(pub [bool; N]);

impl<const N: usize> Mask<N> {
    /// The lanes of `set` where the flag is set, and those of `clear` elsewhere.
    #[inline(always)]
    pub fn select<T: Data>(self, set: Simd<T, N>, clear: Simd<T, N>) -> Simd<T, N> {
        Simd::from_fn(|lane| std::hint::select_unpredictable(self.0[lane], set.0[lane], clear.0[lane]))
    }

    /// Whether a flag is set.
    #[inline(always)]
    pub fn any(self) -> bool {
        (0..N).fold(false, |any, lane| any | self.0[lane])
    }

    /// Whether all flags are set.
    #[inline(always)]
    pub fn all(self) -> bool {
        !(!self).any()
    }

    /// The number of flags that are set.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.0.into_iter().map(usize::from).sum()
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<const N: usize> $Trait for Mask<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}

operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<const N: usize> Not for Mask<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(from_fn(|lane| !self.0[lane]))
    }
}
