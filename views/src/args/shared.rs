//! Arguments that give every iteration plain access to every element.

use einkorn_atomics::Element;
use einkorn_runtime::{Access, Result};

use super::{Arg, Passed, SealedArg, raw_view};
use crate::{LayoutRight, Mapping, Read, Span, View, ViewMut, ViewRef, Write};

raw_view!(RawRead, read, Read, unchanged, |map, _| {
    // SAFETY: nothing writes the view during the launch.
    unsafe { Read::new(map) }
});

raw_view!(RawShared, written, Write, joint, |map, _| {
    // SAFETY: the promise of the call to `shared_mut`.
    unsafe { Write::new(map) }
});

// The double references let `(&x, &y)` work where `x` and `y` are a function's parameters.
macro_rules! read_args {
    ($($Holder:ty),*) => {$(read_args!(@ &'a $Holder, &'a &$Holder, &'a &mut $Holder);)*};
    (@ $($Borrow:ty),*) => {$(
        impl<'a, T: Element, const N: usize, L: Mapping> SealedArg for $Borrow {}

        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, const N: usize, L: Mapping> Arg for $Borrow {
            type Raw = RawRead<T, N, L>;
            type Borrowed = Passed<'a, Self::Raw>;

            #[inline(always)]
            fn borrow_views(self) -> Result<Self::Borrowed> {
                // SAFETY: the argument borrows the elements and their buffer for `'a`.
                let usage = unsafe { self.parts.usage(Access::Read) };
                Ok(Passed { raw: RawRead(self.parts.placed), usage, list: None, flaw: Ok(()) })
            }
        }
    )*};
}

read_args!(Span<T, N, L>, View<T, N, L>, ViewRef<'_, T, N, L>, ViewMut<'_, T, N, L>);
read_args!(@ ViewRef<'a, T, N, L>);

/// The argument that [`Span::shared_mut`] makes.
pub type SharedArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawShared<T, N, L>>;

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// An argument that lets each iteration read and write any element, as in Kokkos, through a [`Write`]. Indices
    /// are still bounds-checked.
    ///
    /// # Safety
    ///
    /// No iteration accesses, or holds a reference to, an element that another iteration writes or borrows mutably.
    pub unsafe fn shared_mut(&mut self) -> SharedArg<'_, T, N, L> {
        self.pass(RawShared(self.parts.placed))
    }
}
