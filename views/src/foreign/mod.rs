//! Views of memory that other code owns.

#[cfg(feature = "cust")]
pub mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "ndarray")]
mod ndarray;

use std::fmt;
use std::ptr::NonNull;

use einkorn_atomics::Data;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Access, Buffer, ExecutionSpace, Result};

use crate::extents::{check_distinct, check_order, dense, memory_len};
use crate::map::{LayoutMap, Map};
use crate::span::Parts;
use crate::{Layout, LayoutRight, ViewMut, ViewRef, failure, invalid};

/// An array that another library allocated in the memory of a space. It lends views, which work like any others.
///
/// Dropping it waits for the work that uses it. [`release`](Self::release) also reports whether that work succeeded.
///
/// ```
/// # use einkorn::{interop::Foreign, prelude::*};
/// let space = ExecutionSpace::open("serial")?;
/// let mut theirs = [1.0, 2.0, 3.0];
/// // SAFETY: the elements are on the host, and nothing else uses them until `release`.
/// let mut x = unsafe { Foreign::<f64, 1>::from_raw_parts(&space, theirs.as_mut_ptr(), [3], [1], ()) }?;
/// space.parallel_for("double", 0..3, x.view_mut()?, |_, x| *x *= 2.0)?;
/// x.release()?;
/// assert_eq!(theirs, [2.0, 4.0, 6.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "Unmanaged")]
pub struct Foreign<T, const N: usize, L: Layout = LayoutRight> {
    buffer: Buffer,
    placed: LayoutMap<T, N, L>,
    is_read_only: bool,
}

// SAFETY: a `Foreign` owns or borrows its elements as a `View` does, and its `owner` is `Send`.
unsafe impl<T: Data, const N: usize, L: Layout> Send for Foreign<T, N, L> {}
// SAFETY: a shared `Foreign` can only be read.
unsafe impl<T: Data, const N: usize, L: Layout> Sync for Foreign<T, N, L> {}

impl<T: Data, const N: usize, L: Layout> Foreign<T, N, L> {
    /// Wraps the array whose first element is at `start`. `strides` count elements. `owner` is dropped when einkorn's
    /// last use has ended; pass `()` if there is none.
    ///
    /// # Errors
    ///
    /// If the strides do not suit the layout or overflow, `start` is null or misaligned, or CUDA reports that `start`
    /// is not on the space's GPU.
    ///
    /// # Safety
    ///
    /// The elements are initialised, and stay in the memory of `space` until the result is dropped. They are ready once
    /// the work that `space` has queued so far has ended. Other code does not write what a view borrows, or read what a
    /// view borrows mutably, until the work on that view has ended. Elements that [`view_mut`](Self::view_mut) lends
    /// are writable.
    ///
    /// On a GPU, an atomic operation or a scatter on one or two bytes accesses the aligned four bytes that enclose
    /// them. If a kernel does so, all four must be in memory that it may read and write, even at the ends of the array.
    pub unsafe fn from_raw_parts(
        space: &ExecutionSpace,
        start: *mut T,
        extents: [usize; N],
        strides: [isize; N],
        owner: impl Send + 'static,
    ) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let len = memory_len(&extents, &strides.map(isize::unsigned_abs));
        let Some(bytes) =
            len.and_then(|len| len.checked_mul(size_of::<T>())).filter(|&n| n <= isize::MAX as usize)
        else {
            return Err(failure!(
                TooLarge,
                "the size of an array with extents {extents:?} and strides {strides:?} overflows"
            ));
        };
        check_order(L::ORDER.on(space.is_gpu()), &extents, &strides)?;
        let start = if bytes == 0 { std::ptr::dangling_mut() } else { start };
        if start.is_null() || !start.is_aligned() {
            let name = std::any::type_name::<T>();
            return Err(invalid!("the address {start:p} is null, or not aligned for `{name}`"));
        }
        let (map, first) =
            (Map::new(start, extents, strides), NonNull::new(start.cast()).filter(|_| bytes > 0));
        // SAFETY: the elements stay in the memory of `space` until the buffer is dropped, and other code respects
        // views.
        let mut buffer = unsafe { Buffer::foreign(space, first, map.bytes(), Box::new(owner)) }?;
        buffer.form = Some(map.form());
        crate::floats::describe(&mut buffer, false, [map]);
        Ok(Self { buffer, placed: LayoutMap(map), is_read_only: false })
    }

    fn parts(&self) -> Parts<T, N, L> {
        Parts::new(self.placed.0, Some(NonNull::from(&self.buffer)))
    }

    /// Borrows all elements for reading.
    pub fn view(&self) -> ViewRef<'_, T, N, L> {
        // SAFETY: the result borrows `self`, which keeps the elements and their buffer alive.
        unsafe { ViewRef::new(self.parts()) }
    }

    /// Borrows all elements for writing.
    ///
    /// # Errors
    ///
    /// If the array is read-only, or two of its indices might share an element.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T, N, L>> {
        if self.is_read_only {
            return Err(invalid!("{self:?} is read-only"));
        }
        check_distinct(&self.placed.0.extents, &self.placed.0.strides.map(isize::wrapping_abs))?;
        // SAFETY: the result borrows `self` exclusively, and `check_distinct` found no shared elements.
        Ok(unsafe { ViewMut::new(self.parts()) })
    }

    /// Waits for the work that uses the array, and gives it back to its owner.
    ///
    /// # Errors
    ///
    /// If a panic left the array incomplete.
    pub fn release(self) -> Result<()> {
        self.buffer.acquire(Access::Write)
    }
}

impl<T: Data, const N: usize, L: Layout> fmt::Debug for Foreign<T, N, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// Returns a row-major view of the start of `buffer`, which dependency tracking treats as covering the whole buffer.
///
/// # Safety
///
/// The buffer is large and aligned enough, and nothing but the view accesses it. Whatever the view reads is
/// initialised.
pub unsafe fn over<T: Data, const N: usize>(buffer: &Buffer, extents: [usize; N]) -> ViewMut<'_, T, N> {
    let start = if extents.contains(&0) { std::ptr::dangling_mut() } else { buffer.start().cast() };
    let map = Map::new(start, extents, dense(&extents, true));
    // SAFETY: the buffer has room for these elements, which dense strides keep distinct, and only the view uses it.
    unsafe { ViewMut::new(Parts::new(map, Some(NonNull::from(buffer)))) }
}
