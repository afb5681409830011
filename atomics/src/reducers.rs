//! The built-in reducers, on single values. [`components`](crate::components) extends them to arrays.

use einkorn_primitives::instruction::Number;
use num_complex::Complex;
use num_traits::{One, Zero};

use crate::components::scatter_each;
use crate::number::{cast, from_bits, if_one_of, number, return_wrapped, sign_bit};
use crate::op::Kind;
use crate::order::Relaxed;
use crate::reducer::join_whole;
use crate::scope::Scope;
use crate::sealed::Token;
use crate::{AtomicRef, Data, Element, Reducer};

macro_rules! reducers {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;
    )*};
}

reducers! {
    /// Addition, for any type with [`Zero`], and for arrays by component. Primitive integers wrap.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[1.0, 2.0, 3.0])?;
    /// assert_eq!(space.parallel_reduce("sum", 0..3, &x, Sum, |i, x| x[i])?, 6.0);
    /// assert_eq!(space.parallel_reduce("moments", 0..3, &x, Sum, |i, x| [x[i], x[i] * x[i]])?, [6.0, 14.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    Sum
    /// Multiplication, for any type with [`One`], and for arrays by component. Primitive integers wrap.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(space.parallel_reduce("factorial", 1..6, (), Prod, |n, ()| n)?, 120);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    Prod
    /// The least value, for primitive numbers, and for arrays by component.
    ///
    /// It ignores NaN and puts −0.0 below 0.0. The minimum of no floats is +∞.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[2.0, f64::NAN, -1.0])?;
    /// assert_eq!(space.parallel_reduce("least", 0..3, &x, Min, |i, x| x[i])?, -1.0);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    Min
    /// The greatest value, for primitive numbers, and for arrays by component.
    ///
    /// It ignores NaN and puts 0.0 above −0.0. The maximum of no floats is −∞.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[2.0_f64, -5.0, 1.0])?;
    /// assert_eq!(space.parallel_reduce("maximum norm", 0..3, &x, Max, |i, x| x[i].abs())?, 5.0);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    Max
    /// [`Min`] and [`Max`] at once, on `[least, greatest]`. One number `x` is `[x, x]`.
    ///
    /// ```
    /// # use einkorn::{MinMax, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let x = View::from_slice(&space, [3], &[2, -5, 1])?;
    /// assert_eq!(space.parallel_reduce("range", 0..3, &x, MinMax, |i, x| [x[i], x[i]])?, [-5, 2]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    MinMax
    /// `&`, for integers and `bool`, and for arrays by component.
    ///
    /// ```
    /// # use einkorn::{And, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// assert!(space.parallel_reduce("all", 2..9, (), And, |n, ()| n * n > n)?);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "BAnd")] And
    /// `|`, for integers and `bool`, and for arrays by component.
    ///
    /// ```
    /// # use einkorn::{Or, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(space.parallel_reduce("mask", 1..4, (), Or, |bit, ()| 1_u32 << bit)?, 0b1110);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "BOr")] Or
    /// `^`, for integers and `bool`, and for arrays by component.
    ///
    /// ```
    /// # use einkorn::{Xor, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(space.parallel_reduce("checksum", 4..7, (), Xor, |n, ()| n)?, 4 ^ 5 ^ 6);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    Xor
    /// One if no value is zero, else zero; for integers and `bool`, and for arrays by component.
    ///
    /// ```
    /// # use einkorn::{LogicalAnd, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(space.parallel_reduce("none is zero", 4..7, (), LogicalAnd, |n, ()| n)?, 1);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "LAnd")] LogicalAnd
    /// One if any value is not zero, else zero; for integers and `bool`, and for arrays by component.
    ///
    /// ```
    /// # use einkorn::{LogicalOr, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(space.parallel_reduce("any is not zero", 0..7, (), LogicalOr, |n, ()| 2 * n)?, 1);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[doc(alias = "LOr")] LogicalOr
}

/// Runs `$body` if `$T` is a complex number whose parts are of the primitive type `$Part`.
macro_rules! if_complex {
    ($T:ty, $Part:ident, $body:block) => {
        if_complex!(@ $T, $Part, $body, f32 f64 u8 i8 u16 i16 u32 i32 u64 i64 usize isize u128 i128);
        #[cfg(feature = "half")]
        if_complex!(@ $T, $Part, $body, half::f16 half::bf16);
    };
    (@ $T:ty, $Part:ident, $body:block, $($part:ty)*) => {$(
        if_one_of!($T as Whole in [Complex<$part>] {
            type $Part = $part;
            $body
        });
    )*};
}

impl<T: Data + Zero> Reducer<T> for Sum {
    const KIND: Kind = Kind::Add;

    #[inline(always)]
    fn identity(&self) -> T {
        T::zero()
    }

    #[inline(always)]
    fn join(&self, a: T, b: T) -> T {
        return_wrapped!(T, a.wrapping_add(b));
        if_complex!(T, Part, {
            let (a, b): (Complex<Part>, Complex<Part>) = (cast(a), cast(b));
            return cast(Complex::<Part>::new(Self.join(a.re, b.re), Self.join(a.im, b.im)));
        });
        a + b
    }

    #[inline(always)]
    fn sealed_blank(&self, _: Token) -> T {
        if_complex!(T, Part, {
            return cast(Complex::<Part>::new(Self.sealed_blank(Token), Self.sealed_blank(Token)));
        });
        match number::<T>() {
            // SAFETY: any bits are a float, and these are −0.0.
            Some(Number::Float | Number::BrainFloat) => unsafe { from_bits(sign_bit::<T>()) },
            _ => T::zero(),
        }
    }

    #[inline(always)]
    fn sealed_piece_bytes(&self, _: Token) -> usize {
        if_complex!(T, Part, { return size_of::<Part>() });
        size_of::<T>()
    }

    #[inline(always)]
    unsafe fn sealed_scatter<C: Scope>(&self, _: Token, target: AtomicRef<'_, T, Relaxed, C>, value: T)
    where
        T: Element,
    {
        if_complex!(T, Part, {
            let Complex::<Part> { re, im } = cast(value);
            // SAFETY: a complex number is laid out as its two parts, and every concurrent access is a call of this
            // method.
            return unsafe { scatter_each::<_, Part, (), _>(Self, target, &[re, im]) };
        });
        join_whole::<T, (), C>(Self, target, value);
    }
}

impl<T: Data + One> Reducer<T> for Prod {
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

impl<T: Element> Reducer<[T; 2]> for MinMax
where
    Min: Reducer<T>,
    Max: Reducer<T>,
    [T; 2]: Element,
{
    #[inline(always)]
    fn identity(&self) -> [T; 2] {
        [Min.identity(), Max.identity()]
    }

    #[inline(always)]
    fn join(&self, a: [T; 2], b: [T; 2]) -> [T; 2] {
        [Min.join(a[0], b[0]), Max.join(a[1], b[1])]
    }

    #[inline(always)]
    fn sealed_extend(&self, _: Token, a: [T; 2], b: [T; 2]) -> [T; 2] {
        [Min.sealed_extend(Token, a[0], b[0]), Max.sealed_extend(Token, a[1], b[1])]
    }

    #[inline(always)]
    fn sealed_blank(&self, _: Token) -> [T; 2] {
        [Min.sealed_blank(Token), Max.sealed_blank(Token)]
    }

    #[inline(always)]
    fn sealed_piece_bytes(&self, _: Token) -> usize {
        size_of::<T>()
    }

    #[inline(always)]
    unsafe fn sealed_scatter<C: Scope>(
        &self,
        _: Token,
        target: AtomicRef<'_, [T; 2], Relaxed, C>,
        [least, greatest]: [T; 2],
    ) {
        // SAFETY: `k` is 0 or 1, and every concurrent access is a call of this method, which updates each half alone.
        let part = |k| unsafe { AtomicRef::from_raw(target.target.cast::<T>().add(k), target.mode) };
        // SAFETY: the first half is only ever scattered to with `Min`, and the second with `Max`.
        unsafe {
            Min.sealed_scatter(Token, part(0).with::<Relaxed, C>(), least);
            Max.sealed_scatter(Token, part(1).with::<Relaxed, C>(), greatest);
        }
    }
}

macro_rules! reducer {
    ($([$T:ident: $Bound:ident])? $name:ident as $kind:ident, $ty:ty, $identity:expr, $blank:expr, |$a:ident, $b:ident| $join:expr $(, $extend:expr)?) => {
        impl$(<$T: $Bound>)? Reducer<$ty> for $name {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn identity(&self) -> $ty {
                $identity
            }

            #[inline(always)]
            fn join(&self, $a: $ty, $b: $ty) -> $ty {
                $join
            }

            $(
                #[inline(always)]
                fn sealed_extend(&self, _: Token, $a: $ty, $b: $ty) -> $ty {
                    $extend
                }
            )?

            #[inline(always)]
            fn sealed_blank(&self, _: Token) -> $ty {
                Option::unwrap_or($blank, $identity)
            }

            #[inline(always)]
            fn sealed_has_blank(&self, _: Token) -> bool {
                Option::<$ty>::is_some(&$blank)
            }
        }
    };
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        reducer!(Min as Min, $int, <$int>::MAX, Some(<$int>::MAX), |a, b| a.min(b));
        reducer!(Max as Max, $int, <$int>::MIN, Some(<$int>::MIN), |a, b| a.max(b));
        reducer!(And as And, $int, !0, Some(!0), |a, b| a & b);
        reducer!(Or as Or, $int, 0, Some(0), |a, b| a | b);
        reducer!(Xor as Xor, $int, 0, Some(0), |a, b| a ^ b);
        // The logical reducers have no blank, since joining any value turns an element of 5 into 0 or 1.
        reducer!(LogicalAnd as LogicalAnd, $int, 1, None, |a, b| (a != 0 && b != 0).into());
        reducer!(LogicalOr as LogicalOr, $int, 0, None, |a, b| (a != 0 || b != 0).into());
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize u128 i128);

reducer!(And as And, bool, true, Some(true), |a, b| a & b);
reducer!(Or as Or, bool, false, Some(false), |a, b| a | b);
reducer!(Xor as Xor, bool, false, Some(false), |a, b| a ^ b);
reducer!(LogicalAnd as And, bool, true, Some(true), |a, b| a & b);
reducer!(LogicalOr as Or, bool, false, Some(false), |a, b| a | b);

/// A float's part in [`Min`] and [`Max`]. They go through a trait so that one bound on a generic type is enough for them.
#[diagnostic::on_unimplemented(
    message = "`Min` and `Max` take primitive numbers and arrays of them, not `{Self}`"
)]
pub trait Extremes: Element {
    /// The identities of `Min` and of `Max`.
    const INFINITIES: [Self; 2];
    /// Their blanks. Each is a NaN of the sign that loses in a GPU's integer instruction; see `float_extremum`.
    const BLANKS: [Self; 2];

    /// The flag says whether `a` may be NaN.
    fn lesser(a: Self, b: Self, may_be_nan: bool) -> Self;

    fn greater(a: Self, b: Self, may_be_nan: bool) -> Self;
}

reducer!([T: Extremes] Min as Min, T, T::INFINITIES[0], Some(T::BLANKS[0]), |a, b| T::lesser(a, b, true), T::lesser(a, b, false));
reducer!([T: Extremes] Max as Max, T, T::INFINITIES[1], Some(T::BLANKS[1]), |a, b| T::greater(a, b, true), T::greater(a, b, false));

// Equal floats differ at most in the sign of zero, for which `f64::min` leaves the result unspecified.
macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Extremes for $float {
            const INFINITIES: [Self; 2] = [Self::INFINITY, Self::NEG_INFINITY];
            const BLANKS: [Self; 2] = [Self::from_bits(!0 >> 1), Self::from_bits(!0)];

            #[inline(always)]
            fn lesser(a: Self, b: Self, may_be_nan: bool) -> Self {
                match a == b {
                    true => Self::from_bits(a.to_bits() | b.to_bits()),
                    false if may_be_nan => if (a < b) | b.is_nan() { a } else { b },
                    false => if b < a { b } else { a },
                }
            }

            #[inline(always)]
            fn greater(a: Self, b: Self, may_be_nan: bool) -> Self {
                match a == b {
                    true => Self::from_bits(a.to_bits() & b.to_bits()),
                    false if may_be_nan => if (a > b) | b.is_nan() { a } else { b },
                    false => if b > a { b } else { a },
                }
            }
        }
    )*};
}

floats!(f32 f64);
#[cfg(feature = "half")]
floats!(half::f16 half::bf16);
