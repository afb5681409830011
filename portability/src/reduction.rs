//! What `parallel_reduce` combines values with: a reducer, or a tuple of them.

use std::marker::PhantomData;

use einkorn_atomics::{Element, Reducer, Shape};

/// A [`Reducer`], or a tuple of two to eight reductions, which combines a tuple of values by member.
///
/// `S` is always inferred. To add an operation, implement [`Reducer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "a kernel that returns a tuple needs a tuple of reducers, such as `(Sum, Max)`",
    note = "`Sum` needs `num_traits::Zero`, `Prod` needs `One`, and the other built-in ones a primitive number; \
            arrays of these work too"
)]
pub trait Reduction<T, S>: Combine<T, S> {}

impl<T, S, R: Combine<T, S>> Reduction<T, S> for R {}

/// The sealed part of [`Reduction`]. Each `T` that it is implemented for is made of elements, so it is
/// plain data that may cross threads and devices.
pub trait Combine<T, S>: Copy + Send + Sync + 'static {
    /// The result of combining nothing.
    fn neutral(&self) -> T;
    /// Combines two values.
    fn combine(&self, a: T, b: T) -> T;
}

/// The `S` of a reduction that is not a tuple.
pub struct Single<S>(PhantomData<S>);

impl<T: Element, S: Shape, R: Reducer<T, S>> Combine<T, Single<S>> for R {
    #[inline(always)]
    fn neutral(&self) -> T {
        self.identity()
    }

    #[inline(always)]
    fn combine(&self, a: T, b: T) -> T {
        self.join(a, b)
    }
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@implement $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@implement $(($R:ident $T:ident $S:ident $k:tt))*) => {
        impl<$($T, $S, $R: Combine<$T, $S>),*> Combine<($($T,)*), ($($S,)*)> for ($($R,)*) {
            #[inline(always)]
            fn neutral(&self) -> ($($T,)*) {
                ($(self.$k.neutral(),)*)
            }

            #[inline(always)]
            fn combine(&self, a: ($($T,)*), b: ($($T,)*)) -> ($($T,)*) {
                ($(self.$k.combine(a.$k, b.$k),)*)
            }
        }
    };
}

tuples!([(R0 T0 S0 0)] (R1 T1 S1 1) (R2 T2 S2 2) (R3 T3 S3 3) (R4 T4 S4 4) (R5 T5 S5 5) (R6 T6 S6 6) (R7 T7 S7 7));
