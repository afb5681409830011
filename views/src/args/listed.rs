//! Arguments of which each iteration owns the part that a checked list names.

use einkorn_atomics::Element;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Result};

use super::{Bind, Passed, Raw, plain_bytes};
use crate::map::Placed;
use crate::{Coordinates, LaneMut, Layout, LayoutRight, Mapping, Span, Write, mismatch};

/// The element of a list of offsets or indices: `u32` or `usize`.
pub trait Position: Element + sealed::Position {
    /// Its value, as an index.
    fn get(self) -> usize;
}

mod sealed {
    pub trait Position {}
}

macro_rules! positions {
    ($($P:ty)*) => {$(
        impl sealed::Position for $P {}

        impl Position for $P {
            #[inline(always)]
            fn get(self) -> usize {
                self as usize
            }
        }
    )*};
}

positions!(u32 usize);

/// A list of at least one position, none of which is below the one before.
pub struct Ascending;

/// A list in which no position occurs twice.
pub struct Distinct;

/// A list of the kind `K`. The types that check one need the patterns, and so live above this crate.
///
/// # Safety
///
/// The list is of that kind, and never changes.
pub unsafe trait Listed<K, P> {
    /// The list, and the length that a view needs for it.
    fn list(&self) -> (&Span<P, 1>, usize);
}

/// The view, and a list that suits it.
pub struct RawSegments<T, L: Mapping, P>(Placed<T, 1, L>, Placed<P, 1, LayoutRight>);

/// The same.
pub struct RawSelect<T, L: Mapping, P>(Placed<T, 1, L>, Placed<P, 1, LayoutRight>);

macro_rules! listed {
    ($($Raw:ident, $Item:ty, $spare:literal, $parts:literal, |$view:ident, $at:ident| $item:expr;)*) => {$(
        plain_bytes!($Raw<T, L: Mapping, P>);

        impl<T: Element, L: Layout, P: Position> Raw for $Raw<T, L, P> {
            type Item<'k> = $Item;

            crate::in_teams!(joint);

            #[inline(always)]
            fn map_views(self, change: &impl crate::MapView) -> Self {
                Self(change.written(self.0), change.read(self.1))
            }
        }

        impl<T: Element, L: Layout, P: Position, I: Coordinates<1>> Bind<I> for $Raw<T, L, P> {
            #[inline]
            fn check(&self, label: &str, _: I, last: I) -> Result<()> {
                match self.1.0.len() - $spare {
                    count if last.axis(0) < count => Ok(()),
                    count => Err(mismatch!("the range of kernel {label:?} reaches {last:?}, but there are {count} {}", $parts)),
                }
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
                // SAFETY: `check` put the index within the list. That lies within the view, and by its kind gives
                // no other iteration the same part.
                unsafe {
                    let ($view, $at) = (self.0.known(), |k: usize| self.1.known().element([index.axis(0).wrapping_add(k)]).read().get());
                    $item
                }
            }
        }
    )*};
}

listed! {
    RawSegments, LaneMut<'k, T>, 1, "segments", |view, at| Write::new(view.part([at(0)], [at(1).wrapping_sub(at(0))]));
    RawSelect, &'k mut T, 0, "indices", |view, at| &mut *view.element([at(0)]);
}

/// The argument that [`Span::segments_mut`] makes.
pub type SegmentsArg<'a, T, P = usize, L = LayoutRight> = Passed<'a, RawSegments<T, L, P>>;

/// The argument that [`Span::select_mut`] makes.
pub type SelectArg<'a, T, P = usize, L = LayoutRight> = Passed<'a, RawSelect<T, L, P>>;

impl<T: Element, L: Layout> Span<T, 1, L> {
    /// An argument that gives iteration `i` the elements from `offsets[i]` up to `offsets[i + 1]`, as a
    /// [`LaneMut`]: a row of a CSR matrix, or the particles of a cell. It takes an `Offsets`.
    ///
    /// Offsets beyond the view are an error at the launch.
    pub fn segments_mut<'a, P: Position>(
        &'a mut self,
        offsets: &'a impl Listed<Ascending, P>,
    ) -> SegmentsArg<'a, T, P, L> {
        self.pass_listed(offsets.list(), RawSegments)
    }

    /// An argument that gives iteration `i` the element at `indices[i]`. It takes a `UniqueIndices`.
    ///
    /// An index beyond the view is an error at the launch.
    pub fn select_mut<'a, P: Position>(
        &'a mut self,
        indices: &'a impl Listed<Distinct, P>,
    ) -> SelectArg<'a, T, P, L> {
        self.pass_listed(indices.list(), RawSelect)
    }

    fn pass_listed<'a, P: Position, R>(
        &'a mut self,
        (list, needed): (&'a Span<P, 1>, usize),
        raw: fn(Placed<T, 1, L>, Placed<P, 1, LayoutRight>) -> R,
    ) -> Passed<'a, R> {
        let flaw = match self.len() {
            len if len < needed => {
                Err(mismatch!("the listed positions need {needed} elements, but the view has {len}"))
            }
            _ => Ok(()),
        };
        Passed {
            list: Some(list.usage(Access::Read)),
            flaw,
            ..self.pass(raw(self.parts.placed, list.parts.placed))
        }
    }
}
