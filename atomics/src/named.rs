//! A pair of methods for each operation.

use num_traits::One;

use crate::op::{DecWrap, Div, IncWrap, Nand, Rem, Shl, Shr, Sub};
use crate::order::Ordering;
use crate::scope::Scope;
use crate::{And, AtomicRef, Element, LogicalAnd, LogicalOr, Max, Min, Operation, Or, Prod, Sum, Xor};

macro_rules! pairs {
    ($($operation:ident: $fetch:ident $plain:ident($operand:ident);)*) => {$(
        #[doc = concat!("Applies [`", stringify!($operation), "`], and returns what the element held.")]
        #[inline(always)]
        pub fn $fetch<K>(self, $operand: T) -> T
        where
            $operation: Operation<T, K>,
        {
            self.fetch_apply($operation, $operand)
        }

        #[doc = concat!("Applies [`", stringify!($operation), "`], as [`apply`](Self::apply) does.")]
        #[inline(always)]
        pub fn $plain<K>(self, $operand: T)
        where
            $operation: Operation<T, K>,
        {
            self.apply($operation, $operand);
        }
    )*};
}

macro_rules! steps {
    ($($verb:literal $operation:ident: $fetch:ident $plain:ident;)*) => {$(
        #[doc = concat!($verb, " one, and returns what the element held.")]
        #[inline(always)]
        pub fn $fetch<K>(self) -> T
        where
            T: One,
            $operation: Operation<T, K>,
        {
            self.fetch_apply($operation, T::one())
        }

        #[doc = concat!($verb, " one, as [`apply`](Self::apply) does.")]
        #[inline(always)]
        pub fn $plain<K>(self)
        where
            T: One,
            $operation: Operation<T, K>,
        {
            self.apply($operation, T::one());
        }
    )*};
}

impl<T: Element, O: Ordering, S: Scope> AtomicRef<'_, T, O, S> {
    pairs! {
        Sum: fetch_add add(value);
        Sub: fetch_sub sub(value);
        Prod: fetch_mul mul(factor);
        Div: fetch_div div(divisor);
        Rem: fetch_rem rem(divisor);
        Min: fetch_min min(value);
        Max: fetch_max max(value);
        And: fetch_and and(value);
        Or: fetch_or or(value);
        Xor: fetch_xor xor(value);
        Nand: fetch_nand nand(value);
        Shl: fetch_shl shl(distance);
        Shr: fetch_shr shr(distance);
        IncWrap: fetch_inc_wrap inc_wrap(bound);
        DecWrap: fetch_dec_wrap dec_wrap(bound);
        LogicalAnd: fetch_logical_and logical_and(value);
        LogicalOr: fetch_logical_or logical_or(value);
    }

    steps! {
        "Adds" Sum: fetch_inc inc;
        "Subtracts" Sub: fetch_dec dec;
    }
}
