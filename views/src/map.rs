//! From indices to addresses.

use einkorn_primitives::panics::out_of_bounds;
use einkorn_primitives::{each_axis, memory};
use einkorn_runtime::{ErrorKind, Result, error};

/// Where the elements of a row-major view lie. Every index within the extents has an element of its
/// own, and no offset overflows.
#[derive(Debug)]
#[repr(C)]
pub struct Map<T, const N: usize> {
    pub(crate) start: *mut T,
    pub(crate) extents: [usize; N],
    /// In elements. The last is one, which [`Map::element`] knows without loading it.
    pub(crate) strides: [usize; N],
}

impl<T, const N: usize> Clone for Map<T, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Map<T, N> {}

impl<T, const N: usize> Map<T, N> {
    /// The product of the extents must fit a `usize`.
    pub(crate) fn row_major(start: *mut T, extents: [usize; N]) -> Self {
        let mut strides = [1_usize; N];
        for axis in (1..N).rev() {
            // It wraps only if an earlier extent is zero, and then no stride is ever used.
            strides[axis - 1] = strides[axis].wrapping_mul(extents[axis]);
        }
        Self { start, extents, strides }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        let mut len = 1_usize;
        each_axis!(axis < N, { len = len.wrapping_mul(self.extents[axis]) });
        len
    }

    /// # Safety
    ///
    /// `index` is within the extents.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, index: [usize; N]) -> *mut T {
        let mut element = self.start;
        each_axis!(axis < N, {
            let stride = if axis + 1 == N { 1 } else { self.strides[axis] };
            // SAFETY: each partial sum is the offset of an element.
            element = unsafe { element.add(index[axis].unchecked_mul(stride)) };
        });
        element
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn checked(&self, index: [usize; N]) -> *mut T {
        each_axis!(axis < N, { check(index[axis], self.extents[axis]) });
        // SAFETY: just checked.
        unsafe { self.element(index) }
    }

    /// # Safety
    ///
    /// The caller is a lane, and the map is of device memory.
    #[inline(always)]
    pub(crate) unsafe fn global(self) -> Self {
        // SAFETY: the caller's promise.
        Self { start: unsafe { memory::global(self.start.cast()) }.cast(), ..self }
    }

    /// # Safety
    ///
    /// As for [`global`](Self::global), and the launch does not write the elements.
    #[inline(always)]
    pub(crate) unsafe fn read_only(self) -> Self {
        // SAFETY: the caller's promise.
        Self { start: unsafe { memory::read_only(self.start.cast()) }.cast(), ..self }
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn check(index: usize, extent: usize) {
    if index >= extent {
        out_of_bounds(index, extent)
    }
}

/// Checks that a range that stops at `end` stays within `extents`, whose elements it owns.
#[inline]
pub(crate) fn check_range(label: &str, end: &[usize], extents: &[usize]) -> Result<()> {
    if end.iter().zip(extents).all(|(end, extent)| end <= extent) {
        return Ok(());
    }
    Err(error(
        ErrorKind::ShapeMismatch,
        format_args!(
            "the range of kernel {label:?} ends at {end:?}, beyond the extents {extents:?} of a view that it writes"
        ),
    ))
}
