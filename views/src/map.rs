//! From indices to addresses.

use std::ops::Range;

use einkorn_primitives::panics::{out_of_bounds, out_of_range};
use einkorn_primitives::{each_axis, memory};
use einkorn_runtime::Form;

use crate::{Int, Mapping, Order, Point};

/// Where the elements of a view lie. A *position* is an index less the origin. Every position within the
/// extents has an element, and no offset overflows.
#[derive(Debug)]
#[repr(C)]
pub struct Map<T, const N: usize, X: Int = usize> {
    /// The element at position zero.
    pub(crate) start: *mut T,
    pub(crate) extents: [usize; N],
    /// In elements.
    pub(crate) strides: [isize; N],
    pub(crate) origin: [X::Origin; N],
}

/// A map whose strides suit the layout `L`.
///
/// Accessors do not know their layout. They get the stride that `L` fixes as a constant, which the optimiser
/// carries into the kernel.
#[repr(transparent)]
pub struct Placed<T, const N: usize, L: Mapping>(pub(crate) Map<T, N, L::Int>);

impl<T, const N: usize, X: Int> Clone for Map<T, N, X> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize, L: Mapping> Clone for Placed<T, N, L> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize, X: Int> Copy for Map<T, N, X> {}
impl<T, const N: usize, L: Mapping> Copy for Placed<T, N, L> {}

impl<T, const N: usize> Map<T, N> {
    #[inline(always)]
    pub(crate) fn new(start: *mut T, extents: [usize; N], strides: [isize; N]) -> Self {
        Self { start, extents, strides, origin: [(); N] }
    }
}

impl<T, const N: usize, X: Int> Map<T, N, X> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        let mut len = 1_usize;
        // It wraps only if a later extent is zero.
        each_axis!(axis < N, { len = len.wrapping_mul(self.extents[axis]) });
        len
    }

    /// The first index of each axis.
    #[inline(always)]
    pub(crate) fn first(&self) -> [X; N] {
        Point::from_fn(
            #[inline(always)]
            |axis| X::first(self.origin[axis]),
        )
    }

    #[inline(always)]
    pub(crate) fn position(&self, mut index: [usize; N]) -> [usize; N] {
        each_axis!(axis < N, { index[axis] = index[axis].wrapping_sub(X::first(self.origin[axis])) });
        index
    }

    /// # Safety
    ///
    /// `index` is the bits of an index in bounds.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, index: [usize; N]) -> *mut T {
        let (mut element, position) = (self.start, self.position(index));
        each_axis!(axis < N, {
            // SAFETY: each partial sum is the offset of an element.
            element = unsafe { element.offset((position[axis] as isize).unchecked_mul(self.strides[axis])) };
        });
        element
    }

    /// Panics unless the position along an axis is in bounds.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn check(&self, axis: usize, position: usize) {
        if position >= self.extents[axis] {
            self.fail(axis, position)
        }
    }

    #[inline(always)]
    #[track_caller]
    fn fail(&self, axis: usize, position: usize) -> ! {
        if const { size_of::<X::Origin>() == 0 } {
            out_of_bounds(position, self.extents[axis])
        } else {
            out_of_range(position, self.extents[axis], X::first(self.origin[axis]) as isize)
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked(&self, index: [usize; N]) -> *mut T {
        let position = self.position(index);
        each_axis!(axis < N, { self.check(axis, position[axis]) });
        // SAFETY: just checked.
        unsafe { self.element(index) }
    }

    /// The address at `position`, which need not have an element.
    #[inline(always)]
    fn address(&self, position: [usize; N]) -> *mut T {
        let mut address = self.start;
        each_axis!(axis < N, {
            address = address.wrapping_offset((position[axis] as isize).wrapping_mul(self.strides[axis]));
        });
        address
    }

    /// The box of these extents at `position`. Its elements are valid if it lies within the map.
    #[inline(always)]
    pub(crate) fn part(&self, position: [usize; N], extents: [usize; N]) -> Map<T, N> {
        Map::new(self.address(position), extents, self.strides)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn window(&self, corner: [usize; N], extents: [usize; N]) -> Map<T, N> {
        let position = self.position(corner);
        each_axis!(axis < N, {
            let (first, len, extent) = (position[axis], extents[axis], self.extents[axis]);
            if first > extent || len > extent.wrapping_sub(first) {
                self.fail(
                    axis,
                    if first > extent { first } else { first.saturating_add(len).wrapping_sub(1) },
                )
            }
        });
        self.part(position, extents)
    }

    /// The map with one axis moved to the end. Nothing is indexed by `along`, which would force a GPU to keep
    /// the map in memory.
    #[inline(always)]
    pub(crate) fn with_last(mut self, along: usize) -> Self {
        each_axis!(axis < N, {
            if axis + 1 < N && axis >= along {
                self.extents.swap(axis, axis + 1);
                self.strides.swap(axis, axis + 1);
                self.origin.swap(axis, axis + 1);
            }
        });
        self
    }

    /// The elements along the last axis, where the others are at `index`. They are valid if those are in bounds.
    #[inline(always)]
    pub(crate) fn row(&self, index: [usize; N]) -> Map<T, 1, X> {
        let (mut position, last) = (self.position(index), N.wrapping_sub(1));
        position[last] = 0;
        let (extents, strides, origin) = ([self.extents[last]], [self.strides[last]], [self.origin[last]]);
        Map { start: self.address(position), extents, strides, origin }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn lane(&self, along: usize, index: [usize; N]) -> Map<T, 1, X> {
        check(along, N);
        let moved = self.with_last(along);
        let position = moved.position(index);
        each_axis!(axis < N, {
            if axis + 1 < N {
                moved.check(axis, position[axis]);
            }
        });
        moved.row(index)
    }

    /// Whether the elements follow each other without gaps, with the last axis the fastest, or else the first.
    #[inline(always)]
    pub(crate) fn is_contiguous(&self, row_major: bool) -> bool {
        let (mut expected, mut fits) = (1_usize, true);
        each_axis!(depth < N, {
            let axis = if row_major { N - 1 - depth } else { depth };
            fits &= self.extents[axis] == 1 || self.strides[axis] == expected as isize;
            expected = expected.wrapping_mul(self.extents[axis]);
        });
        fits || expected == 0
    }

    /// The elements as one slice, if they are contiguous and row-major.
    #[inline(always)]
    pub(crate) fn slice(&self) -> Option<*mut [T]> {
        // An empty part may lie anywhere.
        let is_slice = self.is_contiguous(true) && !self.start.is_null();
        is_slice.then_some(std::ptr::slice_from_raw_parts_mut(self.start, self.len()))
    }

    /// The addresses that enclose the elements.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        let hull = self.hull();
        self.start.wrapping_offset(hull.start).addr()..self.start.wrapping_offset(hull.end).addr()
    }

    /// What a view must have in common with this one to stand in for it in a replay.
    pub(crate) fn form(&self) -> Form
    where
        T: 'static,
    {
        Form {
            element: std::any::TypeId::of::<[T; N]>(),
            extents: std::array::from_fn(|axis| *self.extents.get(axis).unwrap_or(&0)),
            strides: std::array::from_fn(|axis| *self.strides.get(axis).unwrap_or(&0)),
            origin: std::array::from_fn(|axis| self.origin.get(axis).map_or(0, |&origin| X::first(origin))),
            role: None,
        }
    }

    /// The offsets from the lowest element to behind the highest.
    #[inline]
    pub(crate) fn hull(&self) -> Range<isize> {
        let mut hull = 0..1_isize;
        each_axis!(axis < N, {
            let reach = (self.extents[axis] as isize).wrapping_sub(1).wrapping_mul(self.strides[axis]);
            hull = hull.start.wrapping_add(reach.min(0))..hull.end.wrapping_add(reach.max(0));
        });
        if self.extents.contains(&0) { 0..0 } else { hull }
    }
}

impl<T, const N: usize, L: Mapping> Placed<T, N, L> {
    /// The map, with what the layout says of it.
    #[inline(always)]
    pub(crate) fn known(self) -> Map<T, N, L::Int> {
        self.assuming(L::ORDER).0
    }

    #[inline(always)]
    fn assuming(mut self, order: Order) -> Self {
        match (order, self.0.strides.as_mut_slice()) {
            (Order::Right, [.., unit]) | (Order::Left, [unit, ..]) => *unit = 1,
            _ => {}
        }
        self
    }

    /// # Safety
    ///
    /// The caller is a lane, and the map is of device memory.
    #[inline(always)]
    pub(crate) unsafe fn global(mut self) -> Self {
        // SAFETY: the caller's promise.
        self.0.start = unsafe { memory::global(self.0.start.cast()) }.cast();
        self.assuming(const { L::ORDER.on(true) })
    }

    /// # Safety
    ///
    /// As for [`global`](Self::global), and the launch does not write the elements.
    #[inline(always)]
    pub(crate) unsafe fn read_only(mut self) -> Self {
        // SAFETY: the caller's promise.
        self.0.start = unsafe { memory::read_only(self.0.start.cast()) }.cast();
        self.assuming(const { L::ORDER.on(true) })
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn check(position: usize, extent: usize) {
    if position >= extent {
        out_of_bounds(position, extent)
    }
}
