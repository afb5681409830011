//! A user's struct as an argument. Its fields travel as nested pairs, `(a, (b, ()))`, and get their names back when an
//! iteration binds them.

use std::marker::PhantomData;

use einkorn_primitives::Mode;
use einkorn_runtime::{BufferUse, Result};

use super::{Bind, Borrowed, Raw};
use crate::sealed::Sealed;
use crate::{Order, Point, Visit, always_copy};

/// Defines structs that derive [`Arguments`](crate::Arguments). Unlike the derive, it also works if your manifest has renamed
/// einkorn.
///
/// ```
/// # use einkorn::{AtomicArg, Item, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// einkorn::arguments! {
///     struct State { mass: View<f64, 1>, speed: View<f64, 1> }
///     struct Tally<'a> { state: &'a State, energy: AtomicArg<'a, f64, 0> }
/// }
///
/// fn kinetic_energy(state: Item<'_, &State>, i: usize) -> f64 {
///     0.5 * state.mass[i] * state.speed[i].powi(2)
/// }
///
/// let mut state = State { mass: View::zeros(&space, [4])?, speed: View::zeros(&space, [4])? };
/// space.parallel_for("start", 0..4, &mut state, |i, own| (*own.mass, *own.speed) = (2.0, i as f64))?;
///
/// let mut energy = View::zeros(&space, [])?;
/// let tally = Tally { state: &state, energy: energy.atomic() };
/// space.parallel_for("tally", 0..4, tally, |i, tally| tally.energy.at([]).add(kinetic_energy(tally.state, i)))?;
/// assert_eq!(energy.value()?, 14.0);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[macro_export]
macro_rules! arguments {
    ($($definition:item)+) => {$(
        #[derive($crate::Arguments)]
        #[arguments(crate = $crate)]
        $definition
    )+};
}

/// Turns the accessors of the raw argument `R` into a struct with named fields.
///
/// # Safety
///
/// The result of [`joint`](Self::joint) can write only what the result of [`Raw::joint`] on the same accessors could,
/// since every thread of a team gets a copy.
pub unsafe trait Names<R: Raw>: 'static {
    /// The struct that one iteration gets.
    type Item<'k>;

    /// The struct that a team's body gets.
    type Joint<'k>;

    /// As [`Raw::joint`].
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k>;

    /// Moves the accessors into the struct.
    fn name<'k>(items: R::Item<'k>) -> Self::Item<'k>;
}

/// The [`Borrowed`] or the [`Raw`] form `F` of a struct's fields. `S` implements [`Names`] for the struct.
pub struct Named<F, S>(F, PhantomData<S>);

impl<F, S> Named<F, S> {
    /// Wraps the borrowed fields.
    #[inline(always)]
    pub fn new(fields: F) -> Self {
        Self(fields, PhantomData)
    }
}

always_copy!([F: Copy, S] Named<F, S>);
impl<F, S> Sealed for Named<F, S> {}

impl<H: Borrowed, S: Names<H::Raw>> Borrowed for Named<H, S> {
    type Raw = Named<H::Raw, S>;

    #[inline(always)]
    fn raw(&self) -> Self::Raw {
        Named(self.0.raw(), PhantomData)
    }

    #[inline(always)]
    fn each_use(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.0.each_use(visit);
    }

    #[inline(always)]
    fn verify(&mut self, label: &str) -> Result<()> {
        self.0.verify(label)
    }

    #[inline(always)]
    fn commit(&mut self) {
        self.0.commit();
    }
}

impl<R: Raw, S: Names<R>> Raw for Named<R, S> {
    type Item<'k> = S::Item<'k>;
    type Joint<'k> = S::Joint<'k>;

    const SCATTERS: bool = R::SCATTERS;
    const IS_DISJOINT: bool = R::IS_DISJOINT;
    const ORDER: Option<Order> = R::ORDER;

    #[inline(always)]
    fn joint<'k>(item: Self::Item<'k>) -> Self::Joint<'k> {
        S::joint(item)
    }

    #[inline]
    fn stride(&self, axis: usize) -> Option<isize> {
        self.0.stride(axis)
    }

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self(self.0.map_views(change), PhantomData)
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: `step` was made for this launch, whose scatters are those of the fields.
        unsafe { self.0.each_scatter(step) }
    }
}

impl<I: Point, R: Bind<I>, S: Names<R>> Bind<I> for Named<R, S> {
    #[inline(always)]
    fn check(&self, label: &str, first: I, last: I) -> Result<()> {
        self.0.check(label, first, last)
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: `check` forwards to the fields, which are bound once for this index. `name` is generic over the
        // lifetime, so it cannot keep an accessor beyond the iteration.
        S::name(unsafe { self.0.bind(mode, index) })
    }
}
