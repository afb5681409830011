//! `view.scatter(op)`: every iteration contributes to any element, and none can read.

use einkorn_atomics::{Element, Reducer, Shape, Sum};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Buffer, Result};

use crate::atomic::RawAtomic;
use crate::sealed::Sealed;
use crate::{Arg, Atomic, AtomicArg, Bind, Coordinates, Point, Raw, View};

/// What a kernel gets for [`View::scatter_add`] and [`View::scatter`].
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'k, T, const N: usize, R = Sum> {
    target: Atomic<'k, T, N>,
    reducer: R,
}

impl<T: Element, const N: usize, R> Scatter<'_, T, N, R> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.target.extents()
    }

    /// Joins `value` into the element at `index`, by the time that the launch ends.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn add<S: Shape>(&self, index: impl Coordinates<N>, value: T)
    where
        R: Reducer<T, S>,
    {
        // SAFETY: the launch reaches the view only through this method, with this type of reducer.
        unsafe { self.reducer.scatter(self.target.at(index), value) }
    }
}

/// The argument that [`View::scatter_add`] and [`View::scatter`] make.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct ScatterArg<'a, T, const N: usize, R = Sum> {
    target: AtomicArg<'a, T, N>,
    reducer: R,
}

impl<T: Element, const N: usize> View<T, N> {
    /// An argument that lets each iteration add to any element, through a [`Scatter`].
    ///
    /// Arrays are added component by component, with hardware instructions where the components have
    /// them. The order of the additions varies, and with it the rounding of a float sum.
    pub fn scatter_add<S: Shape>(&mut self) -> ScatterArg<'_, T, N>
    where
        Sum: Reducer<T, S>,
    {
        self.scatter(Sum)
    }

    /// Like [`scatter_add`](Self::scatter_add), with any reducer.
    pub fn scatter<R: Reducer<T, S>, S: Shape>(&mut self, reducer: R) -> ScatterArg<'_, T, N, R> {
        ScatterArg { target: self.atomic(), reducer }
    }
}

/// The raw form of [`ScatterArg`].
#[derive(Clone, Copy)]
pub struct RawScatter<T, const N: usize, R> {
    target: RawAtomic<T, N>,
    reducer: R,
}

impl<T, const N: usize, R> Sealed for ScatterArg<'_, T, N, R> {}
impl<T, const N: usize, R> Sealed for RawScatter<T, N, R> {}

impl<T: Element, const N: usize, R: Copy + 'static> Arg for ScatterArg<'_, T, N, R> {
    type Raw = RawScatter<T, N, R>;

    #[inline(always)]
    fn raw(&self) -> Result<Self::Raw> {
        Ok(RawScatter { target: self.target.raw()?, reducer: self.reducer })
    }

    #[inline(always)]
    fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
        self.target.buffers(visit);
    }
}

impl<T: Element, const N: usize, R: Copy + 'static> Raw for RawScatter<T, N, R> {
    type Item<'k> = Scatter<'k, T, N, R>;

    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        // SAFETY: the caller's promise.
        Self { target: unsafe { self.target.on_device() }, ..self }
    }
}

impl<T: Element, const N: usize, R: Copy + 'static, I: Point> Bind<I> for RawScatter<T, N, R> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: the caller's promise.
        Scatter { target: unsafe { self.target.bind(mode, index) }, reducer: self.reducer }
    }
}
