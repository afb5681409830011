//! Arguments that give every iteration plain access to every element.

use einkorn_atomics::Data;

use super::{Passed, raw_view};
use crate::{LayoutRight, Mapping, Read, Span, Write};

raw_view!(
    RawRead: Data,
    read,
    Read,
    unchanged,
    |map, _| {
        // SAFETY: the launch holds a shared borrow of the view, so nothing writes it.
        unsafe { Read::new(map) }
    },
    const IS_DISJOINT: bool = true;
);

raw_view!(
    RawShared: Data,
    written,
    Write,
    joint,
    |map, _| {
        // SAFETY: the caller of `shared_mut` ensures that no iteration accesses an element that another writes.
        unsafe { Write::new(map) }
    },
    const IS_DISJOINT: bool = true;
);

/// The argument that [`Span::shared_mut`] makes. The method has an example.
pub type SharedArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawShared<T, N, L>>;

impl<T: Data, const N: usize, L: Mapping> Span<T, N, L> {
    /// Makes an argument that lets each iteration read and write any element through a [`Write`], as in Kokkos or CUDA.
    /// Indices are still bounds-checked.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let mut x = View::<usize, 1>::zeros(&space, [4])?;
    /// // SAFETY: iteration `i` accesses only element `3 - i`.
    /// space.parallel_for("reverse", 0..4, unsafe { x.shared_mut() }, |i, mut x| x[3 - i] = i)?;
    /// assert_eq!(x.to_vec()?, [3, 2, 1, 0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// No iteration accesses, or holds a reference to, an element that another iteration writes or borrows mutably.
    pub unsafe fn shared_mut(&mut self) -> SharedArg<'_, T, N, L> {
        self.pass(RawShared(self.parts.placed))
    }
}
