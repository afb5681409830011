//! Atomic access to one element.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_primitives::Mode;

use crate::{Element, Reducer, Shape, Sum, lowering};

/// One element, of any size, on which every operation is indivisible.
///
/// Operations are relaxed: they do not order accesses to other memory.
#[derive(Clone, Copy, Debug)]
pub struct AtomicRef<'a, T> {
    pub(crate) target: *mut T,
    pub(crate) mode: Mode,
    element: PhantomData<&'a Cell<T>>,
}

impl<'a, T: Element> AtomicRef<'a, T> {
    /// # Safety
    ///
    /// For `'a`, `target` is valid, `mode` says who else runs, and every access to the element goes
    /// through an `AtomicRef<T>` of that mode.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_raw(target: *mut T, mode: Mode) -> Self {
        Self { target, mode, element: PhantomData }
    }

    /// Reads the element.
    #[inline(always)]
    pub fn load(self) -> T {
        lowering::load(self)
    }

    /// Writes the element.
    #[inline(always)]
    pub fn store(self, value: T) {
        self.swap(value);
    }

    /// Writes the element, and returns what it held.
    #[inline(always)]
    pub fn swap(self, value: T) -> T {
        self.update(|_| value)
    }

    /// Adds as [`Sum`] does, and returns what the element held. An array changes as a whole.
    #[inline(always)]
    pub fn fetch_add<S: Shape>(self, value: T) -> T
    where
        Sum: Reducer<T, S>,
    {
        Sum.fetch_join(self, value)
    }

    /// Replaces the element by `new(old)`, and returns `old`. `new` may run several times, or under a
    /// lock, so it must not reach an atomic itself.
    #[inline(always)]
    pub(crate) fn update(self, new: impl Fn(T) -> T) -> T {
        lowering::update(self, new)
    }

    /// Whether one thread makes all accesses.
    #[inline(always)]
    pub(crate) fn is_exclusive(self) -> bool {
        self.mode == Mode::Serial
    }
}

impl<'a, T: Element, const K: usize> AtomicRef<'a, [T; K]> {
    /// # Safety
    ///
    /// `k` is below `K`, and no concurrent access treats the array as a whole.
    #[inline(always)]
    pub(crate) unsafe fn component(self, k: usize) -> AtomicRef<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { AtomicRef::from_raw(self.target.cast::<T>().add(k), self.mode) }
    }
}
