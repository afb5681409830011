//! Sorting inside a kernel, by a team or one of its vectors.

use std::cmp::Ordering;

use einkorn_atomics::Data;
use einkorn_views::{Joint, Write};

use super::compare;
use crate::{Plain, Team};

/// Sorts scratch, or a team's lane or segment of a view, in the order of [`sort`](super::sort). Equal elements may change places, in
/// the same way on every back end. To sort by a key, sort pairs.
///
/// ```
/// # use einkorn::{algorithms::sort_in_team, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut neighbours = View::from_slice(&space, [2, 3], &[7, 1, 4, 9, 8, 2])?;
/// space.team_for("sort", Teams::new(0..2), neighbours.lanes_mut(1), |team, _, mut row, ()| sort_in_team(team, &mut row))?;
/// assert_eq!(neighbours.to_vec()?, [1, 4, 7, 2, 8, 9]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("sort_team", "sort_thread", "sort_by_key_team"))]
#[inline]
pub fn sort_in_team<T: Data + PartialOrd, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    part: &mut Joint<Write<'_, T, 1>>,
) {
    sort_in_team_by(team, part, compare);
}

/// Like [`sort_in_team`], in the order of a comparison.
#[inline]
pub fn sort_in_team_by<T: Data, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    part: &mut Joint<Write<'_, T, 1>>,
    order: impl Fn(&T, &T) -> Ordering + Plain,
) {
    // This is a bitonic network whose comparisons all put the lesser element first. Elements beyond the end would thus never move,
    // and so the length need not be a power of two.
    let len = part.len();
    let levels = len.next_power_of_two().ilog2();
    for level in 0..levels {
        for step in (0..=level).rev() {
            // The first step of a level compares the two halves of a run from their outer ends.
            let distance = if step == level { (2 << step) - 1 } else { 1 << step };
            // SAFETY: `low` takes each index without the bit `step` once, and `high` is a distinct one with that bit.
            team.for_each(
                0..1 << (levels - 1),
                unsafe { part.shared_mut() },
                move |pair: usize, mut part| {
                    let low = pair + (pair >> step << step);
                    let high = low ^ distance;
                    if high < len && order(&part[high], &part[low]).is_lt() {
                        (part[low], part[high]) = (part[high], part[low]);
                    }
                },
            );
        }
    }
}
