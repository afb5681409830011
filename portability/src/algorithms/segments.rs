//! A reduction of each segment of a view.

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::tuning::gpu::{SEGMENT_TEAM_VALUES, SEGMENT_VECTOR_ROUNDS};
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Layout, Listed, Position, Span};

use super::check_lengths;
use crate::patterns::teams::MAX_NESTED;
use crate::reduction::with_values_of;
use crate::{Offsets, Policy, TeamPatterns, Teams};

/// Makes `totals[k]` the reduction of the values from `offsets[k]` up to `offsets[k + 1]`, or the identity if there are
/// none. The grouping is fixed, as for [`parallel_reduce`](crate::Patterns::parallel_reduce).
///
/// # Errors
///
/// Unless there are as many totals as segments, and those lie within the values.
pub fn reduce_segments<T: Element, R: Reducer<T, S>, S: Shape, P: Position, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    totals: &mut Span<T, 1, K>,
    values: &Span<T, 1, L>,
    offsets: &Offsets<P>,
    reducer: R,
) -> Result<()> {
    with_values_of::<T>(space, "reduce_segments", || launch(space, totals, values, offsets, reducer))
}

fn launch<T: Element, R: Reducer<T, S>, S: Shape, P: Position, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    totals: &mut Span<T, 1, K>,
    values: &Span<T, 1, L>,
    offsets: &Offsets<P>,
    reducer: R,
) -> Result<()> {
    let (segments, (_, needed)) = (offsets.segments(), offsets.list());
    check_lengths("reduce_segments", [(segments, "segments"), (totals.len(), "totals")])?;
    if needed > values.len() {
        let message = format_args!("the offsets need {needed} elements, but {values:?} has {}", values.len());
        return Err(error(ErrorKind::ShapeMismatch, message));
    }
    let mean = (needed / segments.max(1)).max(1);
    let (lanes, each) = ((mean / 2).next_power_of_two().min(32), (SEGMENT_TEAM_VALUES / mean).max(1));
    let longest = if space.is_gpu() { SEGMENT_VECTOR_ROUNDS * lanes } else { MAX_NESTED };
    let teams = Teams::new((0..segments.div_ceil(each)).dynamic()).vector_length(lanes);
    let args = (totals.chunks_mut(each), values, offsets);
    space.team_for("reduce_segments", teams, args, move |team, chunk, (mut totals, values, offsets), ()| {
        let segment = |k: usize| offsets[chunk * each + k].get()..offsets[chunk * each + k + 1].get();
        let long = team.vectors().reduce(0..totals.len(), &mut totals, crate::Or, |vector, k, mut total| {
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
}
