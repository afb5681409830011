//! Arguments that let every iteration write any element, indivisibly.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::scope::Team;
use einkorn_atomics::{AtomicRef, Element};
use einkorn_primitives::Mode;

use super::{Passed, raw_view};
use crate::access::shape_methods;
use crate::map::Map;
use crate::{Coordinates, Int, LayoutRight, Mapping, Span};

/// What a kernel gets for [`Span::atomic`].
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'k, T, const N: usize, X: Int = usize> {
    map: Map<T, N, X>,
    mode: Mode,
    elements: PhantomData<&'k [Cell<T>]>,
}

/// What a kernel gets for [`Span::relaxed`].
#[derive(Clone, Copy, Debug)]
pub struct Relaxed<'k, T, const N: usize, X: Int = usize>(Atomic<'k, T, N, X>);

impl<'k, T: Element, const N: usize, X: Int> Atomic<'k, T, N, X> {
    shape_methods!();

    /// One element.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: impl Coordinates<N, X>) -> AtomicRef<'k, T> {
        // SAFETY: the address is an element's, and the launch reaches the view only through this type.
        unsafe { AtomicRef::from_raw(self.map.checked(index.axes()), self.mode) }
    }
}

impl<T: Scalar, const N: usize, X: Int> Relaxed<'_, T, N, X> {
    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.0.extents()
    }

    /// One element. If another iteration sets it, this is the value before or after, so it cannot be waited for.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: impl Coordinates<N, X>) -> T {
        // SAFETY: the narrow scope lets a GPU serve the load from its first cache. An aligned scalar is still read at
        // once, and all accesses have one size, so the worst outcome is an older value.
        unsafe { self.0.at(index).scoped(Team) }.load()
    }

    /// Replaces one element. If several iterations set it, one of their values stays.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: impl Coordinates<N, X>, value: T) {
        self.0.at(index).store(value);
    }
}

/// An element that every machine loads and stores at once: a `bool`, or a primitive number of up to eight bytes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scalar of up to eight bytes",
    note = "`view.atomic()` loads and stores elements of any size"
)]
pub trait Scalar: Element + sealed::Scalar {}

mod sealed {
    pub trait Scalar {}
}

macro_rules! scalars {
    ($($T:ty)*) => {$(impl sealed::Scalar for $T {} impl Scalar for $T {})*};
}

scalars!(bool u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);

raw_view!(RawAtomic, written, Atomic, joint, |map, mode| Atomic { map, mode, elements: PhantomData });
raw_view!(RawRelaxed, written, Relaxed, joint, |map, mode| Relaxed(Atomic {
    map,
    mode,
    elements: PhantomData
}));

/// The argument that [`Span::atomic`] makes.
pub type AtomicArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawAtomic<T, N, L>>;

/// The argument that [`Span::relaxed`] makes.
pub type RelaxedArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawRelaxed<T, N, L>>;

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// An argument that gives each iteration every element, as an [`Atomic`]. Elements may have any size.
    ///
    /// If the kernel does not need the old values, [`scatter_add`](Self::scatter_add) can be faster.
    pub fn atomic(&mut self) -> AtomicArg<'_, T, N, L> {
        self.pass(RawAtomic(self.parts.placed))
    }

    /// An argument that lets each iteration get and set any element, through a [`Relaxed`], with plain loads and
    /// stores. It suits updates in place whose iterations keep apart in a way that no type can express.
    pub fn relaxed(&mut self) -> RelaxedArg<'_, T, N, L>
    where
        T: Scalar,
    {
        self.pass(RawRelaxed(self.parts.placed))
    }
}
