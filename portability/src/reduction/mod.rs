//! What the patterns combine values with: a reducer, or a tuple of them.

mod blocks;
mod exact;
mod located;

use std::marker::PhantomData;

use einkorn_atomics::internal::exact::Words;
use einkorn_atomics::internal::{may_round, never_panics};
use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::warp;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error, with_stack_for};

pub(crate) use blocks::{BLOCK_TERMS, Blocks};
pub use exact::ExactSum;
pub use located::{Location, MaxLoc, MinLoc};

/// What a launch reduces with: anything [`Associative`], or [`ExactSum`], or a tuple of two to eight reductions, which
/// combines a tuple of values by member.
///
/// `S` is always inferred. To add an operation, implement [`Reducer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "a kernel that returns a tuple needs a tuple of reducers, such as `(Sum, Max)`",
    note = "`Sum` needs `num_traits::Zero`, `Prod` needs `One`, and the other built-in ones a primitive number; \
            arrays of these work too"
)]
pub trait Reduction<T, S>: Fold<T, S> {}

impl<T, S, R: Fold<T, S>> Reduction<T, S> for R {}

/// What scans and nested calls combine values with: a [`Reducer`], [`MinLoc`], [`MaxLoc`], or a tuple of two to eight.
///
/// `S` is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of type `{T}` here",
    note = "a closure that returns a tuple needs a tuple of reducers, such as `(Sum, Max)`",
    note = "`ExactSum` serves a whole launch only"
)]
pub trait Associative<T, S>: Combine<T, S> {}

impl<T, S, R: Combine<T, S>> Associative<T, S> for R {}

/// The sealed part of [`Associative`]. Each `T` that it is implemented for is made of elements, so it is
/// plain data that may cross threads and devices.
pub trait Combine<T, S>: Copy + Send + Sync + 'static {
    /// The calls that [`each_word`](Self::each_word) makes.
    #[doc(hidden)]
    const WORDS: usize;

    /// The result of combining nothing.
    #[doc(hidden)]
    fn neutral(&self) -> T;

    /// Combines two values, of which `a` is the earlier.
    #[doc(hidden)]
    fn combine(&self, a: T, b: T) -> T;

    /// Whether combining never panics, and any bits are a `T`.
    #[doc(hidden)]
    fn is_harmless() -> bool {
        false
    }

    /// Whether the grouping may change the result, so that a long run must be combined in [`Blocks`].
    #[doc(hidden)]
    #[inline(always)]
    fn may_round() -> bool {
        false
    }

    /// As [`warp::each_word`], for each element of the value. That leaves a tuple's padding out.
    ///
    /// # Safety
    ///
    /// As for that.
    #[doc(hidden)]
    unsafe fn each_word(value: *mut T, replace: &mut impl FnMut(u32) -> u32);
}

/// The sealed part of [`Reduction`]. A sum so far is a partial result, and whatever that could not hold has been
/// spilled into words that the whole launch adds to.
///
/// # Safety
///
/// The unsafe methods need [`SPILL`](Self::SPILL) words, as [`Words::add`] does.
pub trait Fold<T, S>: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    type Partial: Copy + Send + 'static;

    /// The number of those words.
    #[doc(hidden)]
    const SPILL: usize;

    /// An exact sum needs each of its roundings, and the same terms on every back end. So its kernel is never fused or regrouped.
    #[doc(hidden)]
    const IS_EXACT: bool = Self::SPILL > 0;

    #[doc(hidden)]
    fn empty(&self) -> Self::Partial;

    #[doc(hidden)]
    unsafe fn absorb(&self, partial: Self::Partial, term: T, spill: Words) -> Self::Partial;

    #[doc(hidden)]
    unsafe fn merge(&self, a: Self::Partial, b: Self::Partial, spill: Words) -> Self::Partial;

    /// The result, once nothing adds to the words.
    #[doc(hidden)]
    unsafe fn finish(&self, partial: Self::Partial, spill: *const i64) -> T;
}

/// Threads spill into this many copies of the words, whose sum still fits them.
pub(crate) const SPILL_COPIES: usize = 32;

/// The `S` of a reduction that is not a tuple.
pub struct Single<S>(PhantomData<S>);

impl<T: Element, S: Shape, R: Reducer<T, S>> Combine<T, Single<S>> for R {
    const WORDS: usize = size_of::<T>().div_ceil(4);

    #[inline(always)]
    fn neutral(&self) -> T {
        self.identity()
    }

    #[inline(always)]
    fn combine(&self, a: T, b: T) -> T {
        self.join(a, b)
    }

    #[inline(always)]
    fn is_harmless() -> bool {
        never_panics::<T, S, R>()
    }

    #[inline(always)]
    fn may_round() -> bool {
        may_round::<T, S, R>()
    }

    #[inline(always)]
    unsafe fn each_word(value: *mut T, replace: &mut impl FnMut(u32) -> u32) {
        // SAFETY: the caller's promise.
        unsafe { warp::each_word(value, replace) }
    }
}

impl<T: Copy + Send + 'static, S, R: Combine<T, Single<S>>> Fold<T, Single<S>> for R {
    type Partial = T;

    const SPILL: usize = 0;

    #[inline(always)]
    fn empty(&self) -> T {
        self.neutral()
    }

    #[inline(always)]
    unsafe fn absorb(&self, partial: T, term: T, _: Words) -> T {
        self.combine(partial, term)
    }

    #[inline(always)]
    unsafe fn merge(&self, a: T, b: T, _: Words) -> T {
        self.combine(a, b)
    }

    #[inline(always)]
    unsafe fn finish(&self, partial: T, _: *const i64) -> T {
        partial
    }
}

/// Returns `used`, and adds `more` to it.
#[inline(always)]
fn take(used: &mut usize, more: usize) -> usize {
    std::mem::replace(used, used.wrapping_add(more))
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@implement $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@implement $(($R:ident $T:ident $S:ident $k:tt))*) => {
        impl<$($T, $S, $R: Combine<$T, $S>),*> Combine<($($T,)*), ($($S,)*)> for ($($R,)*) {
            const WORDS: usize = 0 $(+ $R::WORDS)*;

            #[inline(always)]
            fn neutral(&self) -> ($($T,)*) {
                ($(self.$k.neutral(),)*)
            }

            #[inline(always)]
            fn combine(&self, a: ($($T,)*), b: ($($T,)*)) -> ($($T,)*) {
                ($(self.$k.combine(a.$k, b.$k),)*)
            }

            #[inline(always)]
            fn is_harmless() -> bool {
                true $(& $R::is_harmless())*
            }

            #[inline(always)]
            fn may_round() -> bool {
                false $(| $R::may_round())*
            }

            #[inline(always)]
            unsafe fn each_word(value: *mut ($($T,)*), replace: &mut impl FnMut(u32) -> u32) {
                // SAFETY: the caller's promise covers each member.
                unsafe { $($R::each_word(&raw mut (*value).$k, replace);)* }
            }
        }

        impl<$($T, $S, $R: Fold<$T, $S>),*> Fold<($($T,)*), ($($S,)*)> for ($($R,)*) {
            type Partial = ($($R::Partial,)*);

            const SPILL: usize = 0 $(+ $R::SPILL)*;

            #[inline(always)]
            fn empty(&self) -> Self::Partial {
                ($(self.$k.empty(),)*)
            }

            #[inline(always)]
            unsafe fn absorb(&self, partial: Self::Partial, term: ($($T,)*), spill: Words) -> Self::Partial {
                let used = &mut 0;
                // SAFETY: the caller's promise, and each member has words of its own.
                unsafe { ($(self.$k.absorb(partial.$k, term.$k, spill.skip(take(used, $R::SPILL))),)*) }
            }

            #[inline(always)]
            unsafe fn merge(&self, a: Self::Partial, b: Self::Partial, spill: Words) -> Self::Partial {
                let used = &mut 0;
                // SAFETY: as above.
                unsafe { ($(self.$k.merge(a.$k, b.$k, spill.skip(take(used, $R::SPILL))),)*) }
            }

            #[inline(always)]
            unsafe fn finish(&self, partial: Self::Partial, spill: *const i64) -> ($($T,)*) {
                let used = &mut 0;
                // SAFETY: as above.
                unsafe { ($(self.$k.finish(partial.$k, spill.wrapping_add(take(used, $R::SPILL))),)*) }
            }
        }
    };
}

tuples!([(R0 T0 S0 0)] (R1 T1 S1 1) (R2 T2 S2 2) (R3 T3 S3 3) (R4 T4 S4 4) (R5 T5 S5 5) (R6 T6 S6 6) (R7 T7 S7 7));

/// Calls `launches`, whose kernels combine values of `T`, on stacks that have room for those. A GPU refuses the largest.
#[inline(always)]
pub(crate) fn with_values_of<T>(
    space: &ExecutionSpace,
    label: &str,
    launches: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if size_of::<T>() > MAX_VALUE_BYTES && space.is_gpu() {
        return Err(too_large(label, size_of::<T>()));
    }
    with_stack_for::<T, _>(launches)
}

/// The largest value that a launch reduces or scans. Each thread keeps several copies on its stack.
pub(crate) const MAX_VALUE_BYTES: usize = 64 << 10;

#[cold]
pub(crate) fn too_large(label: &str, bytes: usize) -> crate::Error {
    let message = format_args!(
        "kernel {label:?} combines values of {bytes} bytes, and a GPU takes {MAX_VALUE_BYTES}; \
         reduce a long array with `parallel_reduce_array`, as one of numbers"
    );
    error(ErrorKind::TooLarge, message)
}
