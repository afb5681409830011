//! A reduction of each segment of a view.

use einkorn_atomics::{Data, Reducer, Shape};
use einkorn_primitives::tuning::gpu::{SEGMENT_TEAM_VALUES, SEGMENT_VECTOR_ROUNDS};
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Layout, Listed, Position, Span};

use super::check_lengths;
use crate::patterns::teams::MAX_NESTED;
use crate::reduction::with_values_of;
use crate::{Offsets, Policy, TeamPatterns, Teams};

/// Sets `totals[k]` to the reduction of `values[offsets[k]..offsets[k + 1]]`, or to the identity if that segment is
/// empty. The grouping is fixed, as for [`parallel_reduce`](crate::Patterns::parallel_reduce).
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::{Offsets, algorithms::reduce_segments};
/// # let space = ExecutionSpace::from_env()?;
/// let values = View::from_slice(&space, [5], &[1, 2, 3, 4, 5])?;
/// let offsets = Offsets::new(&space, &View::from_slice(&space, [4], &[0_usize, 2, 2, 5])?)?;
/// let mut totals = View::<i32, 1>::zeros(&space, [3])?;
/// reduce_segments(&space, &mut totals, &values, &offsets, Sum)?;
/// assert_eq!(totals.to_vec()?, [1 + 2, 0, 3 + 4 + 5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// Unless there are as many totals as segments, and the segments lie within the values.
#[doc(alias("DeviceSegmentedReduce", "segmented_reduce"))]
pub fn reduce_segments<T: Data, R: Reducer<T, S>, S: Shape, P: Position, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    totals: &mut Span<T, 1, K>,
    values: &Span<T, 1, L>,
    offsets: &Offsets<P>,
    reducer: R,
) -> Result<()> {
    const NAME: &str = "reduce_segments";
    with_values_of::<T>(space, NAME, || {
        let (segments, (_, needed)) = (offsets.segments(), offsets.list());
        check_lengths(NAME, [(segments, "segments"), (totals.len(), "totals")])?;
        if needed > values.len() {
            let message =
                format_args!("the offsets need {needed} elements, but {values:?} has {}", values.len());
            return Err(error(ErrorKind::ShapeMismatch, message));
        }
        // Each team takes `each` segments, and gives each to a vector. Afterwards the whole team reduces the long ones.
        let mean = (needed / segments.max(1)).max(1);
        let (lanes, each) = ((mean / 2).next_power_of_two().min(32), (SEGMENT_TEAM_VALUES / mean).max(1));
        let longest = if space.is_gpu() { SEGMENT_VECTOR_ROUNDS * lanes } else { MAX_NESTED };
        let teams = Teams::new((0..segments.div_ceil(each)).dynamic()).vector_length(lanes);
        let args = (totals.chunks_mut(each), values, offsets);
        space.team_for(NAME, teams, args, move |team, chunk, (mut totals, values, offsets), ()| {
            let segment = |k: usize| offsets[chunk * each + k].get()..offsets[chunk * each + k + 1].get();
            let long =
                team.vectors().reduce(0..totals.len(), &mut totals, crate::Or, |vector, k, mut total| {
                    let is_long = segment(k).len() > longest;
                    if !is_long {
                        let joined = vector.reduce(segment(k), (), reducer, |i, ()| values[i]);
                        vector.single(&mut total, |total| *total = joined);
                    }
                    is_long
                });
            for k in (0..totals.len()).take_while(|_| long).filter(|&k| segment(k).len() > longest) {
                let (mut left, mut joined) = (segment(k), reducer.identity());
                while !left.is_empty() {
                    let middle = left.start + left.len().min(MAX_NESTED);
                    joined =
                        reducer.join(joined, team.reduce(left.start..middle, (), reducer, |i, ()| values[i]));
                    left.start = middle;
                }
                team.single(&mut totals, |mut totals| totals[k] = joined);
            }
        })
    })
}
