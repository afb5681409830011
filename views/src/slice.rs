//! Slicing: the types that select part of a view.

use std::iter::{Rev, StepBy};
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use einkorn_primitives::each_axis;
use einkorn_runtime::Result;

use crate::layout::{Changed, Keeps, Kept};
use crate::map::Map;
use crate::sealed::Sealed;
use crate::{Int, Mapping, mismatch};

/// Selects part of a view of rank `N`. It is a tuple with one entry of this table for each axis, or a single entry at
/// rank 1, or an array of `a..b`:
///
/// | For an axis | The slice has |
/// |---|---|
/// | `i` | that index, and not the axis |
/// | `a..b`, `a..=b`, `a..`, `..b`, `..` | those indices |
/// | `(a..b).step_by(k)` | every `k`-th of them |
/// | `(a..b).rev()`, `(a..b).step_by(k).rev()` | the same, backwards |
/// | `(a..=b).step_by(k)`, `(a..=b).rev()` | the same, with `b` |
///
/// A slice has its view's layout if the fastest axis gets a plain range, and [`LayoutStride`](crate::LayoutStride)
/// otherwise.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let a = View::from_slice(&space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(a.slice((.., 1))?.to_vec()?, [2, 5]);
/// assert_eq!(a.slice((1, (0..3).rev()))?.to_vec()?, [6, 5, 4]);
/// assert_eq!(a.slice([0..2, 1..3])?.extents(), [2, 2]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not slice a view of rank {N}",
    note = "give a tuple with an index or a range of `{X}` for each axis, such as `(1..n, .., 0)`"
)]
pub trait Slice<const N: usize, X = usize>: Sealed {
    #[doc(hidden)]
    type Rank;
    #[doc(hidden)]
    type First: Keeps;
    #[doc(hidden)]
    type Last: Keeps;

    #[doc(hidden)]
    fn cuts(self) -> [Cut; N];
}

/// The layout of the slice `S` of a view with rank `N` and layout `L`. See [`Slice`] for an example.
pub type Sliced<S, const N: usize, L> = <L as Mapping>::Sliced<
    <S as Slice<N, <L as Mapping>::Int>>::First,
    <S as Slice<N, <L as Mapping>::Int>>::Last,
>;

/// A rank, as a type.
pub struct Exactly<const N: usize>;

pub trait Count {
    type Next: Count;
}

macro_rules! counts {
    ($($n:literal $next:literal,)*) => {$(impl Count for Exactly<$n> { type Next = Exactly<$next>; })*};
}

counts!(0 1, 1 2, 2 3, 3 4, 4 5, 5 6, 6 7, 7 8, 8 8,);

/// Evenly spaced indices.
#[derive(Clone, Copy, Debug)]
pub struct Progression {
    /// The first index, or an arbitrary number if `len` is zero.
    pub first: i128,
    /// The distance between indices, or one if there are fewer than two.
    pub step: i128,
    /// The number of indices.
    pub len: usize,
}

impl Progression {
    /// Recovers the progression from an iterator over a range, since `StepBy` and `Rev` do not expose their step.
    #[inline(always)]
    pub fn of<X: Int>(mut indices: impl Iterator<Item = X>) -> Self {
        let (len, first) = (indices.size_hint().1, indices.next().map_or(0, X::wide));
        let step = indices.next().map_or(1, |second| second.wide() - first);
        // Only a range over all values of its type does not know its length.
        let len = len.unwrap_or_else(|| (usize::MAX / step.unsigned_abs() as usize).saturating_add(1));
        Self { first, step, len }
    }
}

/// What a slice selects along one axis.
#[derive(Clone, Copy)]
pub enum Cut {
    At(i128),
    Between(Option<i128>, Option<i128>),
    Every(Progression),
}

/// One entry of a [`Slice`]: an index or a range.
pub trait Axis<X> {
    /// The rank of a slice that has this entry, if its other entries give it rank `C`.
    type Rank<C: Count>: Count;
    type Stride: Keeps;

    fn cut(self) -> Cut;
}

macro_rules! axes {
    ($X:ident: $($Axis:ty => $Rank:ty, $Stride:ident, |$it:pat_param| $cut:expr;)*) => {$(
        impl Axis<$X> for $Axis {
            type Rank<C: Count> = $Rank;
            type Stride = $Stride;

            #[inline]
            fn cut(self) -> Cut {
                let $it = self;
                $cut
            }
        }

        impl Slice<1, $X> for $Axis {
            type Rank = <Self as Axis<$X>>::Rank<Exactly<0>>;
            type First = $Stride;
            type Last = $Stride;

            #[inline]
            fn cuts(self) -> [Cut; 1] {
                [Axis::<$X>::cut(self)]
            }
        }
    )*};
    ($($X:ident)*) => {$(axes! { $X:
        $X => C, Changed, |at| Cut::At(at.wide());
        Range<$X> => C::Next, Kept, |it| Cut::Between(Some(it.start.wide()), Some(it.end.wide()));
        RangeInclusive<$X> => C::Next, Kept, |it| {
            // A range that has been iterated to its end no longer includes that.
            let last = i128::from(matches!(it.end_bound(), Bound::Included(_)));
            Cut::Between(Some(it.start().wide()), Some(it.end().wide() + last))
        };
        RangeFrom<$X> => C::Next, Kept, |it| Cut::Between(Some(it.start.wide()), None);
        RangeTo<$X> => C::Next, Kept, |it| Cut::Between(None, Some(it.end.wide()));
        RangeToInclusive<$X> => C::Next, Kept, |it| Cut::Between(None, Some(it.end.wide() + 1));
        RangeFull => C::Next, Kept, |_| Cut::Between(None, None);
        StepBy<Range<$X>> => C::Next, Changed, |it| Cut::Every(Progression::of(it));
        Rev<Range<$X>> => C::Next, Changed, |it| Cut::Every(Progression::of(it));
        Rev<StepBy<Range<$X>>> => C::Next, Changed, |it| Cut::Every(Progression::of(it));
        StepBy<RangeInclusive<$X>> => C::Next, Changed, |it| Cut::Every(Progression::of(it));
        Rev<RangeInclusive<$X>> => C::Next, Changed, |it| Cut::Every(Progression::of(it));
    })*};
}

axes!(usize isize);

impl<X> Sealed for Range<X> {}
impl<X> Sealed for RangeInclusive<X> {}
impl<X> Sealed for RangeFrom<X> {}
impl<X> Sealed for RangeTo<X> {}
impl<X> Sealed for RangeToInclusive<X> {}
impl Sealed for RangeFull {}
impl<I> Sealed for StepBy<I> {}
impl<I> Sealed for Rev<I> {}

impl<X: Int, const N: usize> Slice<N, X> for [Range<X>; N] {
    type Rank = Exactly<N>;
    type First = Kept;
    type Last = Kept;

    #[inline]
    fn cuts(self) -> [Cut; N] {
        self.map(|range| Cut::Between(Some(range.start.wide()), Some(range.end.wide())))
    }
}

macro_rules! tuples {
    (@rank) => { Exactly<0> };
    (@rank $A:ident $($rest:ident)*) => { $A::Rank<tuples!(@rank $($rest)*)> };
    ($($n:literal $Last:ident: $($A:ident $k:tt)*;)*) => {$(
        impl<X, $($A: Axis<X>),*> Slice<$n, X> for ($($A,)*) {
            type Rank = tuples!(@rank $($A)*);
            type First = A::Stride;
            type Last = $Last::Stride;

            #[inline(always)]
            fn cuts(self) -> [Cut; $n] {
                [$(self.$k.cut()),*]
            }
        }
    )*};
}

tuples! {
    1 A: A 0;
    2 B: A 0 B 1;
    3 C: A 0 B 1 C 2;
    4 D: A 0 B 1 C 2 D 3;
    5 E: A 0 B 1 C 2 D 3 E 4;
    6 F: A 0 B 1 C 2 D 3 E 4 F 5;
    7 G: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8 H: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

impl Cut {
    /// Returns the positions that the cut selects along an axis whose indices start at `origin`.
    pub(crate) fn positions(self, axis: usize, origin: i128, extent: usize) -> Result<Progression> {
        let end = origin + extent as i128;
        let refuse =
            |what: String| mismatch!("{what} is not within {origin}..{end}, the indices of axis {axis}");
        let taken = match self {
            Self::At(first) => Progression { first, step: 1, len: 1 },
            Self::Every(taken) => taken,
            Self::Between(low, high) => {
                let (low, high) = (low.unwrap_or(origin), high.unwrap_or(end));
                if !(origin <= low && low <= high && high <= end) {
                    return Err(refuse(format!("the range {low}..{high}")));
                }
                Progression { first: low, step: 1, len: (high - low) as usize }
            }
        };
        let ends = [taken.first, taken.first + taken.step * (taken.len as i128 - 1)];
        match ends.into_iter().find(|index| taken.len > 0 && !(origin..end).contains(index)) {
            Some(index) => Err(refuse(format!("index {index}"))),
            None => Ok(Progression { first: if taken.len > 0 { taken.first - origin } else { 0 }, ..taken }),
        }
    }
}

/// Like [`cut`], for a kernel. It panics if the slice is not within the view.
#[inline(always)]
#[track_caller]
pub(crate) fn cut_or_panic<T, const N: usize, const M: usize, X: Int>(
    map: &Map<T, N, X>,
    cuts: [Cut; N],
) -> Map<T, M> {
    let (mut corner, mut slice, mut kept) = ([0; N], Map::new(map.start, [0; M], [0; M]), 0_usize);
    each_axis!(axis < N, {
        let (origin, extent) = (map.first()[axis].wide(), map.extents[axis] as i128);
        let position = |index: i128| index.wrapping_sub(origin);
        let (first, len, step) = match cuts[axis] {
            Cut::At(index) => (position(index), 1, 1),
            Cut::Every(Progression { len: 0, .. }) => (0, 0, 1),
            Cut::Every(Progression { first, step, len }) => (position(first), len as i128, step),
            Cut::Between(low, high) => {
                let low = low.map_or(0, position);
                (low, high.map_or(extent, position).wrapping_sub(low), 1)
            }
        };
        assert!(len >= 0, "the range of a slice starts after its end");
        // An empty range may start at the end of the axis.
        if len > 0 || first != extent {
            let last = first.wrapping_add(step.wrapping_mul(len.max(1).wrapping_sub(1)));
            for end in [first, last] {
                if end < 0 || end >= extent {
                    map.fail(axis, end.min(usize::MAX as i128) as usize)
                }
            }
        }
        corner[axis] = first as usize;
        if !matches!(cuts[axis], Cut::At(_)) {
            (slice.extents[kept], slice.strides[kept]) =
                (len as usize, (step as isize).wrapping_mul(map.strides[axis]));
            kept = kept.wrapping_add(1);
        }
    });
    debug_assert!(kept == M);
    Map { start: map.part(corner, map.extents).start, ..slice }
}

/// Returns the map of a slice. `M` must be the number of cuts that keep their axis.
pub(crate) fn cut<T, const N: usize, const M: usize, X: Int>(
    map: &Map<T, N, X>,
    cuts: [Cut; N],
) -> Result<Map<T, M>> {
    let (mut slice, mut kept) = (Map::new(map.start, [0; M], [0; M]), 0);
    for (axis, cut) in cuts.into_iter().enumerate() {
        let Progression { first, step, len } =
            cut.positions(axis, map.first()[axis].wide(), map.extents[axis])?;
        // The arithmetic wraps, since the strides of an empty view may be anything.
        slice.start = slice.start.wrapping_offset((first as isize).wrapping_mul(map.strides[axis]));
        if !matches!(cut, Cut::At(_)) {
            (slice.extents[kept], slice.strides[kept]) =
                (len, (step as isize).wrapping_mul(map.strides[axis]));
            kept += 1;
        }
    }
    assert_eq!(kept, M, "a slice has the rank that its type says");
    Ok(slice)
}
