//! Atomic access to one element.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::compiler_fence;

use einkorn_primitives::Mode;

use crate::op::Swap;
use crate::order::{Both, Failure, LoadOrdering, Ordering, Relaxed, StoreOrdering};
use crate::scope::{Device, Scope, System};
use crate::{Element, Lowering, Operation, lowering};

/// A reference to one element, of any size, on which every operation is atomic. An array element changes as a whole.
///
/// A kernel gets one from `at` of a view that was passed as `view.atomic()`, and host threads from an
/// [`AtomicSlice`](crate::AtomicSlice). Its operations have the [ordering](crate::order) `O` and the
/// [scope](crate::scope) `S`.
///
/// ```
/// use einkorn_atomics::order::{Acquire, Release};
/// use einkorn_atomics::{AtomicSlice, Sum};
///
/// let mut cells = [5_u32, 0];
/// let cells = AtomicSlice::new(&mut cells);
/// let (count, done) = (cells.at(0), cells.at(1));
///
/// assert_eq!(count.fetch_mul(3), 5);
/// assert!(!count.apply_if(Sum, 10, |new| new <= 20));
/// done.ordered(Release).store(1);
/// assert_eq!((done.ordered(Acquire).load(), count.load()), (1, 15));
/// ```
#[doc(alias = "atomic_ref")]
#[derive(Clone, Copy, Debug)]
pub struct AtomicRef<'a, T, O = Relaxed, S = Device> {
    pub(crate) target: *mut T,
    pub(crate) mode: Mode,
    element: PhantomData<(&'a Cell<T>, O, S)>,
}

impl<T: Element> AtomicRef<'_, T> {
    /// # Safety
    ///
    /// While the result lives, `target` is valid, `mode` says which other threads run, and every access to the element
    /// goes through an `AtomicRef<T>` of the same mode. On a GPU, the aligned four bytes that enclose the element are
    /// valid too.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_raw(target: *mut T, mode: Mode) -> Self {
        Self { target, mode, element: PhantomData }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.target
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn mode(self) -> Mode {
        self.mode
    }
}

impl<'a, T: Element, O: Ordering, S: Scope> AtomicRef<'a, T, O, S> {
    #[inline(always)]
    pub(crate) fn with<NewO, NewS>(self) -> AtomicRef<'a, T, NewO, NewS> {
        AtomicRef { target: self.target, mode: self.mode, element: PhantomData }
    }

    /// Returns a reference to the same element whose operations have another ordering.
    #[inline(always)]
    #[must_use = "it returns a new reference, and leaves this one as it is"]
    pub fn ordered<NewO: Ordering>(self, _: NewO) -> AtomicRef<'a, T, NewO, S> {
        self.with()
    }

    /// Returns a reference to the same element at [`System`] scope, like CUDA's `atomicAdd_system`.
    #[inline(always)]
    #[must_use = "it returns a new reference, and leaves this one as it is"]
    pub fn system(self) -> AtomicRef<'a, T, O, System> {
        self.with()
    }

    /// Returns a reference to the same element at any scope, such as that of CUDA's `atomicAdd_block`.
    ///
    /// # Safety
    ///
    /// Every thread that accesses the element concurrently with the result is within `NewS` of the calling thread.
    #[inline(always)]
    #[must_use = "it returns a new reference, and leaves this one as it is"]
    pub unsafe fn scoped<NewS: Scope>(self, _: NewS) -> AtomicRef<'a, T, O, NewS> {
        self.with()
    }

    /// Reads the element.
    #[doc(alias = "atomic_load")]
    #[inline(always)]
    pub fn load(self) -> T
    where
        O: LoadOrdering,
    {
        lowering::load(self)
    }

    /// Reads the element from memory, relaxed and at system scope. The compiler never removes this read, and never
    /// merges it with another.
    #[inline(always)]
    pub fn volatile_load(self) -> T {
        if self.mode == Mode::Serial {
            // SAFETY: `from_raw` requires a valid element, and in serial mode no other thread accesses it.
            return unsafe { self.target.read_volatile() };
        }
        compiler_fence(std::sync::atomic::Ordering::SeqCst);
        self.ordered(Relaxed).system().load()
    }

    /// Writes the element.
    #[doc(alias = "atomic_store")]
    #[inline(always)]
    pub fn store(self, value: T)
    where
        O: StoreOrdering,
    {
        lowering::store(self, value);
    }

    /// Writes the element, and returns its old value.
    #[doc(alias("atomicExch", "atomic_exchange"))]
    #[inline(always)]
    pub fn swap(self, value: T) -> T {
        self.fetch_apply::<_, ()>(Swap, value)
    }

    /// Writes `new` if the element has the same bits as `current`. Returns the old value, as `Ok` if `new` was written
    /// and as `Err` if not. Since bits are compared, −0.0 differs from 0.0, and a NaN equals itself.
    ///
    /// A failed comparison has the ordering `O` without its release part.
    ///
    /// ```
    /// # use einkorn::AtomicSlice;
    /// let mut owners = [0_u32];
    /// let owner = AtomicSlice::new(&mut owners).at(0);
    /// assert_eq!(owner.compare_exchange(0, 7), Ok(0));
    /// assert_eq!(owner.compare_exchange(0, 9), Err(7));
    /// ```
    #[doc(alias("atomicCAS", "atomic_compare_exchange"))]
    #[inline(always)]
    pub fn compare_exchange(self, current: T, new: T) -> Result<T, T> {
        lowering::compare_exchange::<_, _, _, false>(self, current, new)
    }

    /// Like [`compare_exchange`](Self::compare_exchange), but may fail although the bits are equal. In a retry loop,
    /// this form is faster on some CPUs.
    #[inline(always)]
    pub fn compare_exchange_weak(self, current: T, new: T) -> Result<T, T> {
        lowering::compare_exchange::<_, _, _, true>(self, current, new)
    }

    /// [`compare_exchange`](Self::compare_exchange), with an ordering for each outcome in place of `O`.
    #[inline(always)]
    pub fn compare_exchange_explicit<Success: Ordering, Fail: LoadOrdering>(
        self,
        current: T,
        new: T,
        _success: Success,
        _failure: Fail,
    ) -> Result<T, T> {
        self.with::<Both<Success, Fail>, S>().compare_exchange(current, new)
    }

    /// [`compare_exchange_weak`](Self::compare_exchange_weak), with an ordering for each outcome in place of `O`.
    #[inline(always)]
    pub fn compare_exchange_weak_explicit<Success: Ordering, Fail: LoadOrdering>(
        self,
        current: T,
        new: T,
        _success: Success,
        _failure: Fail,
    ) -> Result<T, T> {
        self.with::<Both<Success, Fail>, S>().compare_exchange_weak(current, new)
    }

    /// Replaces the element by `update(old)`, in a compare-and-swap loop. Returns `Ok(old)`, or `Err(old)` if `update`
    /// returned `None`, in which case nothing is written.
    ///
    /// `update` runs again whenever another thread has changed the element meanwhile. It never runs under a lock, so it
    /// may panic, and may use any atomic.
    ///
    /// ```
    /// # use einkorn::AtomicSlice;
    /// let mut stock = [5_u32];
    /// let stock = AtomicSlice::new(&mut stock).at(0);
    /// assert_eq!(stock.fetch_update(|n| n.checked_sub(3)), Ok(5));
    /// assert_eq!(stock.fetch_update(|n| n.checked_sub(3)), Err(2));
    /// ```
    #[inline(always)]
    pub fn fetch_update(self, mut update: impl FnMut(T) -> Option<T>) -> Result<T, T> {
        let mut seen = self.with::<Failure<O>, S>().load();
        while let Some(new) = update(seen) {
            match self.compare_exchange_weak(seen, new) {
                Ok(old) => return Ok(old),
                Err(now) => seen = now,
            }
        }
        Err(seen)
    }

    /// Replaces the element by the result of `operation` on the element and `operand`. Returns the old value.
    ///
    /// See [`Operation`] for an example.
    #[inline(always)]
    pub fn fetch_apply<P: Operation<T, K>, K>(self, operation: P, operand: T) -> T {
        lowering::apply::<_, _, _, _, K, true>(self, operation, operand)
    }

    /// Like [`fetch_apply`](Self::fetch_apply), but returns nothing, so a GPU thread need not wait for the result
    /// (`red` instead of `atom` in PTX). A later acquiring [`fence`](crate::fence) does not count this as a read.
    #[inline(always)]
    pub fn apply<P: Operation<T, K>, K>(self, operation: P, operand: T) {
        lowering::apply::<_, _, _, _, K, false>(self, operation, operand);
    }

    /// Applies `operation` only if `accept` holds for the new value, and returns whether the value was stored. Like the
    /// closure of [`fetch_update`](Self::fetch_update), `accept` may run several times, and never under a lock.
    #[inline(always)]
    pub fn apply_if<P: Operation<T, K>, K>(
        self,
        operation: P,
        operand: T,
        mut accept: impl FnMut(T) -> bool,
    ) -> bool {
        self.fetch_update(|old| Some(operation.apply(old, operand)).filter(|&new| accept(new))).is_ok()
    }

    /// Returns how the hardware that runs the caller implements `operation` on this element.
    #[inline(always)]
    pub fn lowering<P: Operation<T, K>, K>(self, _operation: P) -> Lowering {
        lowering::of(self, P::KIND)
    }

    /// Hints that the element will soon be updated.
    #[inline(always)]
    pub fn prefetch(self) {
        crate::hints::prefetch::<true>(self.target.cast());
    }
}
