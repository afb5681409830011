//! Lanes: the elements along one axis of a view.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use einkorn_atomics::Element;
use einkorn_primitives::{Mode, each_axis, memory};
use einkorn_runtime::{Access, Buffer, ErrorKind, Result, error};

use crate::map::{Map, check, check_range};
use crate::sealed::Sealed;
use crate::{Arg, Bind, Drops, Raw, View};

/// `len` elements, `stride` apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strided<T> {
    start: *mut T,
    len: usize,
    stride: usize,
}

impl<T> Strided<T> {
    /// # Safety
    ///
    /// `index` is below `len`.
    #[inline(always)]
    unsafe fn element(&self, index: usize) -> *mut T {
        // SAFETY: it is the offset of an element.
        unsafe { self.start.add(index.unchecked_mul(self.stride)) }
    }

    #[inline(always)]
    #[track_caller]
    fn checked(&self, index: usize) -> *mut T {
        check(index, self.len);
        // SAFETY: just checked.
        unsafe { self.element(index) }
    }
}

/// All lanes along one axis: a view's extents and strides, with that axis moved to the end.
#[derive(Clone, Copy)]
pub struct Lanes<T, const N: usize> {
    start: *mut T,
    extents: [usize; N],
    strides: [usize; N],
}

impl<T, const N: usize> Lanes<T, N> {
    /// `along` is below `N`. Nothing is indexed by it, which would force a GPU to keep the map in memory.
    #[inline(always)]
    pub(crate) fn along(map: Map<T, N>, along: usize) -> Self {
        let Map { start, mut extents, mut strides } = map;
        each_axis!(axis < N, {
            if axis + 1 == N {
                strides[axis] = 1;
            }
        });
        each_axis!(axis < N, {
            if axis + 1 < N && axis >= along {
                extents.swap(axis, axis + 1);
                strides.swap(axis, axis + 1);
            }
        });
        Self { start, extents, strides }
    }

    /// The lane at the first `N - 1` numbers of `index`. Its elements are valid if those are in bounds.
    #[inline(always)]
    fn at(&self, index: [usize; N]) -> Strided<T> {
        let mut lane = Strided { start: self.start, len: 0, stride: 0 };
        each_axis!(axis < N, {
            if axis + 1 < N {
                // Wrapping, because lanes of length zero have no memory behind them.
                lane.start = lane.start.wrapping_add(index[axis].wrapping_mul(self.strides[axis]));
            } else {
                (lane.len, lane.stride) = (self.extents[axis], self.strides[axis]);
            }
        });
        lane
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked(&self, index: [usize; N]) -> Strided<T> {
        each_axis!(axis < N, {
            if axis + 1 < N {
                check(index[axis], self.extents[axis]);
            }
        });
        self.at(index)
    }
}

/// The elements along one axis of a view, from [`Read::lane`](crate::Read::lane).
#[derive(Clone, Copy, Debug)]
pub struct Lane<'k, T> {
    elements: Strided<T>,
    borrow: PhantomData<&'k [T]>,
}

impl<'k, T: Element> Lane<'k, T> {
    /// # Safety
    ///
    /// The elements are valid, and unchanged, for `'k`.
    #[inline(always)]
    pub(crate) unsafe fn new(elements: Strided<T>) -> Self {
        Self { elements, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.elements.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in order, with no check for each.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'k T> + ExactSizeIterator + Clone + use<'k, T> {
        let elements = self.elements;
        // SAFETY: the index is below the length, and `new` has the promise for the rest.
        (0..elements.len).map(move |index| unsafe { &*elements.element(index) })
    }
}

impl<T: Element> Index<usize> for Lane<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the address is an element's, which does not change.
        unsafe { &*self.elements.checked(index) }
    }
}

/// What a kernel gets for [`View::lanes_mut`]: the lane at this iteration's index, to read and write.
#[derive(Debug)]
pub struct LaneMut<'k, T> {
    elements: Strided<T>,
    borrow: PhantomData<&'k mut [T]>,
}

impl<T: Element> LaneMut<'_, T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.elements.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in order, with no check for each.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        // SAFETY: the shared borrow keeps the elements unchanged.
        unsafe { Lane::new(self.elements) }.iter()
    }

    /// The elements in order, to be changed.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> + ExactSizeIterator {
        let elements = self.elements;
        // SAFETY: each index comes once, is below the length, and has an element of its own.
        (0..elements.len).map(move |index| unsafe { &mut *elements.element(index) })
    }
}

impl<T: Element> Index<usize> for LaneMut<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the address is an element's, and the lane owns it.
        unsafe { &*self.elements.checked(index) }
    }
}

impl<T: Element> IndexMut<usize> for LaneMut<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: the address is an element's, and the lane owns it.
        unsafe { &mut *self.elements.checked(index) }
    }
}

/// The argument that [`View::lanes_mut`] makes.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct LanesArg<'a, T, const N: usize> {
    view: &'a mut View<T, N>,
    axis: usize,
}

impl<T: Element, const N: usize> View<T, N> {
    /// An argument that gives each iteration one lane along `axis`, as a [`LaneMut`].
    ///
    /// The range covers the other axes, in their order, so its rank is `N - 1`. For a matrix, axis 1
    /// gives rows and axis 0 columns. An axis that does not exist is an error at the launch.
    pub fn lanes_mut(&mut self, axis: usize) -> LanesArg<'_, T, N> {
        LanesArg { view: self, axis }
    }
}

impl<T, const N: usize> Sealed for LanesArg<'_, T, N> {}
impl<T, const N: usize> Sealed for Lanes<T, N> {}

impl<T: Element, const N: usize> Arg for LanesArg<'_, T, N> {
    type Raw = Lanes<T, N>;

    #[inline]
    fn raw(&self) -> Result<Self::Raw> {
        let axis = self.axis;
        if axis >= N {
            let message = format_args!("`lanes_mut({axis})` names no axis of a view of rank {N}");
            return Err(error(ErrorKind::ShapeMismatch, message));
        }
        Ok(Lanes::along(self.view.map, axis))
    }

    #[inline(always)]
    fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
        visit(&self.view.buffer, Access::Write);
    }
}

impl<T: Element, const N: usize> Raw for Lanes<T, N> {
    type Item<'k> = LaneMut<'k, T>;

    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        // SAFETY: the caller's promise.
        Self { start: unsafe { memory::global(self.start.cast()) }.cast(), ..self }
    }
}

impl<T: Element, const N: usize, I: Drops<N>> Bind<I> for Lanes<T, N> {
    #[inline(always)]
    fn check(&self, label: &str, end: I) -> Result<()> {
        check_range(label, &end.padded()[..N - 1], &self.extents[..N - 1])
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
        LaneMut { elements: self.at(index.padded()), borrow: PhantomData }
    }
}
