//! The owning view.

use std::marker::PhantomData;
use std::ptr::NonNull;

use bytemuck::Zeroable;
use einkorn_atomics::Element;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Buffer, ErrorKind, ExecutionSpace, Place, Result, error, refuse_while_recording};

use crate::copy::{check_len, zero};
use crate::extents::{Spacing, ends_fit};
use crate::map::{Map, Placed};
use crate::sealed::Sealed;
use crate::span::{Parts, holds_span};
use crate::{
    Extents, Int, Layout, LayoutRight, LayoutStride, Mapping, Span, ViewMut, ViewRef, WithOrigin, deep_copy,
};

/// An array of rank `N`, from 0 to 8, in the memory of an execution space.
///
/// Kernels reach its elements through the [arguments](crate::Arg) of a pattern, and the host through copies and
/// [mirrors](crate::Mirror). Most methods are those of [`Span`].
pub struct View<T, const N: usize, L: Mapping = LayoutRight> {
    /// It owns their buffer, which is boxed.
    parts: Parts<T, N, L>,
    /// That of the view that replaces it when it is resized.
    spacing: Spacing<N>,
    elements: PhantomData<T>,
}

holds_span!(View<T, N, L>, mutable, note_variable);

impl<T, const N: usize, L: Mapping> View<T, N, L> {
    #[inline(always)]
    fn note_variable(&self) {
        // SAFETY: the view owns its buffer.
        self.parts
            .buffer
            .inspect(|buffer| unsafe { buffer.as_ref() }.note_variable(std::ptr::from_ref(self).addr()));
    }
}

/// Makes `view` part of the container `C`, whose rules for its contents depend on `details`. In a replay, only the same part of
/// such a container can stand in for it.
pub fn part_of<C: 'static, T: Element>(view: View<T, 1>, details: [usize; 2]) -> View<T, 1> {
    // SAFETY: the view owns its buffer, and nothing borrows the view.
    if let Some(form) = view.parts.buffer.and_then(|mut buffer| unsafe { buffer.as_mut() }.form.as_mut()) {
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
impl<T: Element, const N: usize> View<T, N> {
    /// A view of zeros.
    ///
    /// # Errors
    ///
    /// If its size overflows, or the space has not enough memory, or given strides do not suit it.
    pub fn zeros(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        NewView::zeros(space, extents)
    }

    /// A view that holds a copy of `elements`, which are in row-major order.
    ///
    /// # Errors
    ///
    /// If their number is not the product of the extents, or as for [`zeros`](Self::zeros).
    pub fn from_slice(
        space: &ExecutionSpace,
        extents: impl Into<Extents<N>>,
        elements: &[T],
    ) -> Result<Self> {
        NewView::from_slice(space, extents, elements)
    }

    /// A view of zeros in host memory, which `space` copies to and from without holding up the host, and at the
    /// link's full speed. CPU spaces can run kernels on it.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    pub fn pinned(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Self>
    where
        T: Zeroable,
    {
        NewView::pinned(space, extents)
    }

    /// Memory for a view, which nothing can read before all of it is written.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    pub fn uninit(space: &ExecutionSpace, extents: impl Into<Extents<N>>) -> Result<Uninit<T, N>> {
        <Self as NewView<T, N, _>>::uninit(space, extents)
    }
}

/// Makes views of any layout: `View::<f64, 2, LayoutLeft>::zeros(&space, [n, m])`, or `NewView::zeros` where the
/// type is known. It is in the prelude.
///
/// Being a trait, it lets a plain `View::zeros` mean row-major.
pub trait NewView<T: Element, const N: usize, L: Layout>: Sealed + Sized {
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

impl<T: Element, const N: usize, L: Layout> NewView<T, N, L> for View<T, N, L> {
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

impl<T: Element, const N: usize, L: Layout> View<T, N, L> {
    /// The same view, whose indices are `isize` and start at `origin`: `[-2, -2]` for two ghost cells.
    ///
    /// # Panics
    ///
    /// If an axis would end beyond `isize::MAX`.
    #[must_use = "it takes the view, and returns it"]
    pub fn with_origin(self, origin: [isize; N]) -> View<T, N, WithOrigin<L>> {
        let Self { parts, spacing, .. } = *std::mem::ManuallyDrop::new(self);
        let parts = Parts { is_recast: false, ..parts.with_origin(origin) };
        if let Some(mut buffer) = parts.buffer {
            // SAFETY: the view owns its buffer, and nothing borrows the view.
            unsafe { buffer.as_mut() }.form = Some(parts.placed.0.form());
        }
        View { parts, spacing, elements: PhantomData }
    }
}

impl<T: Element, const N: usize, L: Mapping> View<T, N, L> {
    fn own_buffer(&self) -> &Buffer {
        self.buffer().expect("a view owns a buffer")
    }

    /// The space that the view was made on.
    pub fn space(&self) -> &ExecutionSpace {
        self.own_buffer().space()
    }

    /// The same view, with a name that errors and profilers show.
    #[must_use = "it takes the view, and returns it"]
    pub fn labelled(self, label: impl Into<String>) -> Self {
        if let Some(mut buffer) = self.parts.buffer {
            // SAFETY: the view owns its buffer, and nothing borrows the view.
            unsafe { buffer.as_mut() }.relabel(label.into());
        }
        self
    }

    /// Gives the view new extents. Elements at indices that it had keep their values, and the others are zero.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros), or if a panic left the view incomplete. It is then untouched.
    pub fn resize(&mut self, extents: [usize; N]) -> Result<()>
    where
        T: Zeroable,
    {
        let old = *self.map();
        if extents != old.extents {
            let mut new = self.sibling(extents)?.zeroed()?;
            let common = std::array::from_fn(|axis| extents[axis].min(old.extents[axis]));
            let to = new.parts.narrow::<N, LayoutStride>(new.map().part([0; N], common));
            // SAFETY: each box is part of a view that is this function's to use.
            let (mut to, from) = unsafe {
                (
                    ViewMut::new(to),
                    ViewRef::new(self.parts.narrow::<N, LayoutStride>(old.part([0; N], common))),
                )
            };
            deep_copy(&mut to, &from)?;
            std::mem::swap(self, &mut new);
        }
        Ok(())
    }

    /// Makes it a view of zeros with new extents. It keeps its space, label, origin and padding.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros). The view is then untouched.
    pub fn realloc(&mut self, extents: [usize; N]) -> Result<()>
    where
        T: Zeroable,
    {
        refuse_while_recording("`realloc`")?;
        if extents == self.extents() {
            return zero(self);
        }
        *self = self.sibling(extents)?.zeroed()?;
        Ok(())
    }

    fn sibling(&self, extents: [usize; N]) -> Result<Uninit<T, N, L>> {
        if size_of::<<L::Int as Int>::Origin>() > 0
            && !ends_fit(self.map().origin.map(|origin| L::Int::first(origin) as isize), extents)
        {
            return Err(error(
                ErrorKind::TooLarge,
                format_args!("the indices of {self:?} would overflow with extents {extents:?}"),
            ));
        }
        let (buffer, extents) = (self.own_buffer(), Extents { extents, spacing: self.spacing });
        let Uninit(new) = Uninit::allocate(buffer.space(), buffer.place(), extents, self.map().origin)?;
        Ok(Uninit(new.labelled(self.label())))
    }
}

/// The memory of a view, from [`View::uninit`]. `parallel_init` computes its elements.
#[derive(Debug)]
#[must_use = "initialise it to get the view"]
pub struct Uninit<T: Element, const N: usize, L: Mapping = LayoutRight>(pub(crate) View<T, N, L>);

impl<T: Element, const N: usize, L: Mapping> Uninit<T, N, L> {
    pub(crate) fn allocate(
        space: &ExecutionSpace,
        place: Place,
        shape: Extents<N>,
        origin: [<L::Int as Int>::Origin; N],
    ) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let (strides, layout) = shape.arrange(L::ORDER.on(space.is_gpu()), std::alloc::Layout::new::<T>())?;
        let mut buffer = if place == Place::Pinned {
            Buffer::pinned(space, layout)
        } else {
            Buffer::allocate(space, layout)
        }?;
        let placed = Placed(Map { start: buffer.start().cast(), extents: shape.extents, strides, origin });
        buffer.form = Some(placed.0.form());
        let parts = Parts {
            placed,
            buffer: Some(NonNull::from(Box::leak(Box::new(buffer)))),
            is_whole: true,
            is_recast: false,
        };
        let spacing =
            if let Spacing::Strided(_) = shape.spacing { Spacing::Like(strides) } else { shape.spacing };
        let mut view = View { parts, spacing, elements: PhantomData };
        // An atomic operation on a small element reads the gaps beside it.
        if size_of::<T>() < 4 && view.len() * size_of::<T>() < layout.size() {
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

    /// The view, with `value` in every element.
    ///
    /// # Errors
    ///
    /// If the driver fails.
    pub fn fill(mut self, value: T) -> Result<View<T, N, L>> {
        refuse_while_recording("initialising a view")?;
        self.0.fill(value).map(|()| self.0)
    }

    /// The view, as a [`deep_copy`] of `source`.
    ///
    /// # Errors
    ///
    /// As for that.
    pub fn copy_from<K: Mapping>(mut self, source: &Span<T, N, K>) -> Result<View<T, N, L>> {
        refuse_while_recording("initialising a view")?;
        deep_copy(&mut self.0, source).map(|()| self.0)
    }

    /// The view, with whatever the memory holds.
    ///
    /// # Safety
    ///
    /// No element is read, or passed to a kernel as a reference, before it is written.
    pub unsafe fn assume_init(self) -> View<T, N, L> {
        self.0
    }
}
