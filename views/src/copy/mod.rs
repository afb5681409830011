//! Copies and fills, between any memories and strides.

mod kernel;
mod plan;
mod route;

use std::mem::MaybeUninit;

use einkorn_atomics::Data;
use einkorn_primitives::MAX_RANK;
use einkorn_primitives::memory::freeze_bytes;
use einkorn_runtime::{Access, ExecutionSpace, Place, Result, refuse_while_recording};

use crate::extents::{Spacing, count};
use crate::slice::{Cut, Exactly, Progression};
use crate::{
    Extents, Int, LayoutStride, Mapping, Slice, Span, Uninit, View, ViewMut, ViewRef, failure, mismatch,
};
use kernel::Kernels;
use plan::{Operand, Shape};
pub use route::are_beside;

/// Copies each element of `source` to the same position of `target`. Their spaces, layouts and origins may differ.
///
/// A copy within a GPU, or between a GPU and memory that is [pinned](View::pinned) for it, is asynchronous. Later work
/// on either view waits for the copy. Copying over all of a view makes it usable again after a panic.
///
/// ```
/// # use einkorn::{LayoutLeft, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let by_rows = View::from_slice(&ExecutionSpace::open("serial")?, [2, 2], &[1, 2, 3, 4])?;
/// let mut by_columns = View::<i32, 2, LayoutLeft>::zeros(&space, [2, 2])?;
/// deep_copy(&mut by_columns, &by_rows)?;
/// assert_eq!(by_columns.slice((.., 0))?.to_vec()?, [1, 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the extents differ, or a panic left the source incomplete. The target is then unchanged.
#[doc(alias("cudaMemcpy", "cudaMemcpy2D"))]
pub fn deep_copy<T: Data, const N: usize, L: Mapping, K: Mapping>(
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    copy(None, target, source)
}

/// Like [`deep_copy`], but on the stream of `space`, if `space` is an instance of the GPU that holds either view.
/// Copies on one instance overlap with kernels on another.
///
/// ```
/// # use einkorn::{deep_copy_on, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let (x, mut snapshot) = (View::from_slice(&space, [2], &[1.0, 2.0])?, View::pinned(&space, [2])?);
/// let transfers = space.instance()?;
/// deep_copy_on(&transfers, &mut snapshot, &x)?;
/// assert_eq!(snapshot.host()?[1], 2.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// As for [`deep_copy`].
#[doc(alias = "cudaMemcpyAsync")]
pub fn deep_copy_on<T: Data, const N: usize, L: Mapping, K: Mapping>(
    space: &ExecutionSpace,
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    copy(Some(space), target, source)
}

fn copy<T: Data, const N: usize, L: Mapping, K: Mapping>(
    space: Option<&ExecutionSpace>,
    target: &mut Span<T, N, L>,
    source: &Span<T, N, K>,
) -> Result<()> {
    if target.extents() != source.extents() {
        return Err(mismatch!("cannot copy {source:?} to {target:?}: the extents differ"));
    }
    let (to, from) = (target.operand(Access::Overwrite), source.operand(Access::Read));
    let copy = route::Transfer { space, shape: target.shape(), kernels: Kernels::of::<T>() };
    let _scope = route::profile_scope(space, "deep_copy", [&to, &from]);
    // SAFETY: both views have this shape, and `target` is borrowed exclusively, so they share no element.
    unsafe { copy.run(&to, &from) }
}

/// Zeroes all memory of a view, including its gaps. It uses no kernel, so allocating a view compiles none.
pub(crate) fn zero<T: Data, const N: usize, L: Mapping>(view: &mut View<T, N, L>) -> Result<()> {
    let to = view.operand(Access::Overwrite);
    let _scope = route::profile_scope(None, "zeros", [&to]);
    // SAFETY: a `View` owns all bytes from its first element to its last. For every caller, zeros are a valid element
    // or are overwritten before they are read.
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

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    fn shape(&self) -> Shape {
        let extents = std::array::from_fn(|axis| *self.extents().get(axis).unwrap_or(&1));
        Shape { extents, element: size_of::<T>() }
    }

    fn operand(&self, access: Access) -> Operand<'_> {
        let mut strides = [0; MAX_RANK];
        strides[..N]
            .copy_from_slice(&self.strides().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)));
        Operand { start: self.map().start.cast(), strides, usage: self.usage(access) }
    }

    /// Sets every element to `value`. Filling all of a view makes it usable again after a panic.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut a = View::<i32, 2>::zeros(&space, [2, 2])?;
    /// a.slice_mut((.., 1))?.fill(7)?;
    /// assert_eq!(a.to_vec()?, [0, 7, 0, 7]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If this is part of a view that a panic left incomplete, or the driver fails.
    #[doc(alias = "cudaMemset")]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let copy = route::Transfer { space: None, shape: self.shape(), kernels: Kernels::of::<T>() };
        let to = self.operand(Access::Overwrite);
        let _scope = route::profile_scope(None, "fill", [&to]);
        // SAFETY: the view has this shape and is borrowed exclusively, and the bytes are those of one element.
        unsafe { copy.fill(&to, freeze_bytes(&mut MaybeUninit::new(value))) }
    }

    /// Makes a [`deep_copy`] from `elements`, which are in row-major order. They have been read when the call returns.
    ///
    /// # Errors
    ///
    /// If the slice and the view have different numbers of elements. The view is then unchanged.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        check_len(&self.extents(), elements.len())?;
        let source = ViewRef::from(elements).reshape(self.extents())?;
        deep_copy(self, &source)
    }

    /// Waits for the kernels that write the view, and copies it to the host in row-major order. See [`View`] for an
    /// example.
    ///
    /// # Errors
    ///
    /// If a kernel has panicked since the last call that waited, or an earlier panic left this view
    /// incomplete, or the host has not enough memory.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = Vec::<T>::new();
        let no_memory = |_| failure!(OutOfMemory, "the host is out of memory for a copy of {self:?}");
        elements.try_reserve_exact(self.len()).map_err(no_memory)?;
        // SAFETY: the vector has capacity for `len` elements, and a copy never reads its target.
        let target = unsafe { ViewMut::new(crate::borrowed::foreign(elements.as_mut_ptr(), self.len())) };
        deep_copy(&mut target.reshape(self.extents())?, self)?;
        // SAFETY: the copy has written all `len` elements.
        unsafe { elements.set_len(self.len()) };
        Ok(elements)
    }

    /// Copies one [slice](Self::slice) of the view to another. Slices that overlap are copied through a temporary, so
    /// the target gets the source's old values.
    ///
    /// The source comes first, as in `std`'s [`copy_within`](prim@slice#method.copy_within) and unlike in
    /// [`deep_copy`].
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::from_slice(&space, [4], &[1, 2, 3, 4])?;
    /// x.copy_within(0..3, 1..4)?;
    /// assert_eq!(x.to_vec()?, [1, 1, 2, 3]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a slice is out of bounds, or the slices' extents differ. The view is then unchanged.
    pub fn copy_within<S, D, const M: usize>(&mut self, source: S, target: D) -> Result<()>
    where
        S: Slice<N, L::Int, Rank = Exactly<M>>,
        D: Slice<N, L::Int, Rank = Exactly<M>>,
    {
        let (map, cuts) = (*self.map(), [source.cuts(), target.cuts()]);
        let [from, to] =
            cuts.map(|cuts| Ok(self.parts.narrow::<M, LayoutStride>(crate::slice::cut(&map, cuts)?)));
        // SAFETY: both slices lie within `self`, which is borrowed exclusively. One is copied directly to the other
        // only if they share no element.
        let (from, mut to) = unsafe { (ViewRef::new(from?), ViewMut::new(to?)) };
        let positions =
            |cut: Cut, axis: usize| cut.positions(axis, map.first()[axis].wide(), map.extents[axis]);
        for (axis, (a, b)) in cuts[0].into_iter().zip(cuts[1]).enumerate() {
            if from.extents() != to.extents() || are_apart(positions(a, axis)?, positions(b, axis)?) {
                return deep_copy(&mut to, &from);
            }
        }
        refuse_while_recording("a copy between slices that overlap")?;
        let (space, place) = (self.space(), self.buffer().map_or(Place::Host, |buffer| buffer.place()));
        let shape = Extents { extents: from.extents(), spacing: Spacing::Like(from.strides()) };
        let aside = Uninit::<T, M, LayoutStride>::allocate(space, place, shape, [(); M])?.copy_from(&from)?;
        deep_copy(&mut to, &aside)
    }
}

/// Whether two sets of positions are certain to be disjoint.
fn are_apart(a: Progression, b: Progression) -> bool {
    let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|Progression { first, step, len }| {
        let last = first + step * (len as i128 - 1);
        (first.min(last), first.max(last))
    });
    let interleave = a.step.abs() == b.step.abs() && (a.first - b.first) % a.step != 0;
    a.len == 0 || b.len == 0 || a_high < b_low || b_high < a_low || interleave
}

impl<T: Data, L: Mapping> Span<T, 0, L> {
    /// Waits for the kernels that write this view of rank 0, and returns its one element.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut total = View::<usize, 0>::zeros(&space, [])?;
    /// space.parallel_reduce_into("sum", 1..5, (), Sum, &mut total, |n, ()| n)?;
    /// assert_eq!(total.value()?, 10);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`to_vec`](Self::to_vec).
    pub fn value(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}
