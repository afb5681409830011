//! Views of memory that other code owns.

#[cfg(feature = "cust")]
pub mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(feature = "ndarray")]
mod ndarray;

use std::fmt;
use std::ptr::NonNull;

use einkorn_atomics::Element;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Access, Buffer, ErrorKind, ExecutionSpace, Result, error};

use crate::extents::{check_distinct, check_order, packed, reach};
use crate::map::{Map, Placed};
use crate::span::Parts;
use crate::{Layout, LayoutRight, ViewMut, ViewRef, invalid};

/// An array in the memory of a space that another library allocated. It lends views, which go wherever others do.
///
/// Dropping it waits for the work that uses it. [`release`](Self::release) also says how that work went.
pub struct Foreign<T, const N: usize, L: Layout = LayoutRight> {
    buffer: Buffer,
    placed: Placed<T, N, L>,
    is_read_only: bool,
}

// SAFETY: it owns or borrows its elements as a `View` does, and its owner is `Send`.
unsafe impl<T: Element, const N: usize, L: Layout> Send for Foreign<T, N, L> {}
// SAFETY: a shared one can only be read.
unsafe impl<T: Element, const N: usize, L: Layout> Sync for Foreign<T, N, L> {}

impl<T: Element, const N: usize, L: Layout> Foreign<T, N, L> {
    /// The array whose first element is at `start`. `strides` count elements. `owner` is dropped when einkorn's last
    /// use has ended; pass `()` if there is none.
    ///
    /// # Errors
    ///
    /// If the strides do not suit the layout or overflow, `start` is null or misaligned, or CUDA says that it is not on
    /// the space's GPU.
    ///
    /// # Safety
    ///
    /// The elements are initialised, and in the memory of `space` until the result is dropped. They are ready behind what
    /// `space` has queued so far. Other code does not write what a view borrows, or read what one borrows mutably, until
    /// the work on that view has ended. Elements that [`view_mut`](Self::view_mut) lends are writable.
    ///
    /// On a GPU, an atomic operation or a scatter on one or two bytes accesses the aligned four around them. If a kernel
    /// makes one, all four are in memory that it may read and write, also at the ends of the array.
    pub unsafe fn from_raw_parts(
        space: &ExecutionSpace,
        start: *mut T,
        extents: [usize; N],
        strides: [isize; N],
        owner: impl Send + 'static,
    ) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let len = reach(&extents, &strides.map(isize::unsigned_abs));
        let Some(bytes) =
            len.and_then(|len| len.checked_mul(size_of::<T>())).filter(|&n| n <= isize::MAX as usize)
        else {
            let message = format_args!(
                "the size of an array with extents {extents:?} and strides {strides:?} overflows"
            );
            return Err(error(ErrorKind::TooLarge, message));
        };
        check_order(L::ORDER.on(space.is_gpu()), &extents, &strides)?;
        let start = if bytes == 0 { std::ptr::dangling_mut() } else { start };
        if start.is_null() || !start.is_aligned() {
            let name = std::any::type_name::<T>();
            return Err(invalid!("the address {start:p} is null, or not aligned for `{name}`"));
        }
        let (map, first) =
            (Map::new(start, extents, strides), NonNull::new(start.cast()).filter(|_| bytes > 0));
        // SAFETY: the caller's promise.
        let mut buffer = unsafe { Buffer::foreign(space, first, map.bytes(), Box::new(owner)) }?;
        buffer.form = Some(map.form());
        Ok(Self { buffer, placed: Placed(map), is_read_only: false })
    }

    fn parts(&self) -> Parts<T, N, L> {
        Parts {
            placed: self.placed,
            buffer: Some(NonNull::from(&self.buffer)),
            is_whole: true,
            is_recast: false,
        }
    }

    /// All elements.
    pub fn view(&self) -> ViewRef<'_, T, N, L> {
        // SAFETY: it borrows the elements and their buffer.
        unsafe { ViewRef::new(self.parts()) }
    }

    /// All elements, to write.
    ///
    /// # Errors
    ///
    /// If the array is read-only, or its strides may give two indices one element.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T, N, L>> {
        if self.is_read_only {
            return Err(invalid!("{self:?} is read-only"));
        }
        check_distinct(&self.placed.0.extents, &self.placed.0.strides.map(isize::wrapping_abs))?;
        // SAFETY: it borrows the elements, which are distinct, and their buffer.
        Ok(unsafe { ViewMut::new(self.parts()) })
    }

    /// Waits for the work that uses the array, and gives it back to its owner.
    ///
    /// # Errors
    ///
    /// If a panic left it incomplete.
    pub fn release(self) -> Result<()> {
        self.buffer.acquire(Access::Write)
    }
}

impl<T: Element, const N: usize, L: Layout> fmt::Debug for Foreign<T, N, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// The strides of a row-major array without gaps.
fn row_major<const N: usize>(extents: &[usize; N]) -> [isize; N] {
    packed(extents, &std::array::from_fn(|depth| N - 1 - depth), 1).map(|stride| stride as isize)
}

/// The start of `buffer`, as a row-major view that stands for all of it.
///
/// # Safety
///
/// The buffer is large and aligned enough, and is the view's alone. What the view reads is initialised.
pub unsafe fn over<T: Element, const N: usize>(buffer: &Buffer, extents: [usize; N]) -> ViewMut<'_, T, N> {
    let start = if extents.contains(&0) { std::ptr::dangling_mut() } else { buffer.start().cast() };
    let placed = Placed(Map::new(start, extents, row_major(&extents)));
    // SAFETY: the caller's promise.
    unsafe {
        ViewMut::new(Parts { placed, buffer: Some(NonNull::from(buffer)), is_whole: true, is_recast: false })
    }
}
