//! `&view`: every iteration reads any element.

use std::marker::PhantomData;
use std::ops::Index;

use einkorn_atomics::Element;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Buffer, Result};

use crate::lane::Lanes;
use crate::map::{Map, check};
use crate::sealed::Sealed;
use crate::{Arg, Bind, Coordinates, Drops, Lane, Point, Raw, View};

/// What a kernel gets for `&view`: `read[[i, j]]` is an element, or `read[i]` at rank 1.
///
/// An index out of bounds panics, on every back end.
#[derive(Clone, Copy, Debug)]
pub struct Read<'k, T, const N: usize> {
    map: Map<T, N>,
    elements: PhantomData<&'k [T]>,
}

impl<'k, T: Element, const N: usize> Read<'k, T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.map.extents
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.map.len()
    }

    /// Whether an extent is zero.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All elements, in row-major order. Iterating over a slice needs no check per element.
    #[inline(always)]
    pub fn as_slice(&self) -> &'k [T] {
        // SAFETY: a view is contiguous, and nothing writes it during the launch.
        unsafe { std::slice::from_raw_parts(self.map.start, self.len()) }
    }

    /// The elements along `axis`, where the other axes are at `index`.
    ///
    /// # Panics
    ///
    /// If the axis does not exist, or the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn lane(&self, axis: usize, index: impl Drops<N>) -> Lane<'k, T> {
        check(axis, N);
        // SAFETY: nothing writes the view during the launch.
        unsafe { Lane::new(Lanes::along(self.map, axis).checked(index.padded())) }
    }

    /// An element, without the bounds check.
    ///
    /// # Safety
    ///
    /// `index` is within the extents.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, index: impl Coordinates<N>) -> &'k T {
        // SAFETY: the caller's promise, and nothing writes the view during the launch.
        unsafe { &*self.map.element(index.axes()) }
    }
}

impl<T: Element, const N: usize, I: Coordinates<N>> Index<I> for Read<'_, T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        // SAFETY: the address is an element's, and nothing writes the view during the launch.
        unsafe { &*self.map.checked(index.axes()) }
    }
}

/// The raw form of `&view`.
#[derive(Clone, Copy)]
pub struct RawRead<T, const N: usize>(Map<T, N>);

impl<T, const N: usize> Sealed for RawRead<T, N> {}

impl<T: Element, const N: usize> Raw for RawRead<T, N> {
    type Item<'k> = Read<'k, T, N>;

    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        // SAFETY: the caller's promise; the shared borrow keeps the view from the writing arguments.
        Self(unsafe { self.0.read_only() })
    }
}

impl<T: Element, const N: usize, I: Point> Bind<I> for RawRead<T, N> {
    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, _: I) -> Self::Item<'k> {
        Read { map: self.0, elements: PhantomData }
    }
}

// The double references let `(&x, &y)` work where `x` and `y` are a function's parameters.
macro_rules! read_args {
    ($($reference:ty),*) => {$(
        impl<T, const N: usize> Sealed for $reference {}

        impl<T: Element, const N: usize> Arg for $reference {
            type Raw = RawRead<T, N>;

            #[inline(always)]
            fn raw(&self) -> Result<Self::Raw> {
                Ok(RawRead(self.map))
            }

            #[inline(always)]
            fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
                visit(&self.buffer, Access::Read);
            }
        }
    )*};
}

read_args!(&View<T, N>, &&View<T, N>, &&mut View<T, N>);
