//! The owning view.

use std::marker::PhantomData;
use std::ptr::NonNull;

use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Buffer, ExecutionSpace, Place, Result, is_recording, refuse_while_recording};

use crate::copy::{check_len, zero};
use crate::extents::{Spacing, ends_fit};
use crate::floats::describe;
use crate::map::Map;
use crate::sealed::Sealed;
use crate::span::{Parts, holds_span};
use crate::{
    Extents, Int, Layout, LayoutRight, LayoutStride, Mapping, Span, ViewMut, ViewRef, WithOrigin, deep_copy,
    failure,
};

/// An array of rank `N`, from 0 to 8, in the memory of an execution space.
///
/// Kernels reach its elements through the [arguments](crate::Arg) of a pattern, and the host through copies and
/// [mirrors](crate::Mirror). Most methods are those of [`Span`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [3], &[1.0, 2.0, 3.0])?;
/// let mut outer = View::<f64, 2>::zeros(&space, [2, 3])?;
/// space.parallel_for("outer product", [0..2, 0..3], (&x, &mut outer), |[i, j], (x, a)| *a = x[i] * x[j])?;
/// assert_eq!(outer.to_vec()?, [1.0, 2.0, 3.0, 2.0, 4.0, 6.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub struct View<T, const N: usize, L: Mapping = LayoutRight> {
    /// The view owns the buffer in here, which is a leaked box.
    parts: Parts<T, N, L>,
    /// The spacing that a new allocation gets when the view is resized.
    spacing: Spacing<N>,
    elements: PhantomData<T>,
}

holds_span!(View<T, N, L>, mutable, note_variable);

impl<T, const N: usize, L: Mapping> View<T, N, L> {
    /// Tells the buffer the address of the variable that holds this view, by which a recorded graph identifies it.
    #[inline(always)]
    fn note_variable(&self) {
        // SAFETY: the view owns its buffer.
        self.parts
            .buffer
            .inspect(|buffer| unsafe { buffer.as_ref() }.note_variable(std::ptr::from_ref(self).addr()));
    }

    pub(crate) fn own_buffer_mut(&mut self) -> &mut Buffer {
        // SAFETY: the view owns its buffer, and is borrowed exclusively.
        unsafe { self.parts.buffer.expect("a view owns a buffer").as_mut() }
    }
}

/// Marks `view` as part of the container `C`, whose invariants depend on `details`. When a graph is replayed, only the
/// same part of a container with the same type and details can replace the view.
pub fn part_of<C: 'static, T: Data>(mut view: View<T, 1>, details: [usize; 2]) -> View<T, 1> {
    if let Some(form) = &mut view.own_buffer_mut().form {
        form.role = Some((std::any::TypeId::of::<C>(), details));
    }
    view
}

impl<T, const N: usize, L: Mapping> Drop for View<T, N, L> {
    fn drop(&mut self) {
        // SAFETY: `allocate` leaked the box, and nothing borrows the view any more.
        drop(self.parts.buffer.map(|buffer| unsafe { Box::from_raw(buffer.as_ptr()) }));
    }
}

/// Other layouts have the same functions, through [`NewView`].
impl<T: Data, const N: usize> View<T, N> {
    /// Allocates a view of zeros. See [`View`] for an example.
    ///
    /// # Errors
    ///
    /// If the size overflows, the space has too little memory, or the given strides do not suit the view.
    pub fn zeros(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        NewView::zeros(space, extents)
    }

    /// Allocates a view that holds a copy of `elements`, which are in row-major order. See [`View`] for an example.
    ///
    /// # Errors
    ///
    /// If the number of elements is not the product of the extents, or as for [`zeros`](Self::zeros).
    pub fn from_slice(
        space: &ExecutionSpace,
        extents: impl Into<Extents<N>>,
        elements: &[T],
    ) -> Result<Self> {
        NewView::from_slice(space, extents, elements)
    }

    /// Allocates a view of zeros in pinned host memory. `space` copies to and from it asynchronously, and at the link's
    /// full speed. CPU spaces can run kernels on it.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut staging = View::<f64, 1>::pinned(&space, [2])?;
    /// deep_copy(&mut staging, &View::from_slice(&space, [2], &[1.0, 2.0])?)?;
    /// assert_eq!(staging.host()?[1], 2.0);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    #[doc(alias("cudaMallocHost", "cudaHostAlloc", "SharedHostPinnedSpace"))]
    pub fn pinned(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        NewView::pinned(space, extents)
    }

    /// Allocates a view without initialising it. Nothing can read the result until all of it is written. See [`Uninit`]
    /// for an example.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    #[doc(alias("cudaMalloc", "WithoutInitializing"))]
    pub fn uninit(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Uninit<T, N>> {
        <Self as NewView<T, N, _>>::uninit(space, extents)
    }
}

/// The constructors of views of any layout. Name the layout, or write `NewView::zeros` where the type is known. The
/// trait is in the prelude.
///
/// These functions are in a trait so that a plain `View::zeros` can mean row-major.
///
/// ```
/// # use einkorn::{LayoutLeft, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::<i32, 2, LayoutLeft>::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(a.strides(), [1, 2]);
/// assert_eq!(a.slice((0, ..))?.to_vec()?, [1, 2, 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub trait NewView<T: Data, const N: usize, L: Layout>: Sealed + Sized {
    /// Like [`View::zeros`].
    fn zeros(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable;

    /// Like [`View::from_slice`]. The elements are in row-major order for every layout.
    fn from_slice(space: &ExecutionSpace, extents: impl Into<Extents<N>>, elements: &[T]) -> Result<Self>;

    /// Like [`View::pinned`].
    fn pinned(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable;

    /// Like [`View::uninit`].
    fn uninit(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Uninit<T, N, L>> {
        Uninit::allocate(space, Place::Device, extents.into(), [(); N])
    }
}

impl<T, const N: usize, L: Mapping> Sealed for View<T, N, L> {}

impl<T: Data, const N: usize, L: Layout> NewView<T, N, L> for View<T, N, L> {
    fn zeros(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        Self::uninit(space, extents)?.zeroed()
    }

    fn from_slice(space: &ExecutionSpace, extents: impl Into<Extents<N>>, elements: &[T]) -> Result<Self> {
        let extents = extents.into();
        check_len(&extents.extents, elements.len())?;
        let Uninit(mut view) = Self::uninit(space, extents)?;
        view.copy_from_slice(elements)?;
        Ok(view)
    }

    fn pinned(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        Uninit::allocate(space, Place::Pinned, extents.into(), [(); N])?.zeroed()
    }
}

impl<T: Data, const N: usize, L: Layout> View<T, N, L> {
    /// Returns the same view with `isize` indices that start at `origin`, such as `[-2, -2]` for two layers of ghost
    /// cells. See [`WithOrigin`] for an example.
    ///
    /// # Panics
    ///
    /// If an axis would end beyond `isize::MAX`.
    #[must_use = "it takes the view, and returns it"]
    pub fn with_origin(self, origin: [isize; N]) -> View<T, N, WithOrigin<L>> {
        let Self { parts, spacing, .. } = *std::mem::ManuallyDrop::new(self);
        let parts = Parts { is_recast: false, ..parts.with_origin(origin) };
        let mut view = View { parts, spacing, elements: PhantomData };
        view.own_buffer_mut().form = Some(parts.placed.0.form());
        describe(view.own_buffer_mut(), false, [parts.placed.0]);
        view
    }
}

impl<T: Data, const N: usize, L: Mapping> View<T, N, L> {
    fn own_buffer(&self) -> &Buffer {
        self.buffer().expect("a view owns a buffer")
    }

    /// The space that the view was made on.
    pub fn space(&self) -> &ExecutionSpace {
        Span::space(self)
    }

    /// Returns the same view with a name, which errors and profilers show.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// assert_eq!(View::<f64, 1>::zeros(&space, [8])?.labelled("density").label(), "density");
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    #[must_use = "it takes the view, and returns it"]
    pub fn labelled(mut self, label: impl Into<String>) -> Self {
        self.own_buffer_mut().relabel(label.into());
        self
    }

    /// Gives the view new extents. Elements whose indices remain keep their values, and new elements are zero.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut a = View::from_slice(&space, [2, 2], &[1, 2, 3, 4])?;
    /// a.resize([1, 3])?;
    /// assert_eq!(a.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros), or if a panic left the view incomplete. The view is then unchanged.
    pub fn resize(&mut self, extents: [usize; N]) -> Result<()>
    where
        T: Zeroable,
    {
        let old = *self.map();
        if extents != old.extents {
            let mut new = self.allocate_like(extents)?.zeroed()?;
            let common = std::array::from_fn(|axis| extents[axis].min(old.extents[axis]));
            let to = new.parts.narrow::<N, LayoutStride>(new.map().part([0; N], common));
            let from = self.parts.narrow::<N, LayoutStride>(old.part([0; N], common));
            // SAFETY: the boxes lie within `new` and `self`, which are distinct, and which only this function uses.
            let (mut to, from) = unsafe { (ViewMut::new(to), ViewRef::new(from)) };
            deep_copy(&mut to, &from)?;
            std::mem::swap(self, &mut new);
        }
        Ok(())
    }

    /// Gives the view new extents, and sets every element to zero. The view keeps its space, label, origin and padding.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros). The view is then unchanged.
    pub fn realloc(&mut self, extents: [usize; N]) -> Result<()>
    where
        T: Zeroable,
    {
        refuse_while_recording("`realloc`")?;
        if extents == self.extents() {
            return zero(self);
        }
        *self = self.allocate_like(extents)?.zeroed()?;
        Ok(())
    }

    /// Allocates a view with these extents, and with this view's space, label, origin and spacing.
    fn allocate_like(&self, extents: [usize; N]) -> Result<Uninit<T, N, L>> {
        if size_of::<<L::Int as Int>::Origin>() > 0
            && !ends_fit(self.map().origin.map(|origin| L::Int::first(origin) as isize), extents)
        {
            return Err(failure!(
                TooLarge,
                "the indices of {self:?} would overflow with extents {extents:?}"
            ));
        }
        let (buffer, extents) = (self.own_buffer(), Extents { extents, spacing: self.spacing });
        let Uninit(new) = Uninit::allocate(buffer.space(), buffer.place(), extents, self.map().origin)?;
        Ok(Uninit(new.labelled(self.label())))
    }
}

/// Allocates a view with these extents, and with the space, the label, the origin and the spacing of `model`.
pub fn uninit_like<T: Data, const N: usize, L: Mapping>(
    model: &View<T, N, L>,
    extents: [usize; N],
) -> Result<Uninit<T, N, L>> {
    model.allocate_like(extents)
}

/// Allocates a view that an algorithm works in. If the thread is recording, the recording keeps the memory for its replays.
///
/// # Safety
///
/// Each element is written, by a copy or with `put`, before it is read. The view does not outlive the algorithm's call.
pub unsafe fn temporary<T: Data, const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
) -> Result<View<T, N>> {
    Uninit::allocate_with(Buffer::temporary, space, extents.into(), [(); N]).map(|new| new.0)
}

/// A view whose elements are not yet initialised, from [`View::uninit`]. The pattern `parallel_init` computes its
/// elements, and [`fill`](Self::fill) and [`copy_from`](Self::copy_from) set them.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let squares = space.parallel_init("squares", 0..4, View::uninit(&space, [4])?, (), |i, ()| i * i)?;
/// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "initialise it to get the view"]
pub struct Uninit<T: Data, const N: usize, L: Mapping = LayoutRight>(pub(crate) View<T, N, L>);

impl<T: Data, const N: usize, L: Mapping> Uninit<T, N, L> {
    pub(crate) fn allocate(
        space: &ExecutionSpace,
        place: Place,
        shape: Extents<N>,
        origin: [<L::Int as Int>::Origin; N],
    ) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        Self::allocate_with(
            if place == Place::Pinned { Buffer::pinned } else { Buffer::allocate },
            space,
            shape,
            origin,
        )
    }

    fn allocate_with(
        allocate: fn(&ExecutionSpace, std::alloc::Layout) -> Result<Buffer>,
        space: &ExecutionSpace,
        shape: Extents<N>,
        origin: [<L::Int as Int>::Origin; N],
    ) -> Result<Self> {
        let (strides, layout) = shape.arrange(L::ORDER.on(space.is_gpu()), std::alloc::Layout::new::<T>())?;
        let mut buffer = allocate(space, layout)?;
        let map = Map { start: buffer.start().cast(), extents: shape.extents, strides, origin };
        buffer.form = Some(map.form());
        if !is_recording() {
            describe(&mut buffer, false, [map]);
        }
        // The check for NaN compares with the old contents.
        let is_read = buffer.floats.is_some();
        let parts = Parts::new(map, Some(NonNull::from(Box::leak(Box::new(buffer)))));
        let spacing =
            if let Spacing::Strided(_) = shape.spacing { Spacing::Like(strides) } else { shape.spacing };
        let mut view = View { parts, spacing, elements: PhantomData };
        // An atomic operation on an element of under four bytes reads the enclosing word, so gaps must be initialised.
        if is_read || size_of::<T>() < 4 && view.len() * size_of::<T>() < layout.size() {
            zero(&mut view)?;
        }
        Ok(Self(view))
    }

    fn zeroed(mut self) -> Result<View<T, N, L>>
    where
        T: Zeroable,
    {
        zero(&mut self.0).map(|()| self.0)
    }

    /// Sets every element to `value`, and returns the view.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn fill(mut self, value: T) -> Result<View<T, N, L>> {
        refuse_while_recording("initialising a view")?;
        self.0.fill(value).map(|()| self.0)
    }

    /// Makes a [`deep_copy`] of `source`, and returns the view.
    ///
    /// # Errors
    ///
    /// As for [`deep_copy`].
    pub fn copy_from<K: Mapping>(mut self, source: &Span<T, N, K>) -> Result<View<T, N, L>> {
        refuse_while_recording("initialising a view")?;
        deep_copy(&mut self.0, source).map(|()| self.0)
    }

    /// Returns the view, with whatever its memory holds.
    ///
    /// # Safety
    ///
    /// No element is read, or passed to a kernel as a reference, before it is written.
    pub unsafe fn assume_init(self) -> View<T, N, L> {
        self.0
    }
}
