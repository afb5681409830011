//! `view.scatter(ExactSum)`: contributions go into an exact sum for each element, which is rounded once.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::internal::exact::{Float, Words};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, ExecutionSpace, Result, refuse_while_recording};

use crate::access::extents_method;
use crate::args::impl_raw;
use crate::map::{LayoutMap, Map};
use crate::sealed::Sealed;
use crate::{
    Arg, Bind, Borrowed, Int, LayoutStride, Mapping, Point, SealedArg, Span, Subscript, View, ViewMut,
};

/// Adds to any element of a view without rounding, so that the result does not depend on the order of the additions. A
/// kernel gets it for the argument `view.scatter(ExactSum)`.
///
/// ```
/// # use einkorn::{ExactSum, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let terms = View::from_slice(&space, [3], &[1e100, 1.0, -1e100])?;
/// let mut total = View::<f64, 1>::zeros(&space, [1])?;
/// space.parallel_for("add", 0..3, (&terms, total.scatter(ExactSum)), |i, (terms, total)| total.add(0, terms[i]))?;
/// assert_eq!(total.to_vec()?, [1.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ExactScatter<'k, T, const N: usize, X: Int = usize> {
    /// The first word of each element's accumulator. The stride between its words is the view's number of elements.
    words: Map<i64, N, X>,
    mode: Mode,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Float, const N: usize, X: Int> ExactScatter<'_, T, N, X> {
    extents_method!(words);

    /// Adds `value` to the element at `index`. The view holds the result once the launch has ended.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn add(&self, index: impl Subscript<N, X>, value: T) {
        let words =
            Words { start: self.words.checked(index.bits()), stride: self.words.len(), mode: self.mode };
        // SAFETY: `borrow_views` allocated `T::WORDS` zeroed words for each element, which only this method accesses.
        unsafe { words.add::<T>(value.into()) }
    }
}

/// A function that rounds each element's accumulator into the element. It takes a space, a label, the view, and the
/// words, indexed by `[word, element]`. Rounding takes a pattern, so the crate `einkorn` supplies the function.
type Round<T, const N: usize> =
    fn(&ExecutionSpace, &str, &mut Span<T, N, LayoutStride>, &Span<i64, 2>) -> Result<()>;

/// The argument that `view.scatter(ExactSum)` makes. See [`ExactScatter`] for an example.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct ExactArg<'a, T: Float, const N: usize, L: Mapping = crate::LayoutRight> {
    view: &'a mut Span<T, N, L>,
    round: Round<T, N>,
}

impl<'a, T: Float, const N: usize, L: Mapping> ExactArg<'a, T, N, L> {
    #[doc(hidden)]
    pub fn new(view: &'a mut Span<T, N, L>, round: Round<T, N>) -> Self {
        Self { view, round }
    }
}

/// The argument, and the words of its accumulators.
pub struct BorrowedExact<'a, T: Float, const N: usize, L: Mapping>(ExactArg<'a, T, N, L>, View<i64, 2>);

/// The first word of each element's accumulator.
pub struct RawExact<T, const N: usize, L: Mapping>(
    LayoutMap<i64, N, <L::Int as Int>::Strided>,
    PhantomData<T>,
);

impl<T: Float, const N: usize, L: Mapping> SealedArg for ExactArg<'_, T, N, L> {}

impl<'a, T: Float, const N: usize, L: Mapping> Arg for ExactArg<'a, T, N, L> {
    type Raw = RawExact<T, N, L>;

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        refuse_while_recording("a scatter with `ExactSum`")?;
        let own = self.view.buffer().map(|buffer| buffer.space());
        let own = own.filter(|space| self.view.device().is_some() || !space.is_gpu());
        let space = own.map_or_else(|| ExecutionSpace::open("serial"), |space| Ok(space.clone()))?;
        let words = View::zeros(&space, [T::WORDS, self.view.len()])?;
        Ok(BorrowedExact(self, words))
    }
}

impl<T: Float, const N: usize, L: Mapping> Sealed for BorrowedExact<'_, T, N, L> {}

impl<T: Float, const N: usize, L: Mapping> Borrowed for BorrowedExact<'_, T, N, L> {
    type Raw = RawExact<T, N, L>;

    fn raw(&self) -> Self::Raw {
        let Map { extents, origin, .. } = *self.0.view.map();
        let behind =
            |axis: usize| extents[axis + 1..].iter().fold(1, |len: usize, &extent| len.wrapping_mul(extent));
        let strides = std::array::from_fn(|axis| behind(axis) as isize);
        RawExact(LayoutMap(Map { start: self.1.map().start, extents, strides, origin }), PhantomData)
    }

    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        visit(&self.0.view.usage(Access::Write));
        visit(&self.1.usage(Access::Write));
    }

    fn verify(&mut self, label: &str) -> Result<()> {
        let Self(ExactArg { view, round }, words) = self;
        // SAFETY: `all` has the elements of `view`, which the argument borrows exclusively.
        let mut all = unsafe { ViewMut::new(view.parts.recast(view.map().part([0; N], view.extents()))) };
        round(words.space(), label, &mut all, words)
    }
}

impl_raw! {
    [T: Float, const N: usize, L: Mapping] RawExact<T, N, L> => ExactScatter<'k, T, N, L::Int>, joint;
    map_views: |self, change| Self(change.written(self.0), PhantomData);
}

impl<T: Float, const N: usize, L: Mapping, I: Point> Bind<I> for RawExact<T, N, L> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        ExactScatter { words: self.0.0, mode, elements: PhantomData }
    }
}
