//! `view.atomic()`: every iteration updates any element, indivisibly.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::{AtomicRef, Element};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Buffer, Result};

use crate::map::Map;
use crate::sealed::Sealed;
use crate::{Arg, Bind, Coordinates, Point, Raw, View};

/// What a kernel gets for [`View::atomic`].
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'k, T, const N: usize> {
    map: Map<T, N>,
    mode: Mode,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<'k, T: Element, const N: usize> Atomic<'k, T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.map.extents
    }

    /// One element.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: impl Coordinates<N>) -> AtomicRef<'k, T> {
        // SAFETY: the address is an element's, and the launch reaches the view only through this type.
        unsafe { AtomicRef::from_raw(self.map.checked(index.axes()), self.mode) }
    }
}

/// The argument that [`View::atomic`] makes.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct AtomicArg<'a, T, const N: usize>(&'a mut View<T, N>);

impl<T: Element, const N: usize> View<T, N> {
    /// An argument that gives each iteration every element, as an [`Atomic`]. Elements may have any size.
    ///
    /// If the kernel does not need the old values, [`scatter_add`](Self::scatter_add) can be faster.
    pub fn atomic(&mut self) -> AtomicArg<'_, T, N> {
        AtomicArg(self)
    }
}

/// The raw form of [`AtomicArg`].
#[derive(Clone, Copy)]
pub struct RawAtomic<T, const N: usize>(Map<T, N>);

impl<T, const N: usize> Sealed for AtomicArg<'_, T, N> {}
impl<T, const N: usize> Sealed for RawAtomic<T, N> {}

impl<T: Element, const N: usize> Arg for AtomicArg<'_, T, N> {
    type Raw = RawAtomic<T, N>;

    #[inline(always)]
    fn raw(&self) -> Result<Self::Raw> {
        Ok(RawAtomic(self.0.map))
    }

    #[inline(always)]
    fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
        visit(&self.0.buffer, Access::Write);
    }
}

impl<T: Element, const N: usize> Raw for RawAtomic<T, N> {
    type Item<'k> = Atomic<'k, T, N>;

    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { self.0.global() })
    }
}

impl<T: Element, const N: usize, I: Point> Bind<I> for RawAtomic<T, N> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        Atomic { map: self.0, mode, elements: PhantomData }
    }
}
