//! Arguments that let every iteration access any element atomically.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::scope::Team;
use einkorn_atomics::{AtomicRef, Element};
use einkorn_primitives::Mode;
use num_complex::Complex;

use super::{Passed, raw_view};
use crate::access::{extents_method, len_methods};
use crate::map::Map;
use crate::{Int, LayoutRight, Mapping, Span, Subscript};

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
    pub(crate) fn new(map: Map<T, N, X>, mode: Mode) -> Self {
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
    pub fn at(&self, index: impl Subscript<N, X>) -> AtomicRef<'k, T> {
        // SAFETY: `checked` returns the address of an element, and the launch only accesses the view atomically.
        unsafe { AtomicRef::from_raw(self.map.checked(index.bits()), self.mode) }
    }
}

impl<T: Scalar, const N: usize, X: Int> Relaxed<'_, T, N, X> {
    #[inline(always)]
    pub(crate) fn new(map: Map<T, N, X>, mode: Mode) -> Self {
        Self(Atomic::new(map, mode))
    }

    extents_method!(0.map);

    /// Reads one element. If another iteration sets the element, each component is the old or the new value. The new value
    /// may never arrive, so do not spin on it.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: impl Subscript<N, X>) -> T {
        T::load_relaxed(self.0.at(index))
    }

    /// Writes one element. If several iterations set it, each component keeps one of their values.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: impl Subscript<N, X>, value: T) {
        T::store_relaxed(self.0.at(index), value);
    }
}

/// A `bool` or a primitive number of up to eight bytes, which every CPU and GPU loads and stores in one piece. An array or a
/// `Complex` of those counts too, and goes component by component. [`Relaxed`] needs one, and has an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scalar of up to eight bytes, or an array or a `Complex` of such",
    note = "`view.atomic()` loads and stores elements of any size"
)]
pub trait Scalar: Element + sealed::Scalar {}

mod sealed {
    use einkorn_atomics::AtomicRef;

    /// The load and the store of a [`Relaxed`](super::Relaxed).
    pub trait Scalar: Sized {
        fn load_relaxed(element: AtomicRef<'_, Self>) -> Self;

        fn store_relaxed(element: AtomicRef<'_, Self>, value: Self);
    }
}

macro_rules! scalars {
    ($($T:ty)*) => {$(
        impl Scalar for $T {}

        impl sealed::Scalar for $T {
            #[inline(always)]
            fn load_relaxed(element: AtomicRef<'_, Self>) -> Self {
                // SAFETY: other blocks may access the element too, but the narrow scope only lets a GPU serve the load from L1.
                // An aligned scalar is still read in one piece, and all accesses have the same size, so the worst outcome is a
                // stale value.
                unsafe { element.scoped(Team) }.load()
            }

            #[inline(always)]
            fn store_relaxed(element: AtomicRef<'_, Self>, value: Self) {
                element.store(value);
            }
        }
    )*};
}

scalars!(bool u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);

/// Implements [`Scalar`] for a type that is laid out as `$count` of `T`.
macro_rules! compounds {
    ($([$($K:tt)*] $Whole:ty, $count:expr;)*) => {$(
        impl<T: Scalar, $($K)*> Scalar for $Whole where Self: Element {}

        impl<T: Scalar, $($K)*> sealed::Scalar for $Whole where Self: Element {
            #[inline(always)]
            fn load_relaxed(element: AtomicRef<'_, Self>) -> Self {
                let mut value = MaybeUninit::<Self>::uninit();
                for k in 0..$count {
                    // SAFETY: both have the component, and the launch accesses the view only by components.
                    unsafe { value.as_mut_ptr().cast::<T>().add(k).write(T::load_relaxed(component(element, k))) };
                }
                // SAFETY: each component has been written.
                unsafe { value.assume_init() }
            }

            #[inline(always)]
            fn store_relaxed(element: AtomicRef<'_, Self>, value: Self) {
                for k in 0..$count {
                    // SAFETY: as in the load.
                    unsafe { T::store_relaxed(component(element, k), (&raw const value).cast::<T>().add(k).read()) };
                }
            }
        }
    )*};
}

compounds! {
    [const K: usize] [T; K], K;
    [] Complex<T>, 2;
}

/// # Safety
///
/// The element is laid out as more than `k` of `T`, and all concurrent accesses to it are to those.
#[inline(always)]
unsafe fn component<W: Element, T: Element>(element: AtomicRef<'_, W>, k: usize) -> AtomicRef<'_, T> {
    // SAFETY: the caller has promised it.
    unsafe { AtomicRef::from_raw(element.as_ptr().cast::<T>().add(k), element.mode()) }
}

raw_view!(RawAtomic: Element, written, Atomic, joint, |map, mode| Atomic::new(map, mode));
raw_view!(RawRelaxed: Element, written, Relaxed, joint, |map, mode| Relaxed(Atomic::new(map, mode)));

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
