//! Maps indices to addresses.

use std::ops::Range;

use einkorn_primitives::panics::{out_of_bounds, out_of_range};
use einkorn_primitives::{each_axis, memory};
use einkorn_runtime::Form;

use crate::{Int, Mapping, Order, Point, always_copy};

/// The address, extents and strides of a view's elements. A *position* is an index minus the origin, and so starts at
/// zero. Every position within the extents has an element, and no offset overflows.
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
/// The type of an accessor does not name its layout. Instead, [`with_unit_stride`](Self::with_unit_stride) writes the
/// unit stride of `L` into the map as a constant, which the optimiser propagates into the kernel.
#[repr(transparent)]
pub struct LayoutMap<T, const N: usize, L: Mapping>(pub(crate) Map<T, N, L::Int>);

always_copy!([T, const N: usize, X: Int] Map<T, N, X>);
always_copy!([T, const N: usize, L: Mapping] LayoutMap<T, N, L>);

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
        // The product overflows only if a later extent is zero, and is then still right.
        each_axis!(axis < N, { len = len.wrapping_mul(self.extents[axis]) });
        len
    }

    /// Returns the first index of each axis.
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

    /// Returns the address of an element, without checking the bounds.
    ///
    /// # Safety
    ///
    /// `index` holds the bits of an index that is in bounds.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, index: [usize; N]) -> *mut T {
        let (mut element, position) = (self.start, self.position(index));
        each_axis!(axis < N, {
            // SAFETY: the index is in bounds, so each partial sum is the offset of an element, and cannot overflow.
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
    pub(crate) fn fail(&self, axis: usize, position: usize) -> ! {
        if const { size_of::<X::Origin>() == 0 } {
            out_of_bounds(position, self.extents[axis])
        } else {
            out_of_range(position, self.extents[axis], X::first(self.origin[axis]) as isize)
        }
    }

    /// Returns the address of an element. Panics if the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked(&self, index: [usize; N]) -> *mut T {
        let position = self.position(index);
        each_axis!(axis < N, { self.check(axis, position[axis]) });
        // SAFETY: the position was just checked along every axis.
        unsafe { self.element(index) }
    }

    /// Returns the address of `position`, which may be out of bounds.
    #[inline(always)]
    fn address(&self, position: [usize; N]) -> *mut T {
        let mut address = self.start;
        each_axis!(axis < N, {
            address = address.wrapping_offset((position[axis] as isize).wrapping_mul(self.strides[axis]));
        });
        address
    }

    /// Returns the box that starts at `position` and has these extents. The result is valid only if the box lies within
    /// the map.
    #[inline(always)]
    pub(crate) fn part(&self, position: [usize; N], extents: [usize; N]) -> Map<T, N> {
        Map::new(self.address(position), extents, self.strides)
    }

    /// Like [`part`](Self::part), but takes an index, and panics unless the box lies within the map.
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

    /// Returns the map with the axis `along` moved to the end. No array is indexed by `along`, since a dynamic index
    /// would force a GPU to keep the map in local memory.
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

    /// Returns the lane along the last axis, with the other axes fixed at `index`. The result is valid only if `index`
    /// is in bounds along those axes.
    #[inline(always)]
    pub(crate) fn row(&self, index: [usize; N]) -> Map<T, 1, X> {
        let (mut position, last) = (self.position(index), N.wrapping_sub(1));
        position[last] = 0;
        let (extents, strides, origin) = ([self.extents[last]], [self.strides[last]], [self.origin[last]]);
        Map { start: self.address(position), extents, strides, origin }
    }

    /// Returns the lane along the axis `along`. Panics if the axis or `index` is out of bounds.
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

    /// Whether the elements follow each other without gaps, in row-major or else in column-major order.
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

    /// Returns the elements as one slice, if they are contiguous and row-major.
    #[inline(always)]
    pub(crate) fn slice(&self) -> Option<*mut [T]> {
        // An empty part of a view may have any address, and a slice must not be null.
        let is_slice = self.is_contiguous(true) && !self.start.is_null();
        is_slice.then_some(std::ptr::slice_from_raw_parts_mut(self.start, self.len()))
    }

    /// Returns the range of addresses that encloses the elements.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        let offsets = self.offsets();
        self.start.wrapping_offset(offsets.start).addr()..self.start.wrapping_offset(offsets.end).addr()
    }

    /// Returns what another view must have in common with this one to replace it when a graph is replayed.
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

    /// Returns the range of offsets from `start`, in elements, that encloses all elements.
    #[inline]
    pub(crate) fn offsets(&self) -> Range<isize> {
        let mut offsets = 0..1_isize;
        each_axis!(axis < N, {
            let last = (self.extents[axis] as isize).wrapping_sub(1).wrapping_mul(self.strides[axis]);
            offsets = offsets.start.wrapping_add(last.min(0))..offsets.end.wrapping_add(last.max(0));
        });
        if self.extents.contains(&0) { 0..0 } else { offsets }
    }
}

impl<T, const N: usize, L: Mapping> LayoutMap<T, N, L> {
    /// Returns the map, with the stride that the layout fixes set to the constant one.
    #[inline(always)]
    pub(crate) fn with_unit_stride(self) -> Map<T, N, L::Int> {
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

    /// Tells the device compiler that the elements are in global memory, and resolves `Native` for a GPU.
    ///
    /// # Safety
    ///
    /// The caller is a GPU thread, and the elements are in device memory. No other view of the launch has them.
    #[inline(always)]
    pub(crate) unsafe fn global(mut self) -> Self {
        // SAFETY: the caller is a GPU thread, and `start` points into device memory that no other view of the launch has.
        self.0.start = unsafe {
            memory::exclusive(memory::global(self.0.start.cast()), self.0.start.addr(), align_of::<T>())
        }
        .cast();
        self.assuming(const { L::ORDER.on(true) })
    }

    /// Like [`global`](Self::global), and lets the device compiler load through the read-only cache.
    ///
    /// # Safety
    ///
    /// The caller is a GPU thread, and the elements are in device memory that the launch does not write.
    #[inline(always)]
    pub(crate) unsafe fn read_only(mut self) -> Self {
        // SAFETY: the caller is a GPU thread, and `start` points into device memory that the launch does not write.
        self.0.start = unsafe { memory::read_only(self.0.start.cast()) }.cast();
        self.assuming(const { L::ORDER.on(true) })
    }
}

/// Panics unless `position < extent`.
#[inline(always)]
#[track_caller]
pub(crate) fn check(position: usize, extent: usize) {
    if position >= extent {
        out_of_bounds(position, extent)
    }
}
