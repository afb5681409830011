//! Algorithms that give each element a value from a fixed other place.

use std::ops::Sub;

use einkorn_atomics::Data;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Layout, Span};

use super::{check_lengths, copy_of};
use crate::Patterns;

/// Moves the first `count` elements to the end.
///
/// ```
/// # use einkorn::{algorithms::rotate_left, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [4], &[1, 2, 3, 4])?;
/// rotate_left(&space, &mut x, 1)?;
/// assert_eq!(x.to_vec()?, [2, 3, 4, 1]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the view has fewer elements.
#[doc(alias("rotate", "roll"))]
pub fn rotate_left<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    count: usize,
) -> Result<()> {
    let len = view.len();
    let Some(rest) = len.checked_sub(count) else {
        return Err(error(
            ErrorKind::ShapeMismatch,
            format_args!("`rotate_left` is to move {count} elements of {len}"),
        ));
    };
    let old = copy_of(space, view)?;
    space.parallel_for("rotate_left", 0..len, (view, &old), move |i, (new, old)| {
        *new = old[if i < rest { i + count } else { i - rest }];
    })
}

/// Sets `target[i]` to `source[i] - source[i - 1]`, and the first element to the source's. That undoes an inclusive scan.
///
/// ```
/// # use einkorn::{algorithms::adjacent_difference, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let (ends, mut counts) = (View::from_slice(&space, [3], &[2, 2, 7])?, View::zeros(&space, [3])?);
/// adjacent_difference(&space, &mut counts, &ends)?;
/// assert_eq!(counts.to_vec()?, [2, 0, 5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// Unless the views have the same length.
#[doc(alias = "diff")]
pub fn adjacent_difference<T: Data + Sub<Output = T>, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    target: &mut Span<T, 1, K>,
    source: &Span<T, 1, L>,
) -> Result<()> {
    check_lengths("adjacent_difference", [(source.len(), "elements"), (target.len(), "places")])?;
    space.parallel_for("adjacent_difference", 0..source.len(), (target, source), |i, (target, source)| {
        *target = if i == 0 { source[0] } else { source[i] - source[i - 1] };
    })
}
