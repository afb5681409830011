//! The owning view, as the host sees it.

use std::alloc::Layout;
use std::fmt;

use bytemuck::Zeroable;
use einkorn_atomics::Element;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Buffer, ErrorKind, ExecutionSpace, Result, error};

use crate::map::Map;

/// An array of rank `N`, from 0 to 8, in the memory of an execution space.
///
/// Elements lie in row-major order: the last index is the fastest. Kernels reach them through the
/// [arguments](crate::Arg) of a pattern, and the host through copies.
pub struct View<T, const N: usize> {
    pub(crate) buffer: Buffer,
    pub(crate) map: Map<T, N>,
}

// SAFETY: the map points into the buffer, which the view owns, as a `Vec<T>` owns its elements.
unsafe impl<T: Element, const N: usize> Send for View<T, N> {}
// SAFETY: a shared view can only be read.
unsafe impl<T: Element, const N: usize> Sync for View<T, N> {}

impl<T: Element, const N: usize> View<T, N> {
    /// A view of zeros.
    ///
    /// # Errors
    ///
    /// If its size overflows, or the space has not enough memory.
    pub fn zeros(space: &ExecutionSpace, extents: [usize; N]) -> Result<Self>
    where
        T: Zeroable,
    {
        let mut view = Self::uninitialised(space, extents, layout::<T>(&extents)?)?;
        view.buffer.fill(&[0])?;
        Ok(view)
    }

    /// A view that holds a copy of `elements`, which are in row-major order.
    ///
    /// # Errors
    ///
    /// If their number is not the product of the extents, or as for [`zeros`](Self::zeros).
    pub fn from_slice(space: &ExecutionSpace, extents: [usize; N], elements: &[T]) -> Result<Self> {
        let layout = layout::<T>(&extents)?;
        check_len(&extents, elements.len())?;
        let mut view = Self::uninitialised(space, extents, layout)?;
        view.copy_from_slice(elements)?;
        Ok(view)
    }

    /// The caller overwrites the view before anyone else sees it.
    fn uninitialised(space: &ExecutionSpace, extents: [usize; N], layout: Layout) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let buffer = Buffer::allocate(space, layout)?;
        Ok(Self { map: Map::row_major(buffer.start().cast(), extents), buffer })
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; N] {
        self.map.extents
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.map.len()
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The space that the view was made on.
    pub fn space(&self) -> &ExecutionSpace {
        self.buffer.space()
    }

    /// Sets every element. This makes a view usable again after a panic.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.buffer.fill(bytemuck::bytes_of(&value))
    }

    /// Overwrites the view with `elements`, which are in row-major order. This makes a view usable again
    /// after a panic.
    ///
    /// # Errors
    ///
    /// If their number is not the view's. The view is then untouched.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        check_len(&self.map.extents, elements.len())?;
        // SAFETY: an element has no uninitialised bytes.
        self.buffer
            .write(unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) })
    }

    /// Waits for the kernels that write the view, and copies it to the host in row-major order.
    ///
    /// # Errors
    ///
    /// If a kernel has panicked since the last call that waited, or an earlier panic left this view
    /// incomplete, or the host has not enough memory.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = Vec::<T>::new();
        elements.try_reserve_exact(self.len()).map_err(|_| {
            error(ErrorKind::OutOfMemory, format_args!("the host is out of memory for a copy of {self:?}"))
        })?;
        // SAFETY: the vector has room for the buffer, which holds `len` initialised elements.
        unsafe {
            self.buffer.read(elements.as_mut_ptr().cast())?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }
}

/// The type, the extents and the space; not the elements, which may be far away.
impl<T, const N: usize> fmt::Debug for View<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, space) = (std::any::type_name::<T>(), self.buffer.space().name());
        write!(f, "View<{element}> {:?} on {space}", self.map.extents)
    }
}

/// The number of elements, unless it overflows.
fn count(extents: &[usize]) -> Option<usize> {
    if extents.contains(&0) { Some(0) } else { extents.iter().try_fold(1_usize, |n, &e| n.checked_mul(e)) }
}

fn layout<T>(extents: &[usize]) -> Result<Layout> {
    count(extents).and_then(|len| Layout::array::<T>(len).ok()).ok_or_else(|| {
        let size = size_of::<T>();
        let message =
            format_args!("the size of a view with extents {extents:?} and {size}-byte elements overflows");
        error(ErrorKind::TooLarge, message)
    })
}

fn check_len(extents: &[usize], given: usize) -> Result<()> {
    match count(extents) {
        Some(len) if len != given => Err(error(
            ErrorKind::ShapeMismatch,
            format_args!("a view with extents {extents:?} has {len} elements, but the slice has {given}"),
        )),
        _ => Ok(()),
    }
}
