//! What the patterns combine values with: a reducer, or a tuple of them.

mod blocks;
mod exact;
mod located;

use std::marker::PhantomData;

use einkorn_atomics::internal::exact::Words;
use einkorn_atomics::internal::{extend, may_round, never_panics};
use einkorn_atomics::{Data, Reducer, Shape};
use einkorn_primitives::warp;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error, with_stack_for};

pub(crate) use blocks::{BLOCK_TERMS, Blocks};
pub use exact::{ExactSum, Floats};
pub use located::{Location, MaxLoc, MinLoc};

/// What a launch reduces with: anything [`Associative`], or [`ExactSum`], or a tuple of two to eight reductions, which
/// combines a tuple of values by member.
///
/// `S` is always inferred. To add an operation, implement [`Reducer`].
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::ExactSum;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [3], &[2.0, -1.0, 5.0])?;
/// let (sum, max) = space.parallel_reduce("stats", 0..3, &x, (ExactSum, Max), |i, x| (x[i], x[i]))?;
/// assert_eq!((sum, max), (6.0, 5.0));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "CombinedReducer")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "a kernel that returns a tuple needs a tuple of reducers, such as `(Sum, Max)`",
    note = "`Sum` needs `num_traits::Zero`, `Prod` needs `One`, and the other built-in ones a primitive number; \
            arrays of these work too"
)]
pub trait Reduction<T, S>: Fold<T, S> {}

impl<T, S, R: Fold<T, S>> Reduction<T, S> for R {}

/// What scans and a team's nested calls combine values with: a [`Reducer`], [`MinLoc`], [`MaxLoc`], or a tuple of two
/// to eight of these.
///
/// `S` is always inferred.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [4], &[2, 7, 3, 9])?;
/// let mut highest = View::<i32, 1>::zeros(&space, [4])?;
/// space.parallel_scan(
///     "running maximum", 0..4, (&x, &mut highest), Max, i32::MIN,
///     |i, (x, _)| x[i],
///     |_, max, (_, highest)| *highest = max.inclusive,
/// )?;
/// assert_eq!(highest.to_vec()?, [2, 7, 7, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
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
    /// The number of times that [`each_word`](Self::each_word) calls `replace`.
    const WORDS: usize;

    /// The identity of the operation.
    fn neutral(&self) -> T;

    /// Combines two values, of which `a` is the earlier.
    fn combine(&self, a: T, b: T) -> T;

    /// The same, for a result that began as [`neutral`](Self::neutral).
    #[inline(always)]
    fn extend(&self, partial: T, term: T) -> T {
        self.combine(partial, term)
    }

    /// Whether combining never panics and any bits are a valid `T`, so that combining garbage does no harm.
    fn is_harmless() -> bool {
        false
    }

    /// Whether the grouping may change the result, so that a long run must be combined in [`Blocks`].
    #[inline(always)]
    fn may_round() -> bool {
        false
    }

    /// Like [`warp::each_word`], for each member of the value in turn, so that a tuple's padding is skipped.
    ///
    /// # Safety
    ///
    /// `value` is valid and initialised.
    unsafe fn each_word(value: *mut T, replace: &mut impl FnMut(u32) -> u32);
}

/// The sealed part of [`Reduction`]. Each thread accumulates a partial result. What a partial result of an exact sum
/// cannot hold is spilled into fixed-point words that the whole launch shares.
///
/// # Safety
///
/// The `spill` of each unsafe method addresses [`SPILL`](Self::SPILL) words that meet the conditions of [`Words::add`].
pub trait Fold<T, S>: Copy + Send + Sync + 'static {
    type Partial: Copy + Send + 'static;

    /// The number of words to spill into. It is zero except for exact sums.
    const SPILL: usize;

    /// Whether the kernel must be neither fused nor regrouped. An exact sum relies on each of its roundings, and on
    /// getting the same terms on every back end.
    const IS_EXACT: bool = Self::SPILL > 0;

    fn empty(&self) -> Self::Partial;

    unsafe fn absorb(&self, partial: Self::Partial, term: T, spill: Words) -> Self::Partial;

    unsafe fn merge(&self, a: Self::Partial, b: Self::Partial, spill: Words) -> Self::Partial;

    /// Adds the word `k` of another set of spilled words.
    ///
    /// # Safety
    ///
    /// As for [`absorb`](Self::absorb), and `k` is below [`SPILL`](Self::SPILL).
    #[inline(always)]
    unsafe fn add_spilled(_k: usize, _word: i64, _spill: Words) {}

    /// The result. No thread may be adding to the spill words any more.
    unsafe fn finish(&self, partial: Self::Partial, spill: *const i64) -> T;
}

/// The number of copies of the spill words, among which threads are spread. The sum of all copies cannot overflow.
pub(crate) const SPILL_COPIES: usize = 32;

/// The shape parameter `S` of a reduction that is not a tuple.
pub struct Single<S>(PhantomData<S>);

impl<T: Data, S: Shape, R: Reducer<T, S>> Combine<T, Single<S>> for R {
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
    fn extend(&self, partial: T, term: T) -> T {
        extend(self, partial, term)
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
        // SAFETY: `value` is valid and initialised.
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
        self.extend(partial, term)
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
            fn extend(&self, partial: ($($T,)*), term: ($($T,)*)) -> ($($T,)*) {
                ($(self.$k.extend(partial.$k, term.$k),)*)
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
                // SAFETY: `value` is valid and initialised, and so is each of its members.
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
                // SAFETY: `spill` has `SPILL` words, which `take` divides among the members.
                unsafe { ($(self.$k.absorb(partial.$k, term.$k, spill.skip(take(used, $R::SPILL))),)*) }
            }

            #[inline(always)]
            unsafe fn merge(&self, a: Self::Partial, b: Self::Partial, spill: Words) -> Self::Partial {
                let used = &mut 0;
                // SAFETY: `spill` has `SPILL` words, which `take` divides among the members.
                unsafe { ($(self.$k.merge(a.$k, b.$k, spill.skip(take(used, $R::SPILL))),)*) }
            }

            #[inline(always)]
            unsafe fn add_spilled(k: usize, word: i64, spill: Words) {
                let used = &mut 0;
                $(
                    let first = take(used, $R::SPILL);
                    if (first..*used).contains(&k) {
                        // SAFETY: the word is one of this member's.
                        unsafe { $R::add_spilled(k - first, word, spill.skip(first)) }
                    }
                )*
            }

            #[inline(always)]
            unsafe fn finish(&self, partial: Self::Partial, spill: *const i64) -> ($($T,)*) {
                let used = &mut 0;
                // SAFETY: `spill` has `SPILL` words that nothing adds to, which `take` divides among the members.
                unsafe { ($(self.$k.finish(partial.$k, spill.wrapping_add(take(used, $R::SPILL))),)*) }
            }
        }
    };
}

tuples!([(R0 T0 S0 0)] (R1 T1 S1 1) (R2 T2 S2 2) (R3 T3 S3 3) (R4 T4 S4 4) (R5 T5 S5 5) (R6 T6 S6 6) (R7 T7 S7 7));

/// Calls `launches`, whose kernels combine values of `T`, on stacks that are large enough for such values. On a GPU, it
/// fails if a `T` exceeds [`MAX_VALUE_BYTES`].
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

/// The largest value that a launch on a GPU reduces or scans. Each thread keeps several copies on its stack.
pub(crate) const MAX_VALUE_BYTES: usize = 64 << 10;

#[cold]
pub(crate) fn too_large(label: &str, bytes: usize) -> crate::Error {
    let message = format_args!(
        "kernel {label:?} combines values of {bytes} bytes, and a GPU takes {MAX_VALUE_BYTES}; \
         reduce a long array with `parallel_reduce_array`, as one of numbers"
    );
    error(ErrorKind::TooLarge, message)
}
