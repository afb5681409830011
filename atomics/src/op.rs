//! The operations that are not [`Reducer`]s, as values for [`AtomicRef::fetch_apply`](crate::AtomicRef::fetch_apply).
//!
//! Each operation computes the new element from the old one and an operand of the same type. Primitive integers wrap,
//! and arrays are handled component by component.
//!
//! ```
//! # use einkorn::{AtomicSlice, op::IncWrap};
//! let mut hours = [23_u32];
//! assert_eq!(AtomicSlice::new(&mut hours).at(0).fetch_apply(IncWrap, 23), 23);
//! assert_eq!(hours, [0]);
//! ```

use std::marker::PhantomData;
use std::ops;

use crate::number::return_wrapped;
use crate::{Each, Element, Reducer, Shape};
pub(crate) use private::{Apply, Joins, Kind};

/// An operation that an [`AtomicRef<T>`](crate::AtomicRef) can apply: any [`Reducer`], or a value of [`op`](self).
///
/// `K` is always inferred. The trait is sealed; for an update of your own, implement `Reducer` or use
/// [`fetch_update`](crate::AtomicRef::fetch_update).
///
/// ```
/// # use einkorn::{AtomicSlice, Max, op::Sub};
/// let mut levels = [5_i32];
/// let level = AtomicSlice::new(&mut levels).at(0);
/// assert_eq!(level.fetch_apply(Max, 8), 5);
/// level.apply(Sub, 2);
/// assert_eq!(level.load(), 6);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not an operation on elements of type `{T}`")]
pub trait Operation<T: Element, K>: Apply<T, K> {}

impl<T: Element, K, P: Apply<T, K>> Operation<T, K> for P {}

mod private {
    /// The operations for which some hardware has an instruction.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Other,
        Swap,
        Add,
        Sub,
        Min,
        Max,
        And,
        Or,
        Xor,
        LogicalAnd,
        LogicalOr,
        IncWrap,
        DecWrap,
    }

    #[diagnostic::on_unimplemented(message = "`{Self}` is not an operation on elements of type `{T}`")]
    pub trait Apply<T, K>: Copy + 'static {
        #[doc(hidden)]
        const KIND: Kind;

        #[doc(hidden)]
        fn apply(&self, old: T, operand: T) -> T;
    }

    /// The `K` with which a reducer of shape `K` implements [`Apply`].
    pub struct Joins<K>(super::PhantomData<K>);
}

impl<T: Element, K: Shape, R: Reducer<T, K>> Apply<T, Joins<K>> for R {
    const KIND: Kind = <R as Reducer<T, K>>::KIND;

    #[inline(always)]
    fn apply(&self, old: T, operand: T) -> T {
        self.join(old, operand)
    }
}

/// Replaces the element by the operand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swap;

impl<T: Element> Apply<T, ()> for Swap {
    const KIND: Kind = Kind::Swap;

    #[inline(always)]
    fn apply(&self, _: T, operand: T) -> T {
        operand
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident, $kind:ident, for $types:tt, |$a:ident, $b:ident| $new:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        operations!(@for $types $name, $kind, |$a, $b| $new);

        impl<T: Element, K, const N: usize> Apply<[T; N], Each<K>> for $name
        where
            Self: Apply<T, K>,
        {
            const KIND: Kind = Kind::Other;

            #[inline(always)]
            fn apply(&self, mut old: [T; N], operand: [T; N]) -> [T; N] {
                for (old, &operand) in old.iter_mut().zip(&operand) {
                    *old = <Self as Apply<T, K>>::apply(self, *old, operand);
                }
                old
            }
        }
    )*};
    (@for {$T:ident: $bound:ident} $($rest:tt)*) => {
        operations!(@one [$T: Element + ops::$bound<Output = $T>] $T, $($rest)*);
    };
    (@for [$($ty:ty),*] $name:ident, $kind:ident, |$a:ident, $b:ident| $new:expr) => {
        $(operations!(@one [] $ty, $name, $kind, |$a, $b| $new);)*
    };
    (@one [$($generics:tt)*] $ty:ty, $name:ident, $kind:ident, |$a:ident, $b:ident| $new:expr) => {
        impl<$($generics)*> Apply<$ty, ()> for $name {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            #[allow(clippy::unnecessary_cast, reason = "it is necessary for the other types")]
            fn apply(&self, $a: $ty, $b: $ty) -> $ty {
                $new
            }
        }
    };
}

operations! {
    /// `old - operand`, for any type with that operator.
    Sub, Sub, for {T: Sub}, |a, b| {
        return_wrapped!(T, a.wrapping_sub(b));
        a - b
    };
    /// `old / operand`, for any type with that operator. An integer division by zero panics.
    Div, Other, for {T: Div}, |a, b| {
        return_wrapped!(T, a.wrapping_div(b));
        a / b
    };
    /// `old % operand`, for any type with that operator. An integer division by zero panics.
    Rem, Other, for {T: Rem}, |a, b| {
        return_wrapped!(T, a.wrapping_rem(b));
        a % b
    };
    /// `!(old & operand)`, for integers and `bool`.
    Nand, Other, for [u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128, bool], |a, b| !(a & b);
    /// `old << operand`, for integers. The distance is taken modulo their width.
    Shl, Other, for [u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128], |a, b| {
        a.wrapping_shl(b as u32)
    };
    /// `old >> operand`, for integers; a signed one keeps its sign. The distance is taken modulo their width.
    Shr, Other, for [u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128], |a, b| {
        a.wrapping_shr(b as u32)
    };
    /// Increments an unsigned integer, or sets it to zero if it is at least the operand, like CUDA's `atomicInc`.
    IncWrap, IncWrap, for [u8, u16, u32, u64, usize, u128], |a, bound| if a >= bound { 0 } else { a + 1 };
    /// Decrements an unsigned integer, or sets it to the operand if it is zero or above the operand, like CUDA's
    /// `atomicDec`.
    DecWrap, DecWrap, for [u8, u16, u32, u64, usize, u128], |a, bound| {
        if a == 0 || a > bound { bound } else { a - 1 }
    };
}
