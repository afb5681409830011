//! `view.scatter(ExactSum)`: contributions go into an exact sum for each element, which is rounded once.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::internal::exact::{Float, Words};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, ExecutionSpace, Result, refuse_while_recording};

use crate::args::plain_bytes;
use crate::map::{Map, Placed};
use crate::sealed::Sealed;
use crate::{
    Arg, Bind, Borrowed, Coordinates, Int, LayoutStride, Mapping, Point, Raw, SealedArg, Span, View, ViewMut,
};

/// What a kernel gets for `view.scatter(ExactSum)`.
#[derive(Clone, Copy, Debug)]
pub struct ExactScatter<'k, T, const N: usize, X: Int = usize> {
    /// The first word of each element's sum. The next is as many words on as the view has elements.
    words: Map<i64, N, X>,
    mode: Mode,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Float, const N: usize, X: Int> ExactScatter<'_, T, N, X> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.words.extents
    }

    /// Adds `value` to the element at `index`, by the time that the launch ends.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn add(&self, index: impl Coordinates<N, X>, value: T) {
        let words =
            Words { start: self.words.checked(index.axes()), stride: self.words.len(), mode: self.mode };
        // SAFETY: the words were zeroed, and the launch reaches them only through this type.
        unsafe { words.add::<T>(value.into()) }
    }
}

/// Rounds each element's sum into it, given a space, a label, and the words by number and by element. That takes a
/// pattern, and those live above this crate.
type Round<T, const N: usize> =
    fn(&ExecutionSpace, &str, &mut Span<T, N, LayoutStride>, &Span<i64, 2>) -> Result<()>;

/// The argument that `view.scatter(ExactSum)` makes.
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

/// The argument, and its words.
pub struct BorrowedExact<'a, T: Float, const N: usize, L: Mapping>(ExactArg<'a, T, N, L>, View<i64, 2>);

pub struct RawExact<T, const N: usize, L: Mapping>(Placed<i64, N, <L::Int as Int>::Strided>, PhantomData<T>);

plain_bytes!(RawExact<T, const N, L: Mapping>);

impl<T: Float, const N: usize, L: Mapping> SealedArg for ExactArg<'_, T, N, L> {}

impl<'a, T: Float, const N: usize, L: Mapping> Arg for ExactArg<'a, T, N, L> {
    type Raw = RawExact<T, N, L>;
    type Borrowed = BorrowedExact<'a, T, N, L>;

    fn borrow_views(self) -> Result<Self::Borrowed> {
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
        RawExact(Placed(Map { start: self.1.map().start, extents, strides, origin }), PhantomData)
    }

    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        visit(&self.0.view.usage(Access::Write));
        visit(&self.1.usage(Access::Write));
    }

    fn verify(&mut self, label: &str) -> Result<()> {
        let Self(ExactArg { view, round }, words) = self;
        // SAFETY: they are the elements of the view, which is borrowed.
        let mut all = unsafe { ViewMut::new(view.parts.recast(view.map().part([0; N], view.extents()))) };
        round(words.space(), label, &mut all, words)
    }
}

impl<T: Float, const N: usize, L: Mapping> Raw for RawExact<T, N, L> {
    type Item<'k> = ExactScatter<'k, T, N, L::Int>;

    crate::in_teams!(joint);

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self(change.written(self.0), PhantomData)
    }
}

impl<T: Float, const N: usize, L: Mapping, I: Point> Bind<I> for RawExact<T, N, L> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        ExactScatter { words: self.0.0, mode, elements: PhantomData }
    }
}
