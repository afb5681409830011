//! `view.append(&mut len)`: iterations add elements at the end.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::{AtomicRef, Element};
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, ExecutionSpace, Result, overflow, refuse_while_recording};

use super::{Arg, Bind, Borrowed, Raw, SealedArg, plain_bytes};
use crate::map::{Map, Placed};
use crate::sealed::Sealed;
use crate::{Layout, LayoutRight, Mapping, Point, Span, View, mismatch};

/// What a kernel gets for [`Span::append`].
#[derive(Clone, Copy, Debug)]
pub struct Append<'k, T> {
    room: Map<T, 1>,
    tickets: AtomicRef<'k, usize>,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Element> Append<'_, T> {
    /// Adds an element. The order of the new elements varies from run to run, unless the space is `serial`.
    #[inline(always)]
    pub fn push(&self, value: T) {
        let ticket = self.tickets.fetch_inc();
        if ticket < self.room.extents[0] {
            // SAFETY: the element is in bounds, and no other call has its ticket.
            unsafe { self.room.element([ticket]).write(value) }
        }
    }
}

/// The argument that [`Span::append`] makes.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct AppendArg<'a, T: Element, L: Mapping = LayoutRight> {
    view: &'a mut Span<T, 1, L>,
    len: &'a mut usize,
}

impl<T: Element, L: Layout> Span<T, 1, L> {
    /// An argument that lets each iteration [`push`](Append::push) elements behind the first `len`. The launch waits
    /// for its kernel, and then adds their number to `len`.
    ///
    /// If they do not fit, the kernel still runs to its end. The launch is then an error that has the
    /// [`needed_capacity`](einkorn_runtime::Error::needed_capacity), and each `len` of the launch, and the elements below it, are unchanged.
    pub fn append<'a>(&'a mut self, len: &'a mut usize) -> AppendArg<'a, T, L> {
        AppendArg { view: self, len }
    }
}

/// The argument, the count of its tickets, and the new length once that is known.
pub struct BorrowedAppend<'a, T: Element, L: Mapping>(AppendArg<'a, T, L>, View<usize, 0>, usize);

/// The elements behind `len`, and the count.
pub struct RawAppend<T, L: Mapping>(Placed<T, 1, L>, Placed<usize, 0, LayoutRight>);

plain_bytes!(RawAppend<T, L: Mapping>);

impl<T: Element, L: Layout> SealedArg for AppendArg<'_, T, L> {}

impl<'a, T: Element, L: Layout> Arg for AppendArg<'a, T, L> {
    type Raw = RawAppend<T, L>;
    type Borrowed = BorrowedAppend<'a, T, L>;

    fn borrow_views(self) -> Result<Self::Borrowed> {
        refuse_while_recording("`append`")?;
        if *self.len > self.view.len() {
            return Err(mismatch!("`append` is to start at {}, beyond {:?}", self.len, self.view));
        }
        let space =
            self.view.device().map_or_else(|| ExecutionSpace::open("serial"), |space| Ok(space.clone()))?;
        Ok(BorrowedAppend(self, View::zeros(&space, [])?, 0))
    }
}

impl<T: Element, L: Mapping> Sealed for BorrowedAppend<'_, T, L> {}

impl<T: Element, L: Layout> Borrowed for BorrowedAppend<'_, T, L> {
    type Raw = RawAppend<T, L>;

    fn raw(&self) -> Self::Raw {
        let Self(AppendArg { view, len }, tickets, _) = self;
        RawAppend(Placed(view.map().part([**len], [view.len() - **len])), tickets.parts.placed)
    }

    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        visit(&self.0.view.usage(Access::Write));
        visit(&self.1.usage(Access::Write));
    }

    fn verify(&mut self, label: &str) -> Result<()> {
        let Self(AppendArg { view, len }, tickets, _) = self;
        let needed = len.saturating_add(tickets.value()?);
        if needed > view.len() {
            return Err(overflow(
                needed,
                format_args!("kernel {label:?} needs room for {needed} elements in {view:?}"),
            ));
        }
        self.2 = needed;
        Ok(())
    }

    fn commit(&mut self) {
        *self.0.len = self.2;
    }
}

impl<T: Element, L: Layout> Raw for RawAppend<T, L> {
    type Item<'k> = Append<'k, T>;

    crate::in_teams!(joint);

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self(change.written(self.0), change.written(self.1))
    }
}

impl<T: Element, L: Layout, I: Point> Bind<I> for RawAppend<T, L> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        // SAFETY: the launch reaches the count only through this type.
        let tickets = unsafe { AtomicRef::from_raw(self.1.0.start, mode) };
        Append { room: self.0.known(), tickets, elements: PhantomData }
    }
}
