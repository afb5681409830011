//! The built-in reducers.

use num_traits::{One, Zero};

use crate::lowering::{self, cast, is};
use crate::{AtomicRef, Each, Element, Reducer, Shape};

/// Addition, for any type with [`Zero`], and for arrays by component. Primitive integers wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// Multiplication, for any type with [`One`], and for arrays by component. Primitive integers wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prod;

/// The least value, for primitive numbers, and for arrays by component.
///
/// It ignores NaN and puts −0.0 below 0.0. The minimum of no floats is +∞.
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

/// The greatest value, for primitive numbers, and for arrays by component.
///
/// It ignores NaN and puts 0.0 above −0.0. The maximum of no floats is −∞.
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

/// Returns `$a.$method($b)` if `$T` is a primitive integer. With `+`, whether an overflow panics
/// would depend on the profile, on the order of the joins, and on whether the hardware did the add.
macro_rules! return_wrapped {
    ($T:ty, $a:ident.$method:ident($b:ident)) => {
        return_wrapped!($T, $a.$method($b), u8 i8 u16 i16 u32 i32 u64 i64 usize isize u128 i128)
    };
    ($T:ty, $a:ident.$method:ident($b:ident), $($int:ty)*) => {$(
        if const { size_of::<$T>() == size_of::<$int>() } && is::<$T, $int>() {
            return cast(cast::<$T, $int>($a).$method(cast($b)));
        }
    )*};
}

impl<T: Element + Zero> Reducer<T> for Sum {
    #[inline(always)]
    fn identity(&self) -> T {
        T::zero()
    }

    #[inline(always)]
    fn join(&self, a: T, b: T) -> T {
        return_wrapped!(T, a.wrapping_add(b));
        a + b
    }

    #[inline(always)]
    fn fetch_join(&self, target: AtomicRef<'_, T>, value: T) -> T {
        match lowering::hardware_add(target, value) {
            Some(old) => old,
            None => target.update(|old| <Self as Reducer<T>>::join(self, old, value)),
        }
    }
}

impl<T: Element + One> Reducer<T> for Prod {
    #[inline(always)]
    fn identity(&self) -> T {
        T::one()
    }

    #[inline(always)]
    fn join(&self, a: T, b: T) -> T {
        return_wrapped!(T, a.wrapping_mul(b));
        a * b
    }
}

macro_rules! extremum {
    ($reducer:ident, $ty:ty, $identity:expr, |$a:ident, $b:ident| $join:expr) => {
        impl Reducer<$ty> for $reducer {
            #[inline(always)]
            fn identity(&self) -> $ty {
                $identity
            }

            #[inline(always)]
            fn join(&self, $a: $ty, $b: $ty) -> $ty {
                $join
            }
        }
    };
}

macro_rules! extrema {
    (integers: $($int:ty)*; floats: $($float:ty)*) => {
        $(
            extremum!(Min, $int, <$int>::MAX, |a, b| a.min(b));
            extremum!(Max, $int, <$int>::MIN, |a, b| a.max(b));
        )*
        // Equal floats differ at most in the sign of zero, which `f64::min` leaves unspecified.
        $(
            extremum!(Min, $float, <$float>::INFINITY, |a, b| {
                if a == b { <$float>::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
            });
            extremum!(Max, $float, <$float>::NEG_INFINITY, |a, b| {
                if a == b { <$float>::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
            });
        )*
    };
}

extrema!(integers: u8 i8 u16 i16 u32 i32 u64 i64 usize isize u128 i128; floats: f32 f64);

macro_rules! by_component {
    ($($reducer:ident)*) => {$(
        impl<T: Element, S: Shape, const K: usize> Reducer<[T; K], Each<S>> for $reducer
        where
            Self: Reducer<T, S>,
            [T; K]: Element,
        {
            #[inline(always)]
            fn identity(&self) -> [T; K] {
                [<Self as Reducer<T, S>>::identity(self); K]
            }

            #[inline(always)]
            fn join(&self, mut a: [T; K], b: [T; K]) -> [T; K] {
                for (a, b) in a.iter_mut().zip(&b) {
                    *a = <Self as Reducer<T, S>>::join(self, *a, *b);
                }
                a
            }

            #[inline(always)]
            unsafe fn scatter(&self, target: AtomicRef<'_, [T; K]>, value: [T; K]) {
                // One test of the mode, not one per component, lets a CPU use vector instructions.
                if target.is_exclusive() {
                    target.update(|old| <Self as Reducer<[T; K], Each<S>>>::join(self, old, value));
                    return;
                }
                for (k, &value) in value.iter().enumerate() {
                    // SAFETY: `k` is below `K`, and by the caller's promise every concurrent access
                    // takes the element apart in this same way.
                    unsafe { <Self as Reducer<T, S>>::scatter(self, target.component(k), value) };
                }
            }
        }
    )*};
}

by_component!(Sum Prod Min Max);
