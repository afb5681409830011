//! A float sum that is independent of the order of its additions.
//!
//! A partial result is an expansion: three floats that stand for their exact sum. Each addition passes its rounding
//! error on to the next float. Only an error of the last float is spilled into a shared [fixed-point
//! accumulator](einkorn_atomics::internal::exact), which most data never needs.

use einkorn_atomics::internal::exact::{Float, Words, round};
use einkorn_primitives::each_axis;
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::{ExactArg, LayoutStride, Mapping, ScatterOp, SealedOp, Span};

use super::Fold;
use crate::{Patterns, Policy};

/// The exact sum of `f32`s or `f64`s, rounded once, to the nearest; or of arrays of them, by component.
///
/// The result has the same bits on every back end, in any order, and at any thread count. A sum of zero is `0.0`. The
/// result is infinite only if a term is, or if the rounded sum overflows. It is NaN only if a term is, or if both
/// infinities occur. A kernel that reduces with `ExactSum` is never [`fused`](crate::Policy::fused).
///
/// ```
/// # use einkorn::{ExactSum, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [3], &[1e100, 1.0, -1e100])?;
/// assert_eq!(space.parallel_reduce("sum", 0..3, &x, ExactSum, |i, x| x[i])?, 1.0);
///
/// let mut rho = View::<f64, 1>::zeros(&space, [2])?;
/// space.parallel_for("deposit", 0..3, (&x, rho.scatter(ExactSum)), |i, (x, rho)| rho.add(0, x[i]))?;
/// assert_eq!(rho.to_vec()?, [1.0, 0.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// In a scatter, each element becomes the rounded sum of its old value and its contributions. The launch needs a
/// temporary of 560 bytes for each `f64`, or 112 for each `f32`, so it cannot be recorded in a graph.
#[doc(alias("reproducible", "superaccumulator"))]
#[derive(Clone, Copy, Debug, Default)]
pub struct ExactSum;

/// The shape parameter `S` with which [`ExactSum`] implements [`Fold`].
pub struct Exactly;

/// Knuth's TwoSum: the rounded sum, and its exact error. The error is not finite if anything overflows.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let of_b = sum - a;
    (sum, (a - (sum - of_b)) + (b - of_b))
}

/// Adds `term` to an expansion, and spills into `words` what the expansion cannot hold.
///
/// # Safety
///
/// As for [`Words::add`].
#[inline(always)]
unsafe fn add<T: Float>([high, middle, low]: [f64; 3], term: f64, words: Words) -> [f64; 3] {
    let (new_high, error) = two_sum(high, term);
    let (new_middle, error) = two_sum(middle, error);
    if error == 0.0 {
        return [new_high, new_middle, low];
    }
    let (new_low, error) = two_sum(low, error);
    let (partial, rest) = if error.is_finite() {
        ([new_high, new_middle, new_low], error)
    } else {
        ([high, middle, low], term)
    };
    if rest != 0.0 {
        std::hint::cold_path();
        // SAFETY: `words` is an accumulator for a `T`, as `Words::add` requires.
        unsafe { words.add::<T>(rest) };
    }
    partial
}

/// `f32`, `f64`, or an array of either.
pub trait Floats: Copy {
    type Float: Float;
    type Partial: Copy + Send + 'static;

    const EMPTY: Self::Partial;
    const COUNT: usize;

    fn floats(&mut self) -> &mut [Self::Float];

    fn partials(partial: &mut Self::Partial) -> &mut [[f64; 3]];

    fn from_fn(float: impl Fn(usize) -> Self::Float) -> Self;
}

macro_rules! floats {
    ($($T:ty)*) => {$(
        floats!(@ [] $T, $T, [f64; 3], [0.0; 3], 1, std::slice::from_mut, |float| float(0));
        floats!(@ [const K: usize] [$T; K], $T, [[f64; 3]; K], [[0.0; 3]; K], K, <[_; K]>::as_mut_slice, |float| std::array::from_fn(float));
    )*};
    (@ [$($K:tt)*] $Self:ty, $T:ty, $Partial:ty, $empty:expr, $count:expr, $slice:expr, |$float:ident| $from_fn:expr) => {
        impl<$($K)*> Floats for $Self {
            type Float = $T;
            type Partial = $Partial;

            const EMPTY: $Partial = $empty;
            const COUNT: usize = $count;

            #[inline(always)]
            fn floats(&mut self) -> &mut [$T] {
                $slice(self)
            }

            #[inline(always)]
            fn partials(partial: &mut $Partial) -> &mut [[f64; 3]] {
                $slice(partial)
            }

            #[inline(always)]
            fn from_fn($float: impl Fn(usize) -> $T) -> Self {
                $from_fn
            }
        }
    };
}

floats!(f32 f64);

impl<T: Floats> Fold<T, Exactly> for ExactSum {
    type Partial = T::Partial;

    const SPILL: usize = T::COUNT * T::Float::WORDS;

    #[inline(always)]
    fn empty(&self) -> T::Partial {
        T::EMPTY
    }

    #[inline(always)]
    unsafe fn absorb(&self, mut partial: T::Partial, mut term: T, spill: Words) -> T::Partial {
        for (k, (partial, &mut term)) in T::partials(&mut partial).iter_mut().zip(term.floats()).enumerate() {
            // SAFETY: `spill` has `SPILL` words, and component `k` has its own `WORDS` among them.
            *partial = unsafe { add::<T::Float>(*partial, term.into(), spill.skip(k * T::Float::WORDS)) };
        }
        partial
    }

    #[inline(always)]
    unsafe fn merge(&self, mut a: T::Partial, mut b: T::Partial, spill: Words) -> T::Partial {
        for (k, (a, b)) in T::partials(&mut a).iter_mut().zip(T::partials(&mut b)).enumerate() {
            // SAFETY: `spill` has `SPILL` words, and component `k` has its own `WORDS` among them.
            *a = b
                .iter()
                .fold(*a, |a, &term| unsafe { add::<T::Float>(a, term, spill.skip(k * T::Float::WORDS)) });
        }
        a
    }

    #[inline(always)]
    unsafe fn add_spilled(k: usize, word: i64, spill: Words) {
        let own = k % T::Float::WORDS;
        // SAFETY: `spill` has `SPILL` words, of which each component has its own `WORDS`.
        unsafe { spill.skip(k - own).add_word::<T::Float>(own, word) }
    }

    #[inline(always)]
    unsafe fn finish(&self, partial: T::Partial, spill: *const i64) -> T {
        T::from_fn(|k| {
            // SAFETY: `spill` has `SPILL` words, and nothing adds to them any more.
            let read = |word| unsafe { spill.add(k * T::Float::WORDS + word).read() };
            round(read, T::partials(&mut { partial })[k])
        })
    }
}

impl<T: Float> SealedOp<T, Exactly> for ExactSum {}

impl<T: Float> ScatterOp<T, Exactly> for ExactSum {
    type Arg<'a, const N: usize, L: Mapping> = ExactArg<'a, T, N, L>;

    fn pass<const N: usize, L: Mapping>(self, view: &mut Span<T, N, L>) -> ExactArg<'_, T, N, L> {
        ExactArg::new(view, round_into)
    }
}

fn round_into<T: Float, const N: usize>(
    space: &ExecutionSpace,
    label: &str,
    view: &mut Span<T, N, LayoutStride>,
    words: &Span<i64, 2>,
) -> Result<()> {
    let extents = view.extents();
    let elements = view.indices().order(crate::LayoutRight);
    space.parallel_for(label, elements, (view, words), move |index, (sum, words)| {
        let mut element = 0;
        each_axis!(axis < N, { element = element * extents[axis] + index[axis] });
        let words = words.lane(0, element);
        *sum = round(|word| words[word], [(*sum).into()]);
    })
}
