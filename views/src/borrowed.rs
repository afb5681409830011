//! Views that borrow their elements, and the ways to get one.

use std::marker::PhantomData;

use einkorn_atomics::Element;
use einkorn_runtime::Result;

use crate::map::{Map, Placed};
use crate::slice::{Exactly, cut};
use crate::span::{Parts, holds_span};
use crate::{LayoutRight, Mapping, Slice, Sliced, Span, mismatch};

/// A shared borrow of some elements of a view, or of a Rust slice. It goes wherever `&view` goes.
///
/// Only this kind of view can give several indices one element; see [`restride`](Self::restride).
pub struct ViewRef<'a, T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    borrow: PhantomData<&'a [T]>,
}

/// An exclusive borrow of some elements of a view, or of a Rust slice. It goes wherever `&mut view` goes.
pub struct ViewMut<'a, T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    borrow: PhantomData<&'a mut [T]>,
}

holds_span!(ViewRef<'_, T, N, L>);
holds_span!(ViewMut<'_, T, N, L>, mutable);

impl<T, const N: usize, L: Mapping> Clone for ViewRef<'_, T, N, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize, L: Mapping> Copy for ViewRef<'_, T, N, L> {}

/// The layout `L` without an origin.
type Whole<L> = <L as Mapping>::Sliced<crate::layout::Kept, crate::layout::Kept>;

/// The two views that a split gives.
type Halves<'a, T, const N: usize, L> = (ViewMut<'a, T, N, Whole<L>>, ViewMut<'a, T, N, Whole<L>>);

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// All elements, as a value that can be reshaped and permuted.
    pub fn view(&self) -> ViewRef<'_, T, N, L> {
        // SAFETY: it borrows the span.
        unsafe { ViewRef::new(self.parts) }
    }

    /// Like [`view`](Self::view), to write.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, N, L> {
        // SAFETY: it borrows the span, which is mutable only if its elements are distinct.
        unsafe { ViewMut::new(self.parts) }
    }

    /// Some of the elements, indexed from zero: `u.slice((1..n, 3, (0..m).step_by(2)))`. See [`Slice`].
    ///
    /// # Errors
    ///
    /// If an index or a range is out of bounds.
    pub fn slice<S, const M: usize>(&self, slice: S) -> Result<ViewRef<'_, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        self.view().slice(slice)
    }

    /// Like [`slice`](Self::slice), to write.
    pub fn slice_mut<S, const M: usize>(&mut self, slice: S) -> Result<ViewMut<'_, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        self.view_mut().into_slice(slice)
    }

    /// The first `len` elements along `axis`, and the rest. One kernel may read the one and write the other.
    ///
    /// # Errors
    ///
    /// If the axis does not exist, or is shorter.
    pub fn split_at_mut(&mut self, axis: usize, len: usize) -> Result<Halves<'_, T, N, L>> {
        self.view_mut().into_split_at(axis, len)
    }
}

impl<'a, T: Element, const N: usize, L: Mapping> ViewRef<'a, T, N, L> {
    /// # Safety
    ///
    /// The elements may be read for `'a`.
    pub(crate) unsafe fn new(parts: Parts<T, N, L>) -> Self {
        Self { parts, borrow: PhantomData }
    }

    /// Like [`Span::slice`], for as long as the view that this one borrows.
    pub fn slice<S, const M: usize>(self, slice: S) -> Result<ViewRef<'a, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        // SAFETY: they are some of the elements.
        Ok(unsafe { ViewRef::new(self.parts.narrow(cut(self.map(), slice.cuts())?)) })
    }
}

impl<'a, T: Element, const N: usize, L: Mapping> ViewMut<'a, T, N, L> {
    /// # Safety
    ///
    /// The elements are distinct, and this view's alone for `'a`.
    pub(crate) unsafe fn new(parts: Parts<T, N, L>) -> Self {
        Self { parts, borrow: PhantomData }
    }

    /// Like [`Span::slice_mut`], for as long as the view that this one borrows.
    pub fn into_slice<S, const M: usize>(self, slice: S) -> Result<ViewMut<'a, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        // SAFETY: they are some of the elements, each once.
        Ok(unsafe { ViewMut::new(self.parts.narrow(cut(self.map(), slice.cuts())?)) })
    }

    /// Like [`Span::split_at_mut`], for as long as the view that this one borrows.
    pub fn into_split_at(self, axis: usize, len: usize) -> Result<Halves<'a, T, N, L>> {
        let (map, extents) = (self.map(), self.extents());
        let Some(rest) = extents.get(axis).and_then(|extent| extent.checked_sub(len)) else {
            return Err(mismatch!(
                "a view with extents {extents:?} cannot be split after {len} along axis {axis}"
            ));
        };
        let (mut low, mut high, mut middle) = (extents, extents, [0; N]);
        (low[axis], high[axis], middle[axis]) = (len, rest, len);
        let [low, high] = [map.part([0; N], low), map.part(middle, high)].map(|half| self.parts.narrow(half));
        // SAFETY: each element is in one half.
        Ok(unsafe { (ViewMut::new(low), ViewMut::new(high)) })
    }
}

/// Elements that no buffer holds are in host memory, where every launch and copy ends before it returns.
pub(crate) fn foreign<T>(start: *mut T, len: usize) -> Parts<T, 1, LayoutRight> {
    // Only elements of no size can be more, and an index must fit an `isize`.
    Parts {
        placed: Placed(Map::new(start, [len.min(isize::MAX as usize)], [1])),
        buffer: None,
        is_whole: false,
        is_recast: false,
    }
}

/// A Rust slice, for the kernels of a CPU space and for copies.
impl<'a, T: Element> From<&'a [T]> for ViewRef<'a, T, 1> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: it has the slice's borrow.
        unsafe { Self::new(foreign(elements.as_ptr().cast_mut(), elements.len())) }
    }
}

/// A Rust slice, for the kernels of a CPU space and for copies.
impl<'a, T: Element> From<&'a mut [T]> for ViewMut<'a, T, 1> {
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: it has the slice's borrow.
        unsafe { Self::new(foreign(elements.as_mut_ptr(), elements.len())) }
    }
}
