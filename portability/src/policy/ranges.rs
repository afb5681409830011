//! Rust's ranges as policies, and as the ranges of a team.

use std::iter::{Rev, StepBy};
use std::ops::{Range, RangeInclusive};

use einkorn_primitives::MAX_RANK;
use einkorn_views::{Int, Progression};

use super::{Policy, Ranges, Request, Schedule, Signed};
use crate::TeamRange;
use crate::gpu::Grid;
use crate::sealed::Sealed;

/// The indices along one axis. An `isize` is stored as the `usize` with the same bits, and a step backwards wraps.
#[derive(Clone, Copy)]
pub struct AxisRange {
    pub first: usize,
    pub step: usize,
    pub len: usize,
    pub is_backward: bool,
}

impl AxisRange {
    #[inline(always)]
    fn between<X: Int>(first: X, end: X) -> Self {
        Self {
            first: first.axis(0),
            step: 1,
            len: end.max(first).axis(0).wrapping_sub(first.axis(0)),
            is_backward: false,
        }
    }

    #[inline(always)]
    fn through<X: Int>(range: &RangeInclusive<X>) -> Self {
        let most = Self::between(*range.start(), *range.end());
        Self { len: if range.is_empty() { 0 } else { most.len.saturating_add(1) }, ..most }
    }

    #[inline(always)]
    fn stepped<X: Int>(indices: impl Iterator<Item = X>) -> Self {
        let Progression { first, step, len } = Progression::of(indices);
        Self { first: first as usize, step: step as usize, len, is_backward: step < 0 }
    }

    /// The least and the greatest index, if there is any.
    #[inline(always)]
    pub(crate) fn ends(self) -> [usize; 2] {
        let last = self.first.wrapping_add(self.step.wrapping_mul(self.len.wrapping_sub(1)));
        if self.is_backward { [last, self.first] } else { [self.first, last] }
    }
}

impl Request {
    #[inline]
    fn new<const N: usize>(ranges: [AxisRange; N]) -> Self {
        const { assert!(N <= MAX_RANK, "einkorn supports ranks 0 to 8") };
        let mut axes = [AxisRange::between(0_usize, 1); MAX_RANK];
        axes[..N].copy_from_slice(&ranges);
        Self { axes, tiles: None, schedule: Schedule::default() }
    }
}

/// A range of `X` along one axis.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a range of `{X}` that a kernel can run over")]
pub trait Axis<X>: Clone + 'static {
    const IS_STEPPED: bool;

    fn indices(&self) -> AxisRange;
}

/// Implements [`Policy`] and [`TeamRange`] for a type whose `$axes` give the [`AxisRange`] of each `$axis`.
macro_rules! policy {
    ([$($generics:tt)*] $Policy:ty => $Index:ty, $rank:expr, $is_stepped:expr, |$it:pat_param, $axis:pat_param| $axes:expr) => {
        impl<$($generics)*> Sealed for $Policy {}

        impl<$($generics)*> Policy for $Policy {
            type Index = $Index;
            type ThreadMap = Grid<{ $rank }>;

            const IS_STEPPED: bool = $is_stepped;

            #[inline]
            fn request(&self) -> Request {
                Request::new::<{ $rank }>(std::array::from_fn(|axis| TeamRange::axis(self, axis)))
            }
        }

        impl<$($generics)*> TeamRange for $Policy {
            type Index = $Index;

            #[inline(always)]
            fn axis(&self, $axis: usize) -> AxisRange {
                let $it = self;
                $axes
            }
        }
    };
}

/// The same for a form of range, as it is for `usize` and in [`Signed`] for `isize`. The form calls the type `X`.
macro_rules! both {
    ([$($generics:tt)*] $Form:ty => $Index:ty, $rank:expr, $is_stepped:expr, |$it:pat_param, $axis:pat_param| $axes:expr) => {
        const _: () = {
            type X = usize;
            policy!([$($generics)*] $Form => $Index, $rank, $is_stepped, |$it, $axis| $axes);
        };
        const _: () = {
            type X = isize;
            policy!([$($generics)*] Signed<$Form> => $Index, $rank, $is_stepped, |Signed($it), $axis| $axes);
        };
    };
}

/// Defines each kind of axis, alone and in arrays.
macro_rules! axes {
    ($($Kind:ty, $is_stepped:literal, |$it:ident| $indices:expr, $arrays:tt;)*) => {$(
        axes!(@axis usize isize: $Kind, $is_stepped, |$it| $indices);
        both!([] $Kind => X, 1, $is_stepped, |range, _| Axis::<X>::indices(range));
        axes!(@arrays $Kind, $is_stepped, $arrays);
    )*};
    (@axis $($Int:ident)*: $Kind:ty, $is_stepped:literal, |$it:ident| $indices:expr) => {$(
        const _: () = {
            type X = $Int;

            impl Axis<X> for $Kind {
                const IS_STEPPED: bool = $is_stepped;

                #[inline(always)]
                fn indices(&self) -> AxisRange {
                    let $it = self;
                    $indices
                }
            }
        };
    )*};
    (@arrays $Kind:ty, $is_stepped:literal, [N]) => {
        both!([const N: usize] [$Kind; N] => [X; N], N, $is_stepped, |all, axis| Axis::<X>::indices(&all[axis]));
    };
    (@arrays $Kind:ty, $is_stepped:literal, [$($N:literal)*]) => {$(
        both!([] [$Kind; $N] => [X; $N], $N, $is_stepped, |all, axis| Axis::<X>::indices(&all[axis]));
    )*};
}

// Only one kind has rank 0, so that `[]` is a policy that needs no annotation.
axes! {
    Range<X>, false, |it| AxisRange::between(it.start, it.end), [N];
    RangeInclusive<X>, false, |it| AxisRange::through(it), [1 2 3 4 5 6 7 8];
    StepBy<Range<X>>, true, |it| AxisRange::stepped(it.clone()), [1 2 3 4 5 6 7 8];
    Rev<Range<X>>, true, |it| AxisRange::stepped(it.clone()), [1 2 3 4 5 6 7 8];
    Rev<StepBy<Range<X>>>, true, |it| AxisRange::stepped(it.clone()), [1 2 3 4 5 6 7 8];
    StepBy<RangeInclusive<X>>, true, |it| AxisRange::stepped(it.clone()), [1 2 3 4 5 6 7 8];
    Rev<RangeInclusive<X>>, true, |it| AxisRange::stepped(it.clone()), [1 2 3 4 5 6 7 8];
}

macro_rules! tuples {
    ($($N:literal: $($A:ident $k:tt)*;)*) => {$(
        both!([$($A: Axis<X>),*] ($($A,)*) => [X; $N], $N, $($A::IS_STEPPED)||*, |all, axis| [$(all.$k.indices()),*][axis]);
    )*};
}

tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
    7: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

policy!([X: Int, const N: usize] Ranges<X, N> => [X; N], N, false, |Ranges(all), axis| {
    AxisRange::between(all[axis].start, all[axis].end)
});
