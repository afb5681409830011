//! The adapter through which a launch of teams binds its arguments.

use einkorn_primitives::Mode;
use einkorn_runtime::Result;

use super::{Bind, Raw, impl_raw};
use crate::{Order, Point, Visit};

/// Binds the argument `A`, and converts the accessor to the form that a team's body gets, with [`Raw::joint`].
///
/// Converting during `bind` ensures that no function that contains a team's body has a `&mut T` parameter. From such a
/// parameter, the optimiser would conclude that no other thread writes the element.
pub struct Jointly<A>(pub A);

impl_raw! {
    [A: Raw] Jointly<A> => A::Joint<'k>, unchanged;
    map_views: |self, change| Self(self.0.map_views(change));

    const SCATTERS: bool = A::SCATTERS;
    const ORDER: Option<Order> = A::ORDER;

    #[inline(always)]
    fn stride(&self, axis: usize) -> Option<isize> {
        self.0.stride(axis)
    }

    #[inline(always)]
    unsafe fn each_scatter(&mut self, step: &mut impl Visit) {
        // SAFETY: `step` was made for this launch, whose scatters are those of the inner argument.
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
        // SAFETY: `check` forwards to the inner argument, and `index` is bound for one team only.
        A::joint(unsafe { self.0.bind(mode, index) })
    }
}
