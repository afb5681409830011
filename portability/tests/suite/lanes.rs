//! Lanes along each axis, to write and to read.

use einkorn::prelude::*;
use einkorn::{Drops, Result};

use crate::support::{assert_same, indices, tag, whole};

fn without<const N: usize, const M: usize>(index: [usize; N], axis: usize) -> [usize; M] {
    std::array::from_fn(|k| index[k + usize::from(k >= axis)])
}

/// Writes each lane with its index and the position in it, then reads it back as a lane. `M` is `N - 1`.
fn along_each_axis<const N: usize, const M: usize>(space: &ExecutionSpace, extents: [usize; N]) -> Result<()>
where
    [usize; M]: Drops<N>,
{
    for axis in 0..N {
        let others: [usize; M] = without(extents, axis);
        let mut view = View::<[u64; 2], N>::zeros(space, extents)?;
        space.parallel_for("write", whole(others), view.lanes_mut(axis), |index, mut lane| {
            for (k, element) in lane.iter_mut().enumerate() {
                *element = [element[0] + tag(index), k as u64];
            }
        })?;
        let element = |index: [usize; N]| [tag::<M>(without(index, axis)), index[axis] as u64];
        let expected: Vec<_> = indices(extents).into_iter().map(element).collect();
        assert_same(&view.to_vec()?, &expected, (extents, axis));

        let mut matches = View::<usize, M>::zeros(space, others)?;
        space.parallel_for("read", whole(others), (&view, &mut matches), move |index, (view, matches)| {
            let lane = view.lane(axis, index);
            *matches =
                (0..lane.len()).filter(|&k| lane[k][0] == tag(index) && lane[k][1] == k as u64).count();
        })?;
        assert_same(&matches.to_vec()?, &vec![extents[axis]; matches.len()], (extents, axis));
    }
    Ok(())
}

on_every_space!(
    fn every_axis_has_its_lanes(space: &ExecutionSpace) -> Result<()> {
        along_each_axis::<1, 0>(space, [5])?;
        along_each_axis::<2, 1>(space, [3, 270])?;
        along_each_axis::<3, 2>(space, [4, 3, 35])?;
        along_each_axis::<8, 7>(space, [2, 3, 1, 2, 2, 3, 2, 2])
    }

    fn random_shapes_have_their_lanes(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(3);
        (0..8).try_for_each(|_| along_each_axis::<3, 2>(space, [(); 3].map(|()| random.usize(..9))))
    }

    fn lanes_may_be_empty(space: &ExecutionSpace) -> Result<()> {
        along_each_axis::<2, 1>(space, [4, 0])?;
        along_each_axis::<2, 1>(space, [0, 4])
    }

    fn a_lane_is_updated_in_place_and_the_rest_left_alone(space: &ExecutionSpace) -> Result<()> {
        let mut table = View::from_slice(space, [3, 4], &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])?;
        let last = space.parallel_reduce("scan", 1..3, table.lanes_mut(0), Sum, |_, mut column| {
            for k in 1..column.len() {
                column[k] += column[k - 1];
            }
            column.iter().next_back().copied().unwrap_or(0)
        })?;
        assert_eq!((table.to_vec()?, last), (vec![1, 2, 3, 4, 5, 8, 10, 8, 9, 18, 21, 12], 18 + 21));
        Ok(())
    }
);
