//! Questions about the order and the equality of elements.

use std::cmp::Ordering;

use einkorn_atomics::{Data, Min, Reducer};
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::{Layout, Span};

use super::{check_lengths, compare, find};
use crate::{LogicalAnd, Patterns, Plain};

/// Whether `test` accepts an element. [`all`] has an example.
#[doc(alias("any_of", "none_of"))]
pub fn any<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<bool> {
    find(space, view, test).map(|found| found.is_some())
}

/// Whether `test` accepts every element.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::{all, any};
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [3], &[1.0_f64, -2.0, 3.0])?;
/// assert!(all(&space, &x, |x| x.is_finite())? && any(&space, &x, |&x| x < 0.0)?);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "all_of")]
pub fn all<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<bool> {
    any(space, view, move |element| !test(element)).map(|has_other| !has_other)
}

/// Whether [`sort`](super::sort) would leave the view as it is.
///
/// ```
/// # use einkorn::{algorithms::is_sorted, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// assert!(is_sorted(&space, &View::from_slice(&space, [3], &[1, 1, 2])?)?);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub fn is_sorted<T: Data + PartialOrd, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
) -> Result<bool> {
    let pairs = 0..view.len().saturating_sub(1);
    space.parallel_reduce("is_sorted", pairs, view, LogicalAnd, |i, view| {
        compare(&view[i], &view[i + 1]).is_le()
    })
}

/// The first index at which two views differ. As with `==`, a NaN differs from everything.
///
/// ```
/// # use einkorn::{algorithms::mismatch, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let (x, y) = (View::from_slice(&space, [3], &[1, 2, 3])?, View::from_slice(&space, [3], &[1, 0, 0])?);
/// assert_eq!((mismatch(&space, &x, &y)?, mismatch(&space, &x, &x)?), (Some(1), None));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// Unless they have the same length.
#[doc(alias = "equal")]
pub fn mismatch<T: Data + PartialEq, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    first: &Span<T, 1, K>,
    second: &Span<T, 1, L>,
) -> Result<Option<usize>> {
    check_lengths("mismatch", [(first.len(), "elements in one view"), (second.len(), "in the other")])?;
    let found =
        space.parallel_reduce("mismatch", 0..first.len(), (first, second), Min, |i, (first, second)| {
            if first[i] == second[i] { usize::MAX } else { i }
        })?;
    Ok(Some(found).filter(|&found| found != usize::MAX))
}

/// The index and the value of the first of the least elements, in the order of [`sort`](super::sort).
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::{max_element, min_element};
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [4], &[(2, 1), (1, 7), (2, 3), (1, 7)])?;
/// assert_eq!((min_element(&space, &x)?, max_element(&space, &x)?), (Some((1, (1, 7))), Some((2, (2, 3)))));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "argmin")]
pub fn min_element<T: Data + PartialOrd, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
) -> Result<Option<(usize, T)>> {
    extreme(space, "min_element", view, Ordering::Less)
}

/// Like [`min_element`], for the greatest.
#[doc(alias = "argmax")]
pub fn max_element<T: Data + PartialOrd, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
) -> Result<Option<(usize, T)>> {
    extreme(space, "max_element", view, Ordering::Greater)
}

/// Keeps the element that compares so with the other, or else the earlier one.
#[derive(Clone, Copy)]
struct Extreme(Ordering);

impl<T: Data + PartialOrd> Reducer<Option<(usize, T)>> for Extreme {
    fn identity(&self) -> Option<(usize, T)> {
        None
    }

    fn join(&self, a: Option<(usize, T)>, b: Option<(usize, T)>) -> Option<(usize, T)> {
        let (Some((i, x)), Some((j, y))) = (a, b) else { return a.or(b) };
        let order = compare(&x, &y);
        if order == self.0 || order.is_eq() && i < j { a } else { b }
    }
}

fn extreme<T: Data + PartialOrd, L: Layout>(
    space: &ExecutionSpace,
    label: &str,
    view: &Span<T, 1, L>,
    wanted: Ordering,
) -> Result<Option<(usize, T)>> {
    space.parallel_reduce(label, 0..view.len(), view, Extreme(wanted), |i, view| Some((i, view[i])))
}
