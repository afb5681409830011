//! Views that borrow their elements, and the methods that make them.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Range;

use einkorn_atomics::Data;
use einkorn_runtime::Result;

use crate::map::Map;
use crate::slice::{Exactly, cut};
use crate::span::{Parts, holds_span};
use crate::{Drops, Int, LayoutRight, LayoutStride, Mapping, Slice, Sliced, Span, always_copy, mismatch};

/// A shared borrow of some elements of a view, or of a Rust slice. It can be used wherever `&view` can.
///
/// This is the only kind of view in which several indices can share an element; see [`restride`](Self::restride).
///
/// ```
/// # use einkorn::{ViewRef, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let numbers = [1, 2, 3, 4, 5, 6];
/// let matrix = ViewRef::from(&numbers[..]).reshape([2, 3])?;
/// let transpose = View::uninit(&space, [3, 2])?.copy_from(&matrix.permute([1, 0])?)?;
/// assert_eq!(transpose.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "Unmanaged")]
pub struct ViewRef<'a, T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    borrow: PhantomData<&'a [T]>,
}

/// An exclusive borrow of some elements of a view, or of a Rust slice. It can be used wherever `&mut view` can.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let mut a = View::<usize, 2>::zeros(&space, [2, 3])?;
/// let last_row = a.slice_mut((1, ..))?;
/// space.parallel_for("count", 0..3, last_row, |j, a| *a = j + 1)?;
/// assert_eq!(a.to_vec()?, [0, 0, 0, 1, 2, 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub struct ViewMut<'a, T, const N: usize, L: Mapping = LayoutRight> {
    pub(crate) parts: Parts<T, N, L>,
    borrow: PhantomData<&'a mut [T]>,
}

holds_span!(ViewRef<'_, T, N, L>);
holds_span!(ViewMut<'_, T, N, L>, mutable);
always_copy!([T, const N: usize, L: Mapping] ViewRef<'_, T, N, L>);

/// The layout `L` without an origin.
type Whole<L> = <L as Mapping>::Sliced<crate::layout::Kept, crate::layout::Kept>;

/// The two views that a split returns.
type Halves<'a, T, const N: usize, L> = (ViewMut<'a, T, N, Whole<L>>, ViewMut<'a, T, N, Whole<L>>);

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    /// Borrows all elements as a [`ViewRef`], which can be reshaped and permuted.
    pub fn view(&self) -> ViewRef<'_, T, N, L> {
        // SAFETY: the result borrows the span, which keeps the elements valid and unchanged.
        unsafe { ViewRef::new(self.parts) }
    }

    /// Like [`view`](Self::view), for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, N, L> {
        // SAFETY: the result borrows the span exclusively, and a span is only mutable if its elements are distinct.
        unsafe { ViewMut::new(self.parts) }
    }

    /// Borrows some of the elements, indexed from zero: `u.slice((1..n, 3, (0..m).step_by(2)))`. See [`Slice`] for the
    /// forms and an example.
    ///
    /// # Errors
    ///
    /// If an index or a range is out of bounds.
    #[doc(alias = "subview")]
    pub fn slice<S, const M: usize>(&self, slice: S) -> Result<ViewRef<'_, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        self.view().slice(slice)
    }

    /// Like [`slice`](Self::slice), for writing. See [`ViewMut`] for an example.
    pub fn slice_mut<S, const M: usize>(&mut self, slice: S) -> Result<ViewMut<'_, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        self.view_mut().into_slice(slice)
    }

    /// Splits the view into its first `len` indices along `axis`, and the rest. One kernel may read one half and write
    /// the other.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::from_slice(&space, [4], &[1, 2, 0, 0])?;
    /// let (low, high) = x.split_at_mut(0, 2)?;
    /// space.parallel_for("tenfold", 0..2, (&low, high), |i, (low, high)| *high = 10 * low[i])?;
    /// assert_eq!(x.to_vec()?, [1, 2, 10, 20]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the axis does not exist, or is shorter than `len`.
    pub fn split_at_mut(&mut self, axis: usize, len: usize) -> Result<Halves<'_, T, N, L>> {
        self.view_mut().into_split_at(axis, len)
    }

    /// Splits the view into its `K` slices of one rank less along `axis`, such as the components of a field. One kernel may read
    /// some and write others.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut u = View::from_slice(&space, [3, 2], &[2.0, 4.0, 3.0, 5.0, 0.0, 0.0])?;
    /// let [density, speed, momentum] = u.components_mut(0)?;
    /// space.parallel_for("momentum", 0..2, (&density, &speed, momentum), |i, (rho, v, m)| *m = rho[i] * v[i])?;
    /// assert_eq!(u.slice((2, ..))?.to_vec()?, [6.0, 20.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless the view has that axis, and its extent is `K`.
    pub fn components_mut<const K: usize, const M: usize>(
        &mut self,
        axis: usize,
    ) -> Result<[ViewMut<'_, T, M, <L::Int as Int>::Strided>; K]>
    where
        [usize; M]: Drops<N>,
    {
        if self.extents().get(axis) != Some(&K) {
            return Err(mismatch!("{self:?} does not have {K} components along axis {axis}"));
        }
        let Map { start, extents, strides, origin } = self.map().with_last(axis);
        let (step, extents, strides, origin) =
            (strides[M], from_fn(|a| extents[a]), from_fn(|a| strides[a]), from_fn(|a| origin[a]));
        let component = |k: usize| Map {
            start: start.wrapping_offset((k as isize).wrapping_mul(step)),
            extents,
            strides,
            origin,
        };
        // SAFETY: each element is in exactly one component, and the result borrows the span exclusively.
        Ok(from_fn(|k| unsafe { ViewMut::new(self.parts.narrow(component(k))) }))
    }
}

impl<'a, T: Data, const N: usize, L: Mapping> ViewRef<'a, T, N, L> {
    /// # Safety
    ///
    /// The elements and their buffer are valid for `'a`, and nothing else writes the elements meanwhile.
    pub(crate) unsafe fn new(parts: Parts<T, N, L>) -> Self {
        Self { parts, borrow: PhantomData }
    }

    /// Like [`Span::slice`], but the result may outlive `self`: it borrows the original view.
    pub fn slice<S, const M: usize>(self, slice: S) -> Result<ViewRef<'a, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        // SAFETY: `cut` checked the bounds, so the slice is a subset of the elements that `self` borrows.
        Ok(unsafe { ViewRef::new(self.parts.narrow(cut(self.map(), slice.cuts())?)) })
    }
}

impl<'a, T: Data, const N: usize, L: Mapping> ViewMut<'a, T, N, L> {
    /// # Safety
    ///
    /// The elements and their buffer are valid for `'a`, no two indices share an element, and nothing else accesses the
    /// elements meanwhile.
    pub(crate) unsafe fn new(parts: Parts<T, N, L>) -> Self {
        Self { parts, borrow: PhantomData }
    }

    /// Like [`Span::slice_mut`], but consumes `self`, so that the result borrows the original view.
    pub fn into_slice<S, const M: usize>(self, slice: S) -> Result<ViewMut<'a, T, M, Sliced<S, N, L>>>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        // SAFETY: `cut` checked the bounds, and takes each of the elements that `self` borrowed at most once.
        Ok(unsafe { ViewMut::new(self.parts.narrow(cut(self.map(), slice.cuts())?)) })
    }

    /// Like [`Span::split_at_mut`], but consumes `self`, so that the results borrow the original view.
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
        // SAFETY: each element that `self` borrowed is in exactly one half.
        Ok(unsafe { (ViewMut::new(low), ViewMut::new(high)) })
    }
}

/// Describes `len` elements in host memory that einkorn did not allocate. They need no buffer to track their uses,
/// since every launch and copy on such memory ends before its call returns.
pub(crate) fn foreign<T>(start: *mut T, len: usize) -> Parts<T, 1, LayoutRight> {
    // An index must fit an `isize`. Only a slice of zero-sized elements can be longer.
    Parts::new(Map::new(start, [len.min(isize::MAX as usize)], [1]), None)
}

/// Views a Rust slice, for copies and for the kernels of a CPU space.
impl<'a, T: Data> From<&'a [T]> for ViewRef<'a, T, 1> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: the view takes over the slice's borrow.
        unsafe { Self::new(foreign(elements.as_ptr().cast_mut(), elements.len())) }
    }
}

/// Views a Rust slice, for copies and for the kernels of a CPU space.
impl<'a, T: Data> From<&'a mut [T]> for ViewMut<'a, T, 1> {
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: the view takes over the slice's exclusive borrow.
        unsafe { Self::new(foreign(elements.as_mut_ptr(), elements.len())) }
    }
}

/// A box of zero-based positions, in a view of any rank and origin. Panics if it is out of bounds.
pub fn positions<T: Data, const N: usize, L: Mapping>(
    view: &Span<T, N, L>,
    ranges: [Range<usize>; N],
) -> ViewRef<'_, T, N, LayoutStride> {
    assert!(
        ranges.iter().zip(view.extents()).all(|(range, len)| range.start <= range.end && range.end <= len)
    );
    let map = view.map().part(ranges.each_ref().map(|range| range.start), ranges.map(|range| range.len()));
    // SAFETY: the box lies within the view, which the result borrows.
    unsafe { ViewRef::new(view.parts.narrow(map)) }
}

/// Like [`positions`], for writing.
pub fn positions_mut<T: Data, const N: usize, L: Mapping>(
    view: &mut Span<T, N, L>,
    ranges: [Range<usize>; N],
) -> ViewMut<'_, T, N, LayoutStride> {
    // SAFETY: the result borrows the view exclusively.
    unsafe { ViewMut::new(positions(view, ranges).parts) }
}
