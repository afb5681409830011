//! Arguments that give each iteration the part of a view that a validated list of offsets or indices names.

use einkorn_atomics::Data;
use einkorn_primitives::Mode;
use einkorn_runtime::{Access, Result};

use super::{Bind, Passed, impl_raw};
use crate::map::LayoutMap;
use crate::{Coordinates, LaneMut, Layout, LayoutRight, Mapping, Span, Write, mismatch};

/// The element of a list of offsets or indices: `u32` or `usize`. See [`Span::segments_mut`] for an example.
pub trait Position: Data + sealed::Position {
    /// Converts the value to an index.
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

/// Marks a list that has at least one position, and whose positions never decrease.
pub struct Ascending;

/// Marks a list in which no position occurs twice.
pub struct Distinct;

/// A list with the property `K`, which is [`Ascending`] or [`Distinct`]. Validating a list takes a pattern, so the
/// types that implement this are in the crate `einkorn`.
///
/// # Safety
///
/// The list has the property `K`, and never changes.
pub unsafe trait Listed<K, P> {
    /// Returns the list, and the least length of a view that has all its positions.
    fn list(&self) -> (&Span<P, 1>, usize);
}

/// A view, and ascending offsets that lie within it.
pub struct RawSegments<T, L: Mapping, P>(LayoutMap<T, 1, L>, LayoutMap<P, 1, LayoutRight>);

/// A view, and distinct indices that lie within it.
pub struct RawSelect<T, L: Mapping, P>(LayoutMap<T, 1, L>, LayoutMap<P, 1, LayoutRight>);

macro_rules! listed {
    ($($Raw:ident, $Item:ty, $spare:literal, $parts:literal, |$view:ident, $at:ident| $item:expr;)*) => {$(
        impl_raw! {
            [T: Data, L: Layout, P: Position] $Raw<T, L, P> => $Item, joint;
            map_views: |self, change| Self(change.written(self.0), change.read(self.1));
        }

        impl<T: Data, L: Layout, P: Position, I: Coordinates<1>> Bind<I> for $Raw<T, L, P> {
            #[inline]
            fn check(&self, label: &str, _: I, last: I) -> Result<()> {
                match self.1.0.len() - $spare {
                    count if last.axis(0) < count => Ok(()),
                    count => Err(mismatch!("the range of kernel {label:?} reaches {last:?}, but there are {count} {}", $parts)),
                }
            }

            #[inline(always)]
            unsafe fn bind<'k>(self, _: Mode, index: I) -> Self::Item<'k> {
                // SAFETY: `check` put the index within the list, and `pass_listed` put the list's positions within the
                // view. The list is ascending or distinct, so no other iteration gets the same elements.
                unsafe {
                    let ($view, $at) = (self.0.with_unit_stride(), |k: usize| self.1.with_unit_stride().element([index.axis(0).wrapping_add(k)]).read().get());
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

/// The argument that [`Span::segments_mut`] makes. The method has an example.
pub type SegmentsArg<'a, T, P = usize, L = LayoutRight> = Passed<'a, RawSegments<T, L, P>>;

/// The argument that [`Span::select_mut`] makes. The method has an example.
pub type SelectArg<'a, T, P = usize, L = LayoutRight> = Passed<'a, RawSelect<T, L, P>>;

impl<T: Data, L: Layout> Span<T, 1, L> {
    /// Makes an argument that gives iteration `i` the elements from `offsets[i]` up to `offsets[i + 1]`, as a
    /// [`LaneMut`]: a row of a CSR matrix, or the particles of a cell. `offsets` is an `einkorn::Offsets`.
    ///
    /// Offsets beyond the view are an error at the launch.
    ///
    /// ```
    /// # use einkorn::{Offsets, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let offsets = Offsets::new(&space, &View::from_slice(&space, [3], &[0_u32, 2, 5])?)?;
    /// let mut cell_of = View::<usize, 1>::zeros(&space, [5])?;
    /// space.parallel_for("label", 0..2, cell_of.segments_mut(&offsets), |cell, mut particles| {
    ///     particles.iter_mut().for_each(|particle| *particle = cell);
    /// })?;
    /// assert_eq!(cell_of.to_vec()?, [0, 0, 1, 1, 1]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn segments_mut<'a, P: Position>(
        &'a mut self,
        offsets: &'a impl Listed<Ascending, P>,
    ) -> SegmentsArg<'a, T, P, L> {
        self.pass_listed(offsets.list(), RawSegments)
    }

    /// Makes an argument that gives iteration `i` the element at `indices[i]`. `indices` is an
    /// `einkorn::UniqueIndices`.
    ///
    /// An index beyond the view is an error at the launch.
    ///
    /// ```
    /// # use einkorn::{UniqueIndices, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let boundary = UniqueIndices::new(&space, &View::from_slice(&space, [2], &[3_u32, 0])?)?;
    /// let mut u = View::<f64, 1>::zeros(&space, [4])?;
    /// space.parallel_for("boundary", 0..2, u.select_mut(&boundary), |_, u| *u = 1.0)?;
    /// assert_eq!(u.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn select_mut<'a, P: Position>(
        &'a mut self,
        indices: &'a impl Listed<Distinct, P>,
    ) -> SelectArg<'a, T, P, L> {
        self.pass_listed(indices.list(), RawSelect)
    }

    fn pass_listed<'a, P: Position, R>(
        &'a mut self,
        (list, needed): (&'a Span<P, 1>, usize),
        raw: fn(LayoutMap<T, 1, L>, LayoutMap<P, 1, LayoutRight>) -> R,
    ) -> Passed<'a, R> {
        let (len, raw) = (self.len(), raw(self.parts.placed, list.parts.placed));
        let too_short = || mismatch!("the listed positions need {needed} elements, but the view has {len}");
        Passed { list: Some(list.usage(Access::Read)), ..self.pass(raw) }.require(needed <= len, too_short)
    }
}
