//! Arguments that let every iteration access any element atomically.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::scope::Team;
use einkorn_atomics::{AtomicRef, Element};
use einkorn_primitives::Mode;

use super::{Passed, raw_view};
use crate::access::{extents_method, len_methods};
use crate::map::Map;
use crate::{Coordinates, Int, LayoutRight, Mapping, Span};

/// Atomic access to every element of a view. A kernel gets it for the argument [`Span::atomic`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let bins = View::from_slice(&space, [5], &[0_usize, 2, 2, 1, 2])?;
/// let mut counts = View::<u32, 1>::zeros(&space, [3])?;
/// space.parallel_for("histogram", 0..5, (&bins, counts.atomic()), |i, (bins, counts)| counts.at(bins[i]).inc())?;
/// assert_eq!(counts.to_vec()?, [1, 1, 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'k, T, const N: usize, X: Int = usize> {
    map: Map<T, N, X>,
    mode: Mode,
    elements: PhantomData<&'k [Cell<T>]>,
}

/// Loads and stores of every element of a view, with no ordering between iterations. A kernel gets it for the argument
/// [`Span::relaxed`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let mut u = View::from_slice(&space, [5], &[0.0, 9.0, 2.0, 9.0, 4.0])?;
/// let odd = (1..4).step_by(2);
/// space.parallel_for("red-black", odd, u.relaxed(), |i, u| u.set(i, 0.5 * (u.get(i - 1) + u.get(i + 1))))?;
/// assert_eq!(u.to_vec()?, [0.0, 1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Relaxed<'k, T, const N: usize, X: Int = usize>(Atomic<'k, T, N, X>);

impl<'k, T: Element, const N: usize, X: Int> Atomic<'k, T, N, X> {
    #[inline(always)]
    fn new(map: Map<T, N, X>, mode: Mode) -> Self {
        Self { map, mode, elements: PhantomData }
    }

    extents_method!(map);
    len_methods!(map);

    /// Returns an atomic reference to the element at `index`.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: impl Coordinates<N, X>) -> AtomicRef<'k, T> {
        // SAFETY: `checked` returns the address of an element, and the launch only accesses the view atomically.
        unsafe { AtomicRef::from_raw(self.map.checked(index.axes()), self.mode) }
    }
}

impl<T: Scalar, const N: usize, X: Int> Relaxed<'_, T, N, X> {
    extents_method!(0.map);

    /// Reads one element. If another iteration sets the element, the result is the old or the new value. The new value
    /// may never arrive, so do not spin on it.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: impl Coordinates<N, X>) -> T {
        // SAFETY: other blocks may access the element too, but the narrow scope only lets a GPU serve the load from L1.
        // An aligned scalar is still read in one piece, and all accesses have the same size, so the worst outcome is a
        // stale value.
        unsafe { self.0.at(index).scoped(Team) }.load()
    }

    /// Writes one element. If several iterations set it, one of their values remains.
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

/// An element that every CPU and GPU loads and stores in one piece: a `bool`, or a primitive number of up to eight
/// bytes. [`Relaxed`] needs one, and has an example.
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

raw_view!(RawAtomic, written, Atomic, joint, |map, mode| Atomic::new(map, mode));
raw_view!(RawRelaxed, written, Relaxed, joint, |map, mode| Relaxed(Atomic::new(map, mode)));

/// The argument that [`Span::atomic`] makes. See [`Atomic`] for an example.
pub type AtomicArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawAtomic<T, N, L>>;

/// The argument that [`Span::relaxed`] makes. See [`Relaxed`] for an example.
pub type RelaxedArg<'a, T, const N: usize, L = LayoutRight> = Passed<'a, RawRelaxed<T, N, L>>;

impl<T: Element, const N: usize, L: Mapping> Span<T, N, L> {
    /// Makes an argument that gives each iteration atomic access to every element. Elements may have any size. See
    /// [`Atomic`] for an example.
    ///
    /// If the kernel does not need the old values, [`scatter_add`](Self::scatter_add) can be faster.
    #[doc(alias("atomicAdd", "MemoryTraits"))]
    pub fn atomic(&mut self) -> AtomicArg<'_, T, N, L> {
        self.pass(RawAtomic(self.parts.placed))
    }

    /// Makes an argument that lets each iteration get and set any element, with plain loads and stores. It suits
    /// updates in place whose iterations avoid each other in a way that no type can express, such as a red-black sweep.
    /// See [`Relaxed`] for an example.
    pub fn relaxed(&mut self) -> RelaxedArg<'_, T, N, L>
    where
        T: Scalar,
    {
        self.pass(RawRelaxed(self.parts.placed))
    }
}
