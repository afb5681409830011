//! The accessors for plain loads and stores, in a kernel or on the host.

use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

use einkorn_atomics::Data;

use crate::map::Map;
use crate::slice::{Exactly, cut_or_panic};
use crate::{Coordinates, Drops, Int, Slice, Subscript};

/// Read access to a view's elements: `read[[i, j]]`, or `read[i]` at rank 1, or `*read` at rank 0. A kernel gets it for
/// the argument `&view`, whatever the layout.
///
/// An index out of bounds panics, on every back end.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 2], &[1.0, 2.0, 3.0, 4.0])?;
/// let trace = space.parallel_reduce("trace", 0..2, &a, Sum, |i, a| a[[i, i]])?;
/// assert_eq!(trace, 5.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("RandomAccess", "__ldg"))]
#[derive(Clone, Copy, Debug)]
pub struct Read<'k, T, const N: usize, X: Int = usize> {
    pub(crate) map: Map<T, N, X>,
    elements: PhantomData<&'k [T]>,
}

/// Read and write access to elements, indexed like a [`Read`]. A kernel gets it for its own lane, chunk or segment of a
/// view, and the host from [`Span::host_mut`](crate::Span::host_mut) or a [`Mirror`](crate::Mirror).
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let mut identity = View::<f64, 2>::zeros(&space, [2, 2])?;
/// space.parallel_for("diagonal", 0..2, identity.lanes_mut(1), |i, mut row| row[i] = 1.0)?;
/// assert_eq!(identity.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
pub struct Write<'k, T, const N: usize, X: Int = usize> {
    pub(crate) map: Map<T, N, X>,
    elements: PhantomData<&'k mut [T]>,
}

/// The elements along one axis of a view, such as a row or a column. See [`Read::lane`] for an example.
pub type Lane<'k, T, X = usize> = Read<'k, T, 1, X>;

/// A [`Lane`] that can be written. See [`Span::lanes_mut`](crate::Span::lanes_mut) for an example.
pub type LaneMut<'k, T, X = usize> = Write<'k, T, 1, X>;

// SAFETY: a `Read` is a shared borrow of elements, and every `Data` is `Sync`.
unsafe impl<T: Data, const N: usize, X: Int> Send for Read<'_, T, N, X> {}
// SAFETY: a `Read` cannot write its elements.
unsafe impl<T: Data, const N: usize, X: Int> Sync for Read<'_, T, N, X> {}

/// Defines `extents` for a type whose [`Map`] is at `self.$map`.
macro_rules! extents_method {
    ($($map:tt)*) => {
        /// The length of each axis.
        #[doc(alias = "extent")]
        #[inline(always)]
        pub fn extents(&self) -> [usize; N] {
            self.$($map)*.extents
        }
    };
}

/// Defines `len` and `is_empty` for a type whose [`Map`] is at `self.$map`.
macro_rules! len_methods {
    ($($map:tt)*) => {
        /// The number of elements.
        #[inline(always)]
        pub fn len(&self) -> usize {
            self.$($map)*.len()
        }

        /// Whether there are no elements, because an extent is zero.
        #[inline(always)]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }
    };
}

pub(crate) use {extents_method, len_methods};

impl<'k, T: Data, const N: usize, X: Int> Read<'k, T, N, X> {
    /// # Safety
    ///
    /// The elements are valid, and unchanged, for `'k`.
    #[inline(always)]
    pub(crate) unsafe fn new(map: Map<T, N, X>) -> Self {
        Self { map, elements: PhantomData }
    }

    extents_method!(map);
    len_methods!(map);

    /// Returns all elements as a slice, if they are row-major and without gaps.
    #[inline(always)]
    pub fn as_slice(&self) -> Option<&'k [T]> {
        // SAFETY: the slice covers exactly this accessor's elements, which stay unchanged for `'k`.
        self.map.slice().map(|slice| unsafe { &*slice })
    }

    /// Returns the elements along `axis`, with the other axes fixed at `index`. For a matrix, `lane(1, i)` is row `i`,
    /// and `lane(0, j)` is column `j`.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let mut sums = View::<i32, 1>::zeros(&space, [3])?;
    /// space.parallel_for("column sums", 0..3, (&a, &mut sums), |j, (a, sum)| *sum = a.lane(0, j).iter().sum())?;
    /// assert_eq!(sums.to_vec()?, [5, 7, 9]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis does not exist, or the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn lane(&self, axis: usize, index: impl Drops<N, X>) -> Lane<'k, T, X> {
        // SAFETY: `Map::lane` checked the bounds, so the lane is a subset of this accessor's elements.
        unsafe { Read::new(self.map.lane(axis, index.padded())) }
    }

    /// Returns the box of elements that starts at `corner` and has these extents, indexed from zero. If the extents and
    /// the indices into the window are constants, this call makes the only bounds check.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let u = View::from_slice(&space, [5], &[0.0, 1.0, 4.0, 9.0, 16.0])?;
    /// let mut curvature = View::<f64, 1>::zeros(&space, [3])?;
    /// space.parallel_for("stencil", 0..3, (&u, &mut curvature), |i, (u, curvature)| {
    ///     let u = u.window(i, 3);
    ///     *curvature = u[0] - 2.0 * u[1] + u[2];
    /// })?;
    /// assert_eq!(curvature.to_vec()?, [2.0; 3]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the box is not within the view.
    #[inline(always)]
    #[track_caller]
    pub fn window(&self, corner: impl Coordinates<N, X>, extents: impl Coordinates<N>) -> Read<'k, T, N> {
        // SAFETY: `Map::window` checked the bounds, so the window is a subset of this accessor's elements.
        unsafe { Read::new(self.map.window(corner.axes(), extents.axes())) }
    }

    /// Returns a subview, indexed from zero. It takes what [`Span::slice`](crate::Span::slice) takes on the host.
    ///
    /// ```
    /// # use einkorn::{Read, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// fn trace(a: Read<i32, 2>) -> i32 {
    ///     a[[0, 0]] + a[[1, 1]]
    /// }
    ///
    /// let matrices = View::from_slice(&space, [2, 2, 2], &[1, 2, 3, 4, 5, 6, 7, 8])?;
    /// let most = space.parallel_reduce("traces", 0..2, &matrices, Max, |m, all| trace(all.slice((m, .., ..))))?;
    /// assert_eq!(most, 13);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the slice is not within the view.
    #[doc(alias = "subview")]
    #[inline(always)]
    #[track_caller]
    pub fn slice<const M: usize>(&self, slice: impl Slice<N, X, Rank = Exactly<M>>) -> Read<'k, T, M> {
        // SAFETY: the bounds are checked, so the slice is a subset of this accessor's elements.
        unsafe { Read::new(cut_or_panic(&self.map, slice.cuts())) }
    }

    /// Returns an element without checking the bounds.
    ///
    /// # Safety
    ///
    /// `index` is in bounds.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, index: impl Subscript<N, X>) -> &'k T {
        // SAFETY: the caller ensures that `index` is in bounds, and the elements stay unchanged for `'k`.
        unsafe { &*self.map.element(index.bits()) }
    }
}

impl<T: Data, const N: usize, X: Int> Write<'_, T, N, X> {
    /// # Safety
    ///
    /// For the accessor's lifetime, the elements are valid, no two indices share one, and nothing else accesses them.
    #[inline(always)]
    pub(crate) unsafe fn new(map: Map<T, N, X>) -> Self {
        Self { map, elements: PhantomData }
    }

    extents_method!(map);
    len_methods!(map);

    /// Borrows the same elements for reading.
    #[inline(always)]
    pub fn as_read(&self) -> Read<'_, T, N, X> {
        // SAFETY: the shared borrow of `self` keeps the elements unchanged.
        unsafe { Read::new(self.map) }
    }

    /// Returns all elements as a slice, if they are row-major and without gaps.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: the slice covers exactly this accessor's elements, and borrows `self` exclusively.
        self.map.slice().map(|slice| unsafe { &mut *slice })
    }

    /// Writes an element, which need not be initialised.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn put(&mut self, index: impl Subscript<N, X>, value: T) {
        // SAFETY: `checked` returns the address of an element, to which this accessor has exclusive access.
        unsafe { self.map.checked(index.bits()).write(value) }
    }

    /// Like [`Read::lane`], for writing.
    #[inline(always)]
    #[track_caller]
    pub fn lane_mut(&mut self, axis: usize, index: impl Drops<N, X>) -> LaneMut<'_, T, X> {
        // SAFETY: `Map::lane` checked the bounds, and the lane borrows `self` exclusively.
        unsafe { Write::new(self.map.lane(axis, index.padded())) }
    }

    /// Like [`Read::window`], for writing.
    #[inline(always)]
    #[track_caller]
    pub fn window_mut(
        &mut self,
        corner: impl Coordinates<N, X>,
        extents: impl Coordinates<N>,
    ) -> Write<'_, T, N> {
        // SAFETY: `Map::window` checked the bounds, and the window borrows `self` exclusively.
        unsafe { Write::new(self.map.window(corner.axes(), extents.axes())) }
    }

    /// Like [`Read::slice`], for writing.
    #[inline(always)]
    #[track_caller]
    pub fn slice_mut<const M: usize>(
        &mut self,
        slice: impl Slice<N, X, Rank = Exactly<M>>,
    ) -> Write<'_, T, M> {
        // SAFETY: the bounds are checked, a slice takes no element twice, and it borrows `self` exclusively.
        unsafe { Write::new(cut_or_panic(&self.map, slice.cuts())) }
    }

    /// Returns an element without checking the bounds.
    ///
    /// # Safety
    ///
    /// `index` is in bounds.
    #[inline(always)]
    pub unsafe fn get_unchecked_mut(&mut self, index: impl Subscript<N, X>) -> &mut T {
        // SAFETY: the caller ensures that `index` is in bounds, and the result borrows `self` exclusively.
        unsafe { &mut *self.map.element(index.bits()) }
    }
}

impl<'k, T: Data, X: Int> Lane<'k, T, X> {
    /// Returns the number of leading elements that `is_before` accepts, by a binary search. All elements that it
    /// accepts must come before all that it rejects.
    #[inline(always)]
    pub fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let (map, mut first, mut len) =
            (Map::new(self.map.start, self.map.extents, self.map.strides), 0, self.len());
        while len > 0 {
            let half = len / 2;
            // SAFETY: `half < len`, and `first + len` never exceeds the extent.
            if is_before(unsafe { &*map.element([first + half]) }) {
                first += len - half;
            }
            len = half;
        }
        first
    }

    /// Iterates over the elements in order, without a bounds check for each.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'k T> + ExactSizeIterator + Clone + use<'k, T, X> {
        let map = Map::new(self.map.start, self.map.extents, self.map.strides);
        // SAFETY: each position is in bounds.
        (0..self.len()).map(move |position| unsafe { &*map.element([position]) })
    }
}

impl<T: Data, X: Int> LaneMut<'_, T, X> {
    /// Iterates over the elements in order, without a bounds check for each.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        self.as_read().iter()
    }

    /// Like [`iter`](Self::iter), for writing.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> + ExactSizeIterator {
        let map = Map::new(self.map.start, self.map.extents, self.map.strides);
        // SAFETY: each position is in bounds, is visited once, and has an element of its own.
        (0..self.len()).map(move |position| unsafe { &mut *map.element([position]) })
    }
}

impl<T: Data, X: Int> Deref for Read<'_, T, 0, X> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a view of rank 0 has exactly one element, at `start`.
        unsafe { &*self.map.start }
    }
}

macro_rules! index {
    ($($Accessor:ident)*) => {$(
        impl<T: Data, const N: usize, X: Int, I: Subscript<N, X>> Index<I> for $Accessor<'_, T, N, X> {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn index(&self, index: I) -> &T {
                // SAFETY: `checked` returns the address of an element, which cannot change while `self` is borrowed.
                unsafe { &*self.map.checked(index.bits()) }
            }
        }
    )*};
}

index!(Read Write);

impl<T: Data, const N: usize, X: Int, I: Subscript<N, X>> IndexMut<I> for Write<'_, T, N, X> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        // SAFETY: `checked` returns the address of an element, to which this accessor has exclusive access.
        unsafe { &mut *self.map.checked(index.bits()) }
    }
}
