//! What a team holds together, and how its nested calls get to write it.
//!
//! Every lane of a team runs the team's body, each with its own copy of the accessors. So the body may only read. A
//! nested call borrows an accessor, and hands its parts out as a launch does with a view.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, Index};

use einkorn_atomics::Element;
use einkorn_primitives::{Mode, each_axis};

use super::atomic::{RawAtomic, RawRelaxed};
use super::owned::{RawChunks, RawLanes, RawOwn};
use super::shared::RawShared;
use super::{Bind, Raw, Scalar};
use crate::map::{Placed, check};
use crate::sealed::Sealed;
use crate::{Coordinates, Int, Point, Read, Write};

/// The accessor `A`, held by a whole team or vector. It is written by passing it to a nested call, as a [`TeamArg`].
///
/// A `Joint<&mut T>` and a [`Part`] can be read, also by a nested closure that captures a reference to one.
// In a `MaybeUninit`, a `&mut T` does not tell the optimiser that no other lane has it.
pub struct Joint<A>(MaybeUninit<A>);

impl<A: Copy> Clone for Joint<A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Copy> Copy for Joint<A> {}

/// A team's own elements: its scratch, or its chunk, lane or segment of a view.
pub type Part<'k, T, const N: usize, X = usize> = Joint<Write<'k, T, N, X>>;

// SAFETY: through a shared reference, the elements can only be read.
unsafe impl<T: Element, const N: usize, X: Int> Sync for Part<'_, T, N, X> {}

impl<A> fmt::Debug for Joint<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Joint").finish_non_exhaustive()
    }
}

impl<A> Joint<A> {
    /// # Safety
    ///
    /// The lanes that hold it together all have the same accessor.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(accessor: A) -> Self {
        Self(MaybeUninit::new(accessor))
    }
}

impl<T> Joint<&mut T> {
    #[inline(always)]
    fn element(&self) -> *mut T {
        // SAFETY: it holds a reference, which is laid out as a pointer.
        unsafe { self.0.as_ptr().cast::<*mut T>().read() }
    }
}

impl<T> Deref for Joint<&mut T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: only a nested call writes it, which borrows `self` mutably and waits for the other lanes.
        unsafe { &*self.element() }
    }
}

impl<T: Element, const N: usize, X: Int, I: Coordinates<N, X>> Index<I> for Part<'_, T, N, X> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        &self.accessor()[index]
    }
}

/// A [`Part`], passed to a nested call in the way `R`.
#[must_use = "pass it to a nested call"]
pub struct Nested<'a, R>(R, PhantomData<&'a mut ()>);

impl<R> fmt::Debug for Nested<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nested").finish_non_exhaustive()
    }
}

impl<'k, T: Element, const N: usize, X: Int> Part<'k, T, N, X> {
    #[inline(always)]
    fn accessor(&self) -> &Write<'k, T, N, X> {
        // SAFETY: `new` initialised it.
        unsafe { self.0.assume_init_ref() }
    }

    #[inline(always)]
    fn placed(&self) -> Placed<T, N, X::Strided> {
        Placed(self.accessor().map)
    }

    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; N] {
        self.accessor().extents()
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.accessor().len()
    }

    /// Whether an extent is zero.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.accessor().is_empty()
    }

    /// The same elements, to read.
    #[inline(always)]
    pub fn as_read(&self) -> Read<'_, T, N, X> {
        self.accessor().as_read()
    }

    /// Like [`Read::window`], to write.
    #[inline(always)]
    #[track_caller]
    pub fn window_mut(
        &mut self,
        corner: impl Coordinates<N, X>,
        extents: impl Coordinates<N>,
    ) -> Part<'_, T, N> {
        // SAFETY: they are some of the elements.
        unsafe { Joint::new(Write::new(self.accessor().map.window(corner.axes(), extents.axes()))) }
    }

    /// Like [`Span::lanes_mut`](crate::Span::lanes_mut).
    ///
    /// # Panics
    ///
    /// If the axis does not exist.
    #[inline(always)]
    #[track_caller]
    pub fn lanes_mut(&mut self, axis: usize) -> Nested<'_, RawLanes<T, N, X::Strided>> {
        check(axis, N);
        Nested(RawLanes(self.placed(), axis), PhantomData)
    }

    /// Like [`Span::chunks_mut`](crate::Span::chunks_mut).
    ///
    /// # Panics
    ///
    /// If an extent is zero.
    #[inline(always)]
    #[track_caller]
    pub fn chunks_mut(&mut self, extents: impl Coordinates<N>) -> Nested<'_, RawChunks<T, N, X::Strided>> {
        each_axis!(axis < N, { assert!(extents.axis(axis) > 0, "a chunk has an extent of zero") });
        Nested(RawChunks(self.placed(), extents.axes()), PhantomData)
    }

    /// Like [`Span::atomic`](crate::Span::atomic). On a CPU, where a team is one thread, the updates are plain.
    #[inline(always)]
    pub fn atomic(&mut self) -> Nested<'_, RawAtomic<T, N, X::Strided>> {
        Nested(RawAtomic(self.placed()), PhantomData)
    }

    /// Like [`Span::relaxed`](crate::Span::relaxed).
    #[inline(always)]
    pub fn relaxed(&mut self) -> Nested<'_, RawRelaxed<T, N, X::Strided>>
    where
        T: Scalar,
    {
        Nested(RawRelaxed(self.placed()), PhantomData)
    }

    /// Like [`Span::shared_mut`](crate::Span::shared_mut).
    ///
    /// # Safety
    ///
    /// As for that, among the iterations of the nested call.
    #[inline(always)]
    pub unsafe fn shared_mut(&mut self) -> Nested<'_, RawShared<T, N, X::Strided>> {
        Nested(RawShared(self.placed()), PhantomData)
    }
}

/// The index of `single`, which has one iteration.
#[derive(Clone, Copy, Debug)]
pub struct Once;

/// What a nested call with indices `I` can write: one of these, or a tuple of up to twelve.
///
/// | Passed as | An iteration gets | `single` gets |
/// |---|---|---|
/// | `&mut part` | `&mut T`: the element at its index | [`Write`]: every element |
/// | [`part.lanes_mut(axis)`](Part::lanes_mut), [`part.chunks_mut(k)`](Part::chunks_mut) | [`Write`]: its own | |
/// | [`part.atomic()`](Part::atomic), [`part.relaxed()`](Part::relaxed) | that accessor | the same |
/// | `&mut element`, of a `Joint<&mut T>` | | `&mut T` |
/// | the [`Joint`] of an atomic, relaxed, scatter or append argument | that accessor | the same |
///
/// An iteration that is a vector gets each as a [`Joint`] again.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument of this nested call",
    note = "pass `&mut part` to a range of its rank, or `part.atomic()` and its kind, or a tuple of these",
    note = "`single` writes a team's own element; what is only read is captured instead"
)]
pub trait TeamArg<I>: Sealed {
    /// What one iteration gets.
    type Item<'k>;

    /// What one vector gets.
    type Joint<'k>;

    /// Whether the call writes anything, and so must wait for the other lanes.
    #[doc(hidden)]
    const WRITES: bool = true;

    /// As [`Bind::assert`].
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn assert(&self, _first: I, _last: I) {}

    /// Shows the words that say which elements it has to itself.
    #[doc(hidden)]
    #[inline(always)]
    fn identify(&self, _visit: &mut impl FnMut(usize)) {}

    /// As [`Bind::bind`].
    #[doc(hidden)]
    unsafe fn bind<'k>(&self, mode: Mode, index: I) -> Self::Item<'k>;

    /// The same, for all lanes of a vector.
    #[doc(hidden)]
    unsafe fn share<'k>(&self, mode: Mode, index: I) -> Self::Joint<'k>;
}

/// The method [`TeamArg::identify`] of an argument whose elements `$words` describes.
macro_rules! identified_by {
    (|$this:ident| $words:expr) => {
        #[inline(always)]
        fn identify(&self, visit: &mut impl FnMut(usize)) {
            let $this = self;
            let words = $words;
            for k in 0..size_of_val(&words) / size_of::<usize>() {
                // SAFETY: it is made of addresses, extents, strides and origins, and so has no padding.
                visit(unsafe { (&raw const words).cast::<usize>().add(k).read() });
            }
        }
    };
}

/// The items of an argument that is one accessor.
macro_rules! accessor {
    ($Item:ty, |$this:ident, $mode:pat_param, $index:tt: $I:ty| $item:expr) => {
        type Item<'k> = $Item;
        type Joint<'k> = Joint<$Item>;

        #[inline(always)]
        unsafe fn bind<'k>(&self, $mode: Mode, $index: $I) -> Self::Item<'k> {
            let $this = self;
            // SAFETY: the argument has the borrow, and the caller binds each index once.
            unsafe { $item }
        }

        #[inline(always)]
        unsafe fn share<'k>(&self, mode: Mode, index: $I) -> Self::Joint<'k> {
            // SAFETY: the caller's promise.
            unsafe { Joint::new(TeamArg::<$I>::bind(self, mode, index)) }
        }
    };
}

impl<A> Sealed for Joint<A> {}
impl<A> Sealed for &mut Joint<A> {}
impl<R> Sealed for Nested<'_, R> {}

// What may be copied is not exclusive, and so may go to every iteration. It is not `Send`, so it cannot leave one.
impl<I, A: Copy> TeamArg<I> for Joint<A> {
    accessor!(A, |this, _, _: I| this.0.assume_init());
}

impl<T: Element> TeamArg<Once> for &mut Joint<&mut T> {
    accessor!(&'k mut T, |this, _, _: Once| &mut *this.element());
    identified_by!(|this| this.element());
}

impl<T: Element, const N: usize, X: Int> TeamArg<Once> for &mut Part<'_, T, N, X> {
    accessor!(Write<'k, T, N, X>, |this, _, _: Once| Write::new(this.accessor().map));
    identified_by!(|this| this.placed());
}

impl<T: Element, const N: usize, X: Int, I: Coordinates<N, X>> TeamArg<I> for &mut Part<'_, T, N, X> {
    accessor!(&'k mut T, |this, mode, index: I| RawOwn(this.placed()).bind(mode, index));
    identified_by!(|this| this.placed());

    #[inline(always)]
    fn assert(&self, first: I, last: I) {
        RawOwn(self.placed()).assert(first, last);
    }
}

impl<R: Bind<[usize; 0]>> TeamArg<Once> for Nested<'_, R> {
    accessor!(<R as Raw>::Item<'k>, |this, mode, _: Once| this.0.bind(mode, []));
    identified_by!(|this| this.0);
}

impl<I: Point, R: Bind<I>> TeamArg<I> for Nested<'_, R> {
    accessor!(<R as Raw>::Item<'k>, |this, mode, index: I| this.0.bind(mode, index));
    identified_by!(|this| this.0);

    #[inline(always)]
    fn assert(&self, first: I, last: I) {
        self.0.assert(first, last);
    }
}

macro_rules! tuples {
    () => { tuples!(@); };
    ($A:ident $a:ident $($rest:ident)*) => { tuples!(@ $A $a $($rest)*); tuples!($($rest)*); };
    (@ $($A:ident $a:ident)*) => {
        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<Index: Copy, $($A: TeamArg<Index>),*> TeamArg<Index> for ($($A,)*) {
            type Item<'k> = ($($A::Item<'k>,)*);
            type Joint<'k> = ($($A::Joint<'k>,)*);

            const WRITES: bool = false $(|| $A::WRITES)*;

            #[inline(always)]
            fn assert(&self, _first: Index, _last: Index) {
                let ($($a,)*) = self;
                $($a.assert(_first, _last);)*
            }

            #[inline(always)]
            fn identify(&self, _visit: &mut impl FnMut(usize)) {
                let ($($a,)*) = self;
                $($a.identify(_visit);)*
            }

            #[inline(always)]
            unsafe fn bind<'k>(&self, _mode: Mode, _index: Index) -> Self::Item<'k> {
                let ($($a,)*) = self;
                // SAFETY: the caller's promise covers each member.
                ($(unsafe { $a.bind(_mode, _index) },)*)
            }

            #[inline(always)]
            unsafe fn share<'k>(&self, _mode: Mode, _index: Index) -> Self::Joint<'k> {
                let ($($a,)*) = self;
                // SAFETY: as above.
                ($(unsafe { $a.share(_mode, _index) },)*)
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
