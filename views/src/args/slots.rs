//! `slots(args, &mut len, capacity)`: any iteration may claim the next free index of other arguments.

use std::fmt;

use einkorn_atomics::AtomicRef;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, BufferUse, ExecutionSpace, Place, Result, overflow, refuse_while_recording};

use super::derived::Later;
use super::{Arg, Bind, Borrowed, Raw, impl_raw};
use crate::map::LayoutMap;
use crate::sealed::Sealed;
use crate::{LayoutRight, Point, View, Visit, mismatch};

/// Makes an argument with which each iteration may [`claim`](Slots::claim) indices of `args`, from `len` up to `capacity`. It is
/// [`append`](crate::Span::append) for any arguments, such as all fields of a particle.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let (mut parent, mut x, mut len) = (View::<usize, 1>::zeros(&space, [8])?, View::<f64, 2>::zeros(&space, [8, 3])?, 1);
/// let spare = einkorn::slots((&mut parent, x.lanes_mut(1)), &mut len, 8);
/// space.parallel_for("decay", 0..5, spare, |i, spare| {
///     if i == 3 && let Some((slot, (parent, mut x))) = spare.claim() {
///         (*parent, x[2]) = (i, slot as f64);
///     }
/// })?;
/// assert_eq!((len, parent.to_vec()?[1], x.slice((1, ..))?.to_vec()?), (2, 3, vec![0.0, 0.0, 1.0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// The launch waits for its kernel, and then adds the number of claims to `len`. If they do not fit, it returns an error that has
/// the [`needed_capacity`](einkorn_runtime::Error::needed_capacity), and every `len` of the launch is unchanged.
#[doc(alias = "push_back")]
pub fn slots<A: Arg<Raw: Bind<usize>>>(
    args: A,
    len: &mut usize,
    capacity: usize,
) -> impl Arg<Raw = RawSlots<A::Raw>> {
    Later::new(move || Counted::new(args.borrow_views()?, len, capacity, format!("a capacity of {capacity}")))
}

/// The free indices of other arguments, in a kernel. [`slots`] has an example.
pub struct Slots<'k, R> {
    raw: RawSlots<R>,
    /// The number of claims, including those that did not fit.
    claims: AtomicRef<'k, usize>,
}

crate::always_copy!([R: Raw] Slots<'_, R>);

impl<'k, R: Bind<usize>> Slots<'k, R> {
    /// Returns the next free index, and what the arguments give that index. Returns `None` if there is no room. The order of the
    /// claims varies from run to run, unless the space is `serial`.
    #[inline(always)]
    pub fn claim(&self) -> Option<(usize, R::Item<'k>)> {
        let (RawSlots { inner, len, capacity, .. }, before) = (self.raw, self.claims.fetch_inc());
        let slot = len.wrapping_add(before);
        // SAFETY: `check` has put the free indices within the arguments, and the counter gives this one to no other call.
        (before < capacity.wrapping_sub(len)).then(|| (slot, unsafe { inner.bind(self.claims.mode(), slot) }))
    }
}

impl<R> fmt::Debug for Slots<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slots").field("capacity", &self.raw.capacity).finish_non_exhaustive()
    }
}

/// Borrowed arguments, and the count of the claims on them.
pub(super) struct Counted<'a, H> {
    inner: H,
    len: &'a mut usize,
    capacity: usize,
    /// Names the room in an error.
    room: String,
    claims: View<usize, 0>,
    /// The new length, once [`Borrowed::verify`] has read the claims.
    needed: usize,
}

impl<'a, H: Borrowed> Counted<'a, H> {
    pub(super) fn new(inner: H, len: &'a mut usize, capacity: usize, room: String) -> Result<Self> {
        refuse_while_recording("`append`")?;
        if *len > capacity {
            return Err(mismatch!("`append` is to start at {len}, beyond {room}"));
        }
        let mut device = None;
        inner.each_use(&mut |usage| {
            let buffer = usage.buffer.filter(|buffer| buffer.place() == Place::Device);
            device = device.take().or(buffer.map(|buffer| buffer.space().clone()));
        });
        let claims = View::zeros(&device.map_or_else(|| ExecutionSpace::open("serial"), Ok)?, [])?;
        Ok(Self { inner, len, capacity, room, claims, needed: 0 })
    }
}

impl<H> Sealed for Counted<'_, H> {}

impl<H: Borrowed> Borrowed for Counted<'_, H> {
    type Raw = RawSlots<H::Raw>;

    fn raw(&self) -> Self::Raw {
        RawSlots {
            inner: self.inner.raw(),
            claims: self.claims.parts.placed,
            len: *self.len,
            capacity: self.capacity,
        }
    }

    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.inner.each_use(visit);
        visit(&self.claims.usage(Access::Write));
    }

    fn verify(&mut self, label: &str) -> Result<()> {
        let needed = self.len.saturating_add(self.claims.value()?);
        if needed > self.capacity {
            return Err(overflow(
                needed,
                format_args!("kernel {label:?} needs room for {needed} elements in {}", self.room),
            ));
        }
        self.needed = needed;
        self.inner.verify(label)
    }

    fn commit(&mut self) {
        *self.len = self.needed;
        self.inner.commit();
    }
}

/// Raw arguments whose indices from `len` up to `capacity` are free.
pub struct RawSlots<R> {
    inner: R,
    claims: LayoutMap<usize, 0, LayoutRight>,
    len: usize,
    capacity: usize,
}

impl_raw! {
    [R: Raw] RawSlots<R> => Slots<'k, R>, joint;
    map_views: |self, change| Self { inner: self.inner.map_views(change), claims: change.written(self.claims), ..self };

    const SCATTERS: bool = R::SCATTERS;

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: `step` was made for this launch, whose scatters include those of the inner arguments.
        unsafe { self.inner.each_scatter(step) }
    }
}

impl<R: Bind<usize>, I: Point> Bind<I> for RawSlots<R> {
    #[inline]
    fn check(&self, label: &str, _: I, _: I) -> Result<()> {
        if self.len < self.capacity { self.inner.check(label, self.len, self.capacity - 1) } else { Ok(()) }
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        // SAFETY: the counter lives for the launch, which only accesses it through these `AtomicRef`s.
        Slots { raw: self, claims: unsafe { AtomicRef::from_raw(self.claims.0.start, mode) } }
    }
}
