//! The accessors of a team, and how its nested calls write through them.
//!
//! Every thread of a team runs the team's body, each with its own copy of the accessors, so the body may only read. A
//! nested call, such as `team.for_each`, borrows an accessor and gives each of its iterations a part, as a launch does
//! with a view.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, Index};

use einkorn_atomics::{Data, Element};
use einkorn_primitives::{Mode, each_axis};

use super::atomic::{RawAtomic, RawRelaxed};
use super::owned::{RawChunks, RawLanes, RawOwn};
use super::shared::RawShared;
use super::{Bind, Raw, Scalar};
use crate::access::{extents_method, len_methods};
use crate::map::{LayoutMap, check};
use crate::sealed::Sealed;
use crate::slice::{Exactly, Slice};
use crate::{Coordinates, Int, Point, Read, Subscript, Write, always_copy};

/// The accessor `A`, shared by all threads of a team or of a vector. To write through it, pass it to a nested call as a
/// [`TeamArg`].
///
/// A `Joint<&mut T>` and a [`Part`] can be read, also by a nested closure that captures a reference to one.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let mut sums = View::<i32, 1>::zeros(&space, [2])?;
/// space.team_for("row sums", Teams::new(0..2), (&a, &mut sums), |team, i, (a, mut sum), ()| {
///     // `sum` is a `Joint<&mut i32>`, which only `single` can write.
///     let total = team.reduce(0..3, (), Sum, |j, ()| a[[i, j]]);
///     team.single(&mut sum, |sum| *sum = total);
/// })?;
/// assert_eq!(sums.to_vec()?, [6, 15]);
/// # Ok::<(), einkorn::Error>(())
/// ```
// `MaybeUninit` hides a `&mut T` from the optimiser, which would otherwise assume that no other thread has it.
pub struct Joint<A>(MaybeUninit<A>);

always_copy!([A: Copy] Joint<A>);

/// A team's own elements: its scratch, or its chunk, lane or segment of a view. The team's body can index it to read,
/// and passes it to a nested call to write. See [`Scratch`](crate::Scratch) and [`TeamArg`] for examples.
pub type Part<'k, T, const N: usize, X = usize> = Joint<Write<'k, T, N, X>>;

// SAFETY: through a shared reference, the elements can only be read.
unsafe impl<T: Data, const N: usize, X: Int> Sync for Part<'_, T, N, X> {}

impl<A> fmt::Debug for Joint<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Joint").finish_non_exhaustive()
    }
}

impl<A> Joint<A> {
    /// # Safety
    ///
    /// All threads of the team or vector wrap the same accessor.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(accessor: A) -> Self {
        Self(MaybeUninit::new(accessor))
    }
}

impl<T> Joint<&mut T> {
    #[inline(always)]
    fn element(&self) -> *mut T {
        // SAFETY: `new` stored a reference, which has the layout of a pointer.
        unsafe { self.0.as_ptr().cast::<*mut T>().read() }
    }
}

impl<T> Deref for Joint<&mut T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: only a nested call writes the element. It borrows `self` mutably, and waits for the other threads.
        unsafe { &*self.element() }
    }
}

impl<T: Data, const N: usize, X: Int, I: Subscript<N, X>> Index<I> for Part<'_, T, N, X> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        &self.accessor()[index]
    }
}

/// The argument that a method such as [`Part::atomic`] makes for a nested call. `R` says how the [`Part`] is passed.
/// See [`TeamArg`] for an example.
#[must_use = "pass it to a nested call"]
pub struct Nested<'a, R>(R, PhantomData<&'a mut ()>);

impl<R> fmt::Debug for Nested<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nested").finish_non_exhaustive()
    }
}

impl<'k, T: Data, const N: usize, X: Int> Part<'k, T, N, X> {
    #[inline(always)]
    fn accessor(&self) -> &Write<'k, T, N, X> {
        // SAFETY: `new` is the only constructor, and initialises the accessor.
        unsafe { self.0.assume_init_ref() }
    }

    #[inline(always)]
    fn accessor_mut(&mut self) -> &mut Write<'k, T, N, X> {
        // SAFETY: as in `accessor`.
        unsafe { self.0.assume_init_mut() }
    }

    #[inline(always)]
    fn placed(&self) -> LayoutMap<T, N, X::Strided> {
        LayoutMap(self.accessor().map)
    }

    extents_method!(accessor().map);
    len_methods!(accessor().map);

    /// Borrows the same elements for reading.
    #[inline(always)]
    pub fn as_read(&self) -> Read<'_, T, N, X> {
        self.accessor().as_read()
    }

    /// Like [`Read::window`], for writing.
    #[inline(always)]
    #[track_caller]
    pub fn window_mut(
        &mut self,
        corner: impl Coordinates<N, X>,
        extents: impl Coordinates<N>,
    ) -> Part<'_, T, N> {
        // SAFETY: all threads of the team make this call alike.
        unsafe { Joint::new(self.accessor_mut().window_mut(corner, extents)) }
    }

    /// Like [`Read::slice`], for writing.
    #[inline(always)]
    #[track_caller]
    pub fn slice_mut<const M: usize>(
        &mut self,
        slice: impl Slice<N, X, Rank = Exactly<M>>,
    ) -> Part<'_, T, M> {
        // SAFETY: as in `window_mut`.
        unsafe { Joint::new(self.accessor_mut().slice_mut(slice)) }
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
        Nested(RawLanes::new(self.placed(), axis), PhantomData)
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
    pub fn atomic(&mut self) -> Nested<'_, RawAtomic<T, N, X::Strided>>
    where
        T: Element,
    {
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
    /// As for [`Span::shared_mut`](crate::Span::shared_mut), among the iterations of the nested call.
    #[inline(always)]
    pub unsafe fn shared_mut(&mut self) -> Nested<'_, RawShared<T, N, X::Strided>> {
        Nested(RawShared(self.placed()), PhantomData)
    }
}

/// The index of the nested call `single`, which has one iteration. See [`Joint`] for an example.
#[derive(Clone, Copy, Debug)]
pub struct Once;

/// An argument of a nested call whose indices have the type `I`: one of the following, or a tuple of up to twelve.
///
/// | Passed as | An iteration gets | `single` gets |
/// |---|---|---|
/// | `&mut part` | `&mut T`: the element at its index | [`Write`]: every element |
/// | [`part.lanes_mut(axis)`](Part::lanes_mut), [`part.chunks_mut(k)`](Part::chunks_mut) | [`Write`]: its own | |
/// | [`part.atomic()`](Part::atomic), [`part.relaxed()`](Part::relaxed) | that accessor | the same |
/// | `&mut element`, of a `Joint<&mut T>` | | `&mut T` |
/// | the [`Joint`] of an atomic, relaxed, scatter or append argument | that accessor | the same |
///
/// If the iterations are a team's vectors, each gets its accessor as a [`Joint`] again.
///
/// ```
/// # use einkorn::{Scratch, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut counts = View::<u32, 2>::zeros(&space, [1, 3])?;
/// let teams = Teams::new(0..1).scratch(Scratch::<u32, 1>::new([3]));
/// space.team_for("remainders", teams, counts.lanes_mut(1), |team, _, mut counts, mut bins| {
///     team.for_each(0..10, bins.atomic(), |n, bins| bins.at(n % 3).inc());
///     team.for_each(0..3, &mut counts, |k, count| *count = bins[k]);
/// })?;
/// assert_eq!(counts.to_vec()?, [4, 3, 3]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument of this nested call",
    note = "pass `&mut part` to a range of its rank, or `part.atomic()` and its kind, or a tuple of these",
    note = "`single` writes a team's own element; what is only read is captured instead"
)]
pub trait TeamArg<I>: Sealed {
    /// The accessor that one iteration gets.
    type Item<'k>;

    /// The accessor that one vector gets.
    type Joint<'k>;

    /// Whether the call writes anything, and so needs barriers before and after it.
    #[doc(hidden)]
    const WRITES: bool = true;

    /// As [`Raw::IS_DISJOINT`].
    #[doc(hidden)]
    const IS_DISJOINT: bool = false;

    /// As [`Bind::assert`].
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn assert(&self, _first: I, _last: I) {}

    /// Calls `visit` on each word that describes the elements that the argument borrows exclusively. The emulator
    /// hashes the words, to check that all threads of a team pass the same elements.
    #[doc(hidden)]
    #[inline(always)]
    fn identify(&self, _visit: &mut impl FnMut(usize)) {}

    /// As [`Bind::bind`].
    #[doc(hidden)]
    unsafe fn bind<'k>(&self, mode: Mode, index: I) -> Self::Item<'k>;

    /// Like [`bind`](Self::bind), for an iteration that all lanes of a vector run together.
    #[doc(hidden)]
    unsafe fn share<'k>(&self, mode: Mode, index: I) -> Self::Joint<'k>;
}

/// Defines [`TeamArg::identify`] for an argument whose elements the value `$words` describes.
macro_rules! identified_by {
    (|$this:ident| $words:expr) => {
        #[inline(always)]
        fn identify(&self, visit: &mut impl FnMut(usize)) {
            let $this = self;
            let words = $words;
            for k in 0..size_of_val(&words) / size_of::<usize>() {
                // SAFETY: the value consists of addresses, extents, strides and origins, so it has no padding.
                visit(unsafe { (&raw const words).cast::<usize>().add(k).read() });
            }
        }
    };
}

/// Defines the types and the binding methods of a [`TeamArg`] that is one accessor.
macro_rules! accessor {
    ($Item:ty, |$this:ident, $mode:pat_param, $index:tt: $I:ty| $item:expr) => {
        type Item<'k> = $Item;
        type Joint<'k> = Joint<$Item>;

        #[inline(always)]
        unsafe fn bind<'k>(&self, $mode: Mode, $index: $I) -> Self::Item<'k> {
            let $this = self;
            // SAFETY: the argument borrows the elements, and the caller binds each index once, from a range that passed
            // `assert`.
            unsafe { $item }
        }

        #[inline(always)]
        unsafe fn share<'k>(&self, mode: Mode, index: $I) -> Self::Joint<'k> {
            // SAFETY: the index passed `assert`, and only the lanes of one vector bind it, all to the same accessor.
            unsafe { Joint::new(TeamArg::<$I>::bind(self, mode, index)) }
        }
    };
}

impl<A> Sealed for Joint<A> {}
impl<A> Sealed for &mut Joint<A> {}
impl<R> Sealed for Nested<'_, R> {}

// An accessor that is `Copy` claims no exclusive access, so every iteration may get it. It is not `Send`, so it cannot
// escape from an iteration.
impl<I, A: Copy> TeamArg<I> for Joint<A> {
    accessor!(A, |this, _, _: I| this.0.assume_init());
}

impl<T: Data> TeamArg<Once> for &mut Joint<&mut T> {
    accessor!(&'k mut T, |this, _, _: Once| &mut *this.element());
    identified_by!(|this| this.element());
}

impl<T: Data, const N: usize, X: Int> TeamArg<Once> for &mut Part<'_, T, N, X> {
    accessor!(Write<'k, T, N, X>, |this, _, _: Once| Write::new(this.accessor().map));
    identified_by!(|this| this.placed());
}

impl<T: Data, const N: usize, X: Int, I: Coordinates<N, X>> TeamArg<I> for &mut Part<'_, T, N, X> {
    const IS_DISJOINT: bool = true;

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
    const IS_DISJOINT: bool = R::IS_DISJOINT;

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
            const IS_DISJOINT: bool = true $(&& $A::IS_DISJOINT)*;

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
                // SAFETY: `assert` of the tuple checked each member, and each is bound once for this index.
                ($(unsafe { $a.bind(_mode, _index) },)*)
            }

            #[inline(always)]
            unsafe fn share<'k>(&self, _mode: Mode, _index: Index) -> Self::Joint<'k> {
                let ($($a,)*) = self;
                // SAFETY: as in `bind`, with one vector for each index.
                ($(unsafe { $a.share(_mode, _index) },)*)
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
