//! `view.append(&mut len)`: any iteration may add elements at the end.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::{AtomicRef, Data};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, ExecutionSpace, Result, overflow, refuse_while_recording};

use super::{Arg, Bind, Borrowed, SealedArg, impl_raw};
use crate::map::{LayoutMap, Map};
use crate::sealed::Sealed;
use crate::{Layout, LayoutRight, Mapping, Point, Span, View, mismatch};

/// Adds elements to the end of a view, in a kernel. A kernel gets it for the argument [`Span::append`].
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let (mut multiples, mut len) = (View::<usize, 1>::zeros(&space, [10])?, 0);
/// space.parallel_for("filter", 1..10, multiples.append(&mut len), |n, multiples| {
///     if n % 3 == 0 {
///         multiples.push(n);
///     }
/// })?;
/// let mut found = multiples.slice(..len)?.to_vec()?;
/// found.sort();
/// assert_eq!(found, [3, 6, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Append<'k, T> {
    /// The elements after the first `len`.
    spare: Map<T, 1>,
    /// The number of calls of `push`, including those that did not fit.
    counter: AtomicRef<'k, usize>,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Data> Append<'_, T> {
    /// Adds an element. The order of the new elements varies from run to run, unless the space is `serial`.
    #[inline(always)]
    pub fn push(&self, value: T) {
        let slot = self.counter.fetch_inc();
        if slot < self.spare.extents[0] {
            // SAFETY: `slot` is in bounds, and the counter gives it to no other call.
            unsafe { self.spare.element([slot]).write(value) }
        }
    }
}

/// The argument that [`Span::append`] makes. See [`Append`] for an example.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct AppendArg<'a, T: Data, L: Mapping = LayoutRight> {
    view: &'a mut Span<T, 1, L>,
    len: &'a mut usize,
}

impl<T: Data, L: Layout> Span<T, 1, L> {
    /// Makes an argument that lets each iteration [`push`](Append::push) elements after the first `len`. The launch
    /// waits for its kernel, and then adds the number of new elements to `len`. See [`Append`] for an example.
    ///
    /// If the new elements do not fit, the kernel still runs to its end, and the launch returns an error that has the
    /// [`needed_capacity`](einkorn_runtime::Error::needed_capacity). Every `len` of the launch is then unchanged, and
    /// so are the first `len` elements.
    pub fn append<'a>(&'a mut self, len: &'a mut usize) -> AppendArg<'a, T, L> {
        AppendArg { view: self, len }
    }
}

/// The argument, its counter of pushes, and the new length once [`Borrowed::verify`] has read the counter.
pub struct BorrowedAppend<'a, T: Data, L: Mapping>(AppendArg<'a, T, L>, View<usize, 0>, usize);

/// The elements after the first `len`, and the counter of pushes.
pub struct RawAppend<T, L: Mapping>(LayoutMap<T, 1, L>, LayoutMap<usize, 0, LayoutRight>);

impl<T: Data, L: Layout> SealedArg for AppendArg<'_, T, L> {}

impl<'a, T: Data, L: Layout> Arg for AppendArg<'a, T, L> {
    type Raw = RawAppend<T, L>;

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        refuse_while_recording("`append`")?;
        if *self.len > self.view.len() {
            return Err(mismatch!("`append` is to start at {}, beyond {:?}", self.len, self.view));
        }
        let space =
            self.view.device().map_or_else(|| ExecutionSpace::open("serial"), |space| Ok(space.clone()))?;
        Ok(BorrowedAppend(self, View::zeros(&space, [])?, 0))
    }
}

impl<T: Data, L: Mapping> Sealed for BorrowedAppend<'_, T, L> {}

impl<T: Data, L: Layout> Borrowed for BorrowedAppend<'_, T, L> {
    type Raw = RawAppend<T, L>;

    fn raw(&self) -> Self::Raw {
        let Self(AppendArg { view, len }, counter, _) = self;
        RawAppend(LayoutMap(view.map().part([**len], [view.len() - **len])), counter.parts.placed)
    }

    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        visit(&self.0.view.usage(Access::Write));
        visit(&self.1.usage(Access::Write));
    }

    fn verify(&mut self, label: &str) -> Result<()> {
        let Self(AppendArg { view, len }, counter, _) = self;
        let needed = len.saturating_add(counter.value()?);
        if needed > view.len() {
            let message = format_args!("kernel {label:?} needs room for {needed} elements in {view:?}");
            return Err(overflow(needed, message));
        }
        self.2 = needed;
        Ok(())
    }

    fn commit(&mut self) {
        *self.0.len = self.2;
    }
}

impl_raw! {
    [T: Data, L: Layout] RawAppend<T, L> => Append<'k, T>, joint;
    map_views: |self, change| Self(change.written(self.0), change.written(self.1));
}

impl<T: Data, L: Layout, I: Point> Bind<I> for RawAppend<T, L> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        // SAFETY: the counter lives for the launch, which only accesses it through these `AtomicRef`s.
        let counter = unsafe { AtomicRef::from_raw(self.1.0.start, mode) };
        Append { spare: self.0.with_unit_stride(), counter, elements: PhantomData }
    }
}
