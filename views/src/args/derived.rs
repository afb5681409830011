//! What the code from `#[derive(Arguments)]` refers to.

use std::marker::PhantomData;

pub use einkorn_atomics::{Data, Element};
use einkorn_primitives::Mode;
pub use einkorn_runtime::Result;
use einkorn_runtime::{BufferUse, is_recording};

pub use super::fields::{Fields, FieldsMut, Visits, VisitsMut};
pub use super::{Arg, Arguments, Borrowed, Named, Names, Raw, SealedArg};
use super::{Bind, Jointly, MapView, impl_raw};
use crate::sealed::Sealed;
use crate::{Point, failure};

/// The raw forms of a field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a struct of arguments",
    note = "a field is a `View`, a `Pack`, a struct that derives `Arguments`, or an array or an `Option` of those",
    note = "mark a plain value `#[arguments(value)]`; a struct that holds references needs a lifetime"
)]
pub trait Forms: Sized + 'static {
    /// That of `&self`.
    type Shared: Bind<usize> + for<'k> Raw<Item<'k>: Copy>;
    /// That of `&mut self`.
    type Own: Raw;
}

/// A field that is borrowed with its struct.
///
/// # Safety
///
/// The accessors of `Shared` cannot write, and are the same for every index.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a struct of arguments",
    note = "a field is a `View`, a `Pack`, a struct that derives `Arguments`, or an array or an `Option` of those"
)]
pub unsafe trait Member: Forms {
    fn borrow_shared(&self) -> Result<impl Borrowed<Raw = Self::Shared>>;

    fn borrow_own(&mut self) -> Result<impl Borrowed<Raw = Self::Own>>;
}

/// Stands for a field that is itself an argument.
pub struct Whole<A>(PhantomData<A>);

impl<A: Arg + 'static> Forms for Whole<A> {
    type Shared = ();
    type Own = A::Raw;
}

/// How a kernel gets a field.
pub trait Access: Sealed + 'static {
    type Raw<F: Forms>: Raw;
    /// How a team's body gets it then.
    type InTeam: Access;

    /// As [`Raw::joint`].
    fn joint<'k, F: Forms>(item: Form<'k, F, Self>) -> Form<'k, F, Self::InTeam>;
}

/// The accessor of the field `F`.
pub type Form<'k, F, A> = <<A as Access>::Raw<F> as Raw>::Item<'k>;

macro_rules! accesses {
    ($($(#[$doc:meta])* $Name:ident => $Raw:ty, $InTeam:ty, |$item:ident| $joint:expr;)*) => {$(
        $(#[$doc])*
        pub struct $Name;

        impl Sealed for $Name {}

        impl Access for $Name {
            type Raw<F: Forms> = $Raw;
            type InTeam = $InTeam;

            #[inline(always)]
            fn joint<'k, F: Forms>($item: Form<'k, F, Self>) -> Form<'k, F, Self::InTeam> {
                $joint
            }
        }
    )*};
}

accesses! {
    /// Every iteration reads all of the field.
    Reading => ReadOnly<F::Shared>, Self, |item| item;
    /// Each iteration gets its own part.
    Owning => F::Own, InTeam, |item| F::Own::joint(item);
    /// Each team gets its own part.
    InTeam => Jointly<F::Own>, Self, |item| item;
    /// The field has been split off.
    Absent => (), Self, |item| item;
}

impl Reading {
    #[inline(always)]
    pub fn borrow<M: Member>(member: &M) -> Result<impl Borrowed<Raw = ReadOnly<M::Shared>>> {
        member.borrow_shared().map(ReadOnly)
    }
}

/// The borrowed or the raw form of a member that is only read. It suits a range of any rank, which a bound on `R` could not say.
pub struct ReadOnly<R>(R);

impl<H> Sealed for ReadOnly<H> {}

impl<H: Borrowed> Borrowed for ReadOnly<H> {
    type Raw = ReadOnly<H::Raw>;

    #[inline(always)]
    fn raw(&self) -> Self::Raw {
        ReadOnly(self.0.raw())
    }

    #[inline(always)]
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.0.each_use(visit);
    }
}

crate::always_copy!([R: Copy] ReadOnly<R>);

impl<R: Raw> Raw for ReadOnly<R> {
    type Item<'k> = R::Item<'k>;

    const IS_DISJOINT: bool = true;

    crate::in_teams!(unchanged);

    #[inline(always)]
    fn map_views(self, change: &impl MapView) -> Self {
        Self(self.0.map_views(change))
    }
}

impl<I: Point, R: Bind<usize>> Bind<I> for ReadOnly<R> {
    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, _: I) -> Self::Item<'k> {
        // SAFETY: only `Reading::borrow` makes this type, of a `Member`, whose accessors only read and ignore the index.
        unsafe { self.0.bind(mode, 0) }
    }
}

/// A field of which each iteration gets a copy.
pub struct Value<T>(T);

impl<T: Data> Value<T> {
    #[inline(always)]
    pub fn new(value: T) -> Result<Self> {
        if is_recording() {
            return Err(failure!(
                Recording,
                "a struct with a plain value cannot be recorded, since a replay would not see the value change; keep it in a \
                 view of rank 0, or capture it"
            ));
        }
        Ok(Self(value))
    }
}

impl<T: Data> Borrowed for Value<T> {
    type Raw = Self;

    #[inline(always)]
    fn raw(&self) -> Self {
        *self
    }

    #[inline(always)]
    fn each_use(&self, _: &mut dyn FnMut(&BufferUse<'_>)) {}
}

impl_raw! {
    [T: Data] Value<T> => T, unchanged;
    map_views: |self, _change| self;

    const IS_DISJOINT: bool = true;
}

impl<I: Point, T: Data> Bind<I> for Value<T> {
    #[inline(always)]
    unsafe fn bind<'k>(self, _: Mode, _: I) -> Self::Item<'k> {
        self.0
    }
}

/// An argument whose views a closure borrows at the launch.
pub struct Later<F>(F);

impl<H, F: FnOnce() -> H> Later<F> {
    #[inline(always)]
    pub fn new(borrow: F) -> Self {
        Self(borrow)
    }
}

impl<F> SealedArg for Later<F> {}

impl<H: Borrowed, F: FnOnce() -> Result<H>> Arg for Later<F> {
    type Raw = H::Raw;

    #[inline(always)]
    fn borrow_views(self) -> Result<impl Borrowed<Raw = H::Raw>> {
        self.0()
    }
}
