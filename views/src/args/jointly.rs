//! The arguments of a league of teams.

use einkorn_primitives::Mode;
use einkorn_runtime::Result;

use super::{Bind, Raw};
use crate::sealed::Sealed;
use crate::{Order, Point, Visit};

/// Binds what a team gets of `A`.
///
/// So no function that contains a team's body has a parameter `&mut T`, from which the optimiser would conclude that no
/// other lane writes the element.
#[derive(Clone, Copy)]
pub struct Jointly<A>(pub A);

impl<A> Sealed for Jointly<A> {}

impl<A: Raw> Raw for Jointly<A> {
    type Item<'k> = A::Joint<'k>;

    const SCATTERS: bool = A::SCATTERS;
    const ORDER: Option<Order> = A::ORDER;

    crate::in_teams!(unchanged);

    #[inline(always)]
    fn stride(&self, axis: usize) -> Option<isize> {
        self.0.stride(axis)
    }

    #[inline(always)]
    fn map_views(self, change: &impl crate::MapView) -> Self {
        Self(self.0.map_views(change))
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: the caller's promise.
        unsafe { self.0.each_scatter(step) }
    }
}

impl<I: Point, A: Bind<I>> Bind<I> for Jointly<A> {
    #[inline(always)]
    fn check(&self, label: &str, first: I, last: I) -> Result<()> {
        self.0.check(label, first, last)
    }

    #[inline(always)]
    unsafe fn bind<'k>(self, mode: Mode, index: I) -> Self::Item<'k> {
        // SAFETY: the caller's promise.
        A::joint(unsafe { self.0.bind(mode, index) })
    }
}
