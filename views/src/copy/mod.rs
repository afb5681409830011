//! Copies and fills, between any memories and strides.

mod kernel;
mod plan;
mod route;

use einkorn_atomics::Element;
use einkorn_primitives::MAX_RANK;
use einkorn_runtime::{Access, ErrorKind, ExecutionSpace, Place, Result, error, refuse_while_recording};

use crate::extents::{Spacing, count};
use crate::slice::{Cut, Exactly, Progression};
use crate::{Extents, Int, LayoutStride, Mapping, Slice, Span, Uninit, View, ViewMut, ViewRef, mismatch};
use kernel::Kernels;
use plan::{Shape, Side};
pub use route::are_beside;

/// Copies each element of `source` to the same position of `target`. Their spaces, layouts and origins may differ.
///
/// A copy within a GPU, or between it and memory that is [pinned](View::pinned) for it, is only queued. Later work
/// on either view waits for it. Copying over all of a view makes it usable again after a panic.
///
/// # Errors
///
/// If the extents differ, or a panic left the source incomplete. The target is then untouched.
pub fn deep_copy<T: Element, const N: usize, L: Mapping, K: Mapping>(
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    copy(None, target, source)
}

/// Like [`deep_copy`], in the queue of `space` if that is an instance of the GPU that holds either view. Copies on one
/// instance overlap with kernels on another.
///
/// # Errors
///
/// As for [`deep_copy`].
pub fn deep_copy_on<T: Element, const N: usize, L: Mapping, K: Mapping>(
    space: &ExecutionSpace,
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    copy(Some(space), target, source)
}

fn copy<T: Element, const N: usize, L: Mapping, K: Mapping>(
    space: Option<&ExecutionSpace>,
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    if target.extents() != source.extents() {
        return Err(mismatch!("cannot copy {source:?} to {target:?}: the extents differ"));
    }
    let (to, from) = (target.side(Access::Overwrite), source.side(Access::Read));
    let copy = route::Copy { space, shape: target.shape(), kernels: Kernels::of::<T>() };
    let _scope = route::announce(space, "deep_copy", [&to, &from]);
    // SAFETY: both have this shape, and the borrows keep them apart.
    unsafe { copy.run(&to, &from) }
}

/// Zeroes all memory of a view, its gaps too. It needs no kernel, so that allocating compiles none.
pub(crate) fn zero<T: Element, const N: usize, L: Mapping>(view: &mut View<T, N, L>) -> Result<()> {
    let to = view.side(Access::Overwrite);
    let _scope = route::announce(None, "zeros", [&to]);
    // SAFETY: a view owns all from its first element to its last. The callers want zeros, or overwrite them.
    unsafe { route::set(view.space(), &to, 0) }
}

pub(crate) fn check_len(extents: &[usize], given: usize) -> Result<()> {
    match count(extents) {
        Some(len) if len != given => {
            Err(mismatch!("a view with extents {extents:?} has {len} elements, but the slice has {given}"))
        }
        _ => Ok(()),
    }
}

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    fn shape(&self) -> Shape {
        let extents = std::array::from_fn(|axis| *self.extents().get(axis).unwrap_or(&1));
        Shape { extents, element: size_of::<T>() }
    }

    fn side(&self, access: Access) -> Side<'_> {
        let mut strides = [0; MAX_RANK];
        strides[..N]
            .copy_from_slice(&self.strides().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)));
        Side { start: self.map().start.cast(), strides, usage: self.usage(access) }
    }

    /// Sets every element. Filling all of a view makes it usable again after a panic.
    ///
    /// # Errors
    ///
    /// If this is part of a view that a panic left incomplete, or the driver fails.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let copy = route::Copy { space: None, shape: self.shape(), kernels: Kernels::of::<T>() };
        let to = self.side(Access::Overwrite);
        let _scope = route::announce(None, "fill", [&to]);
        // SAFETY: the view has this shape and is borrowed, and the bytes are an element's.
        unsafe { copy.fill(&to, bytemuck::bytes_of(&value)) }
    }

    /// A [`deep_copy`] from `elements`, which are in row-major order. It has read them when it returns.
    ///
    /// # Errors
    ///
    /// If their number is not the view's. The view is then untouched.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        check_len(&self.extents(), elements.len())?;
        let source = ViewRef::from(elements).reshape(self.extents())?;
        deep_copy(self, &source)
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
        // SAFETY: the vector has room, and a copy reads nothing of its target and writes all of it.
        unsafe {
            let room = ViewMut::new(crate::borrowed::foreign(elements.as_mut_ptr(), self.len()));
            deep_copy(&mut room.reshape(self.extents())?, self)?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }

    /// Copies one [slice](Self::slice) of the view to another. If they overlap, the result is as if the source had been
    /// copied aside first, which is what then happens.
    ///
    /// The source comes first, as in `std`'s [`copy_within`](prim@slice#method.copy_within) and unlike in [`deep_copy`].
    ///
    /// # Errors
    ///
    /// If a slice is out of bounds, or their extents differ. The view is then untouched.
    pub fn copy_within<S, D, const M: usize>(&mut self, source: S, target: D) -> Result<()>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
        D: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        let (map, cuts) = (*self.map(), [source.cuts(), target.cuts()]);
        let [from, to] =
            cuts.map(|cuts| Ok(self.parts.narrow::<M, LayoutStride>(crate::slice::cut(&map, cuts)?)));
        // SAFETY: both are borrowed from `self`. They are copied directly only if they share no element.
        let (from, mut to) = unsafe { (ViewRef::new(from?), ViewMut::new(to?)) };
        let positions =
            |cut: Cut, axis: usize| cut.positions(axis, map.first()[axis].wide(), map.extents[axis]);
        for (axis, (a, b)) in cuts[0].into_iter().zip(cuts[1]).enumerate() {
            if from.extents() != to.extents() || are_apart(positions(a, axis)?, positions(b, axis)?) {
                return deep_copy(&mut to, &from);
            }
        }
        refuse_while_recording("a copy between slices that overlap")?;
        let serial = ExecutionSpace::open("serial")?;
        let (space, place) =
            self.buffer().map_or((&serial, Place::Host), |buffer| (buffer.space(), buffer.place()));
        let shape = Extents { extents: from.extents(), spacing: Spacing::Like(from.strides()) };
        let aside = Uninit::<T, M, LayoutStride>::allocate(space, place, shape, [(); M])?.copy_from(&from)?;
        deep_copy(&mut to, &aside)
    }
}

/// Whether two sets of positions are sure to have none in common.
fn are_apart(a: Progression, b: Progression) -> bool {
    let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|Progression { first, step, len }| {
        let last = first + step * (len as i128 - 1);
        (first.min(last), first.max(last))
    });
    let interleave = a.step.abs() == b.step.abs() && (a.first - b.first) % a.step != 0;
    a.len == 0 || b.len == 0 || a_high < b_low || b_high < a_low || interleave
}

impl<T: Element, L: Mapping> Span<T, 0, L> {
    /// Waits for the kernels that write the one element, and returns it.
    ///
    /// # Errors
    ///
    /// As for [`to_vec`](Self::to_vec).
    pub fn value(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}
