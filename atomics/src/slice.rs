//! Atomic access to a slice, without a view or a launch.

use std::cell::Cell;

use einkorn_primitives::Mode;

use crate::{AtomicRef, Element};

/// A borrowed slice whose elements any CPU threads may update atomically.
///
/// ```
/// use einkorn_atomics::AtomicSlice;
/// use rayon::prelude::*;
///
/// let mut forces = vec![[0.0; 3]; 4];
/// let shared = AtomicSlice::new(&mut forces);
/// (0..1000).into_par_iter().for_each(|i| shared.at(i % 4).add([1.0, 2.0, 3.0]));
/// assert_eq!(forces, [[250.0, 500.0, 750.0]; 4]);
/// ```
#[derive(Clone, Copy)]
pub struct AtomicSlice<'a, T>(&'a [Cell<T>]);

// SAFETY: the cells are only accessed through `AtomicRef`s in `Mode::Threads`, which synchronise.
unsafe impl<T: Element> Send for AtomicSlice<'_, T> {}
// SAFETY: the cells are only accessed through `AtomicRef`s in `Mode::Threads`, which synchronise.
unsafe impl<T: Element> Sync for AtomicSlice<'_, T> {}

impl<'a, T: Element> AtomicSlice<'a, T> {
    /// Borrows `elements`, so that threads can share them.
    pub fn new(elements: &'a mut [T]) -> Self {
        Self(Cell::from_mut(elements).as_slice_of_cells())
    }

    /// The number of elements.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether the slice has no elements.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Returns an atomic reference to the element at `index`.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline]
    #[track_caller]
    pub fn at(self, index: usize) -> AtomicRef<'a, T> {
        // SAFETY: `new` borrowed the slice exclusively, so every access to the element goes through this method.
        unsafe { AtomicRef::from_raw(self.0[index].as_ptr(), Mode::Threads) }
    }
}

impl<T> std::fmt::Debug for AtomicSlice<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AtomicSlice").field("len", &self.0.len()).finish_non_exhaustive()
    }
}
