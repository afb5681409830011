//! `&mut view`: each iteration owns the element at its index.

use einkorn_atomics::Element;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Buffer, Result};

use crate::map::{Map, check_range};
use crate::sealed::Sealed;
use crate::{Arg, Bind, Coordinates, Raw, View};

/// The raw form of `&mut view`.
#[derive(Clone, Copy)]
pub struct RawOwn<T, const N: usize>(Map<T, N>);

impl<T, const N: usize> Sealed for RawOwn<T, N> {}

impl<T: Element, const N: usize> Raw for RawOwn<T, N> {
    type Item<'k> = &'k mut T;

    #[inline(always)]
    unsafe fn on_device(self) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { self.0.global() })
    }
}

impl<T: Element, const N: usize, I: Coordinates<N>> Bind<I> for RawOwn<T, N> {
    #[inline(always)]
    fn check(&self, label: &str, end: I) -> Result<()> {
        check_range(label, &end.axes(), &self.0.extents)
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: `check` put the index within the extents, and no other iteration has it.
        unsafe { &mut *self.0.element(index.axes()) }
    }
}

// The double reference lets `&mut y` work where `y` is a function's parameter.
macro_rules! own_args {
    ($($reference:ty),*) => {$(
        impl<T, const N: usize> Sealed for $reference {}

        impl<T: Element, const N: usize> Arg for $reference {
            type Raw = RawOwn<T, N>;

            #[inline(always)]
            fn raw(&self) -> Result<Self::Raw> {
                Ok(RawOwn(self.map))
            }

            #[inline(always)]
            fn buffers(&self, visit: &mut dyn FnMut(&Buffer, Access)) {
                visit(&self.buffer, Access::Write);
            }
        }
    )*};
}

own_args!(&mut View<T, N>, &mut &mut View<T, N>);
