//! The methods of [`AtomicRef`] that are named after an operation, such as `fetch_add` and `add`.

use num_traits::One;

use crate::op::{DecWrap, Div, IncWrap, Nand, Rem, Shl, Shr, Sub};
use crate::order::Ordering;
use crate::scope::Scope;
use crate::{And, AtomicRef, Element, LogicalAnd, LogicalOr, Max, Min, Operation, Or, Prod, Sum, Xor};

/// Defines a method that returns the old value, and one that returns nothing. `by One` fixes the operand at one.
macro_rules! pairs {
    ($($operation:ident: $fetch:ident $plain:ident($($operand:ident)?) $(by $One:ident)? $(, $alias:literal)*;)*) => {$(
        #[doc = concat!("Applies [`", stringify!($operation), "`]", $(" to [`", stringify!($One), "::one`]",)?)]
        /// atomically, and returns the old value.
        $(#[doc(alias = $alias)])*
        #[inline(always)]
        pub fn $fetch<K>(self $(, $operand: T)?) -> T
        where
            $(T: $One,)?
            $operation: Operation<T, K>,
        {
            self.fetch_apply($operation, $($operand)? $(<T as $One>::one())?)
        }

        #[doc = concat!("Like [`", stringify!($fetch), "`](Self::", stringify!($fetch), "),")]
        /// but returns nothing, which can be faster on a GPU; see [`apply`](Self::apply).
        #[inline(always)]
        pub fn $plain<K>(self $(, $operand: T)?)
        where
            $(T: $One,)?
            $operation: Operation<T, K>,
        {
            self.apply($operation, $($operand)? $(<T as $One>::one())?);
        }
    )*};
}

impl<T: Element, O: Ordering, S: Scope> AtomicRef<'_, T, O, S> {
    pairs! {
        Sum: fetch_add add(value), "atomicAdd", "atomic_add", "atomic_fetch_add";
        Sub: fetch_sub sub(value), "atomicSub", "atomic_fetch_sub";
        Prod: fetch_mul mul(factor), "atomic_fetch_mul";
        Div: fetch_div div(divisor), "atomic_fetch_div";
        Rem: fetch_rem rem(divisor), "atomic_fetch_mod";
        Min: fetch_min min(value), "atomicMin", "atomic_fetch_min";
        Max: fetch_max max(value), "atomicMax", "atomic_fetch_max";
        And: fetch_and and(value), "atomicAnd", "atomic_fetch_and";
        Or: fetch_or or(value), "atomicOr", "atomic_fetch_or";
        Xor: fetch_xor xor(value), "atomicXor", "atomic_fetch_xor";
        Nand: fetch_nand nand(value), "atomic_fetch_nand";
        Shl: fetch_shl shl(distance), "atomic_fetch_lshift";
        Shr: fetch_shr shr(distance), "atomic_fetch_rshift";
        IncWrap: fetch_inc_wrap inc_wrap(bound), "atomicInc", "atomic_fetch_inc_mod";
        DecWrap: fetch_dec_wrap dec_wrap(bound), "atomicDec", "atomic_fetch_dec_mod";
        LogicalAnd: fetch_logical_and logical_and(value);
        LogicalOr: fetch_logical_or logical_or(value);
        Sum: fetch_inc inc() by One, "atomic_inc";
        Sub: fetch_dec dec() by One, "atomic_dec";
    }
}
