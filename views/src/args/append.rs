//! `view.append(&mut len)`: any iteration may add elements at the end.

use std::fmt;

use einkorn_atomics::Data;
use einkorn_runtime::Result;

use super::owned::RawInit;
use super::slots::{Counted, RawSlots, Slots};
use super::{Arg, Borrowed, Joint, Named, Names, SealedArg};
use crate::map::LayoutMap;
use crate::{Layout, LayoutRight, LayoutStride, Mapping, Span};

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
pub struct Append<'k, T>(Slots<'k, Spare<T>>);

crate::always_copy!([T: Data] Append<'_, T>);

impl<T: Data> Append<'_, T> {
    /// Adds an element. The order of the new elements varies from run to run, unless the space is `serial`. To learn where it went,
    /// use [`slots`](crate::slots).
    #[inline(always)]
    pub fn push(&self, value: T) {
        if let Some((_, place)) = self.0.claim() {
            place.write(value);
        }
    }
}

impl<T> fmt::Debug for Append<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Append").field(&self.0).finish()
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

/// The accessor has no layout in its type, so the stride is not a constant.
type Spare<T> = RawInit<T, 1, LayoutStride>;

/// Turns [`Slots`] into an [`Append`].
pub struct Pushing;

// SAFETY: the team gets the accessor as a `Joint`, as it would get the slots.
unsafe impl<T: Data> Names<RawSlots<Spare<T>>> for Pushing {
    type Item<'k> = Append<'k, T>;
    type Joint<'k> = Joint<Append<'k, T>>;

    #[inline(always)]
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
        // SAFETY: all threads of a team get the same accessor.
        unsafe { Joint::new(item) }
    }

    #[inline(always)]
    fn name<'k>(slots: <RawSlots<Spare<T>> as super::Raw>::Item<'k>) -> Self::Item<'k> {
        Append(slots)
    }
}

impl<T: Data, L: Layout> SealedArg for AppendArg<'_, T, L> {}

impl<T: Data, L: Layout> Arg for AppendArg<'_, T, L> {
    type Raw = Named<RawSlots<Spare<T>>, Pushing>;

    fn borrow_views(self) -> Result<impl Borrowed<Raw = Self::Raw>> {
        let (capacity, room, raw) =
            (self.view.len(), format!("{:?}", self.view), RawInit(LayoutMap(*self.view.map())));
        Counted::new(self.view.pass(raw), self.len, capacity, room).map(Named::new)
    }
}
