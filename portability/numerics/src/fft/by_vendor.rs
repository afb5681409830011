//! Gives cuFFT those axes of a transform that it takes.

use einkorn::Result;
use einkorn::prelude::*;
use num_complex::Complex;

use super::Precision;
use super::line::Direction;
use crate::vendor::cufft::{MOST_AXES, Plans, Shape};

/// Transforms a row-major array along runs of neighbouring axes that are due, which then no longer are. Returns whether it has written
/// the target.
pub(super) fn transform<R: Precision, const N: usize>(
    space: &ExecutionSpace,
    plans: &mut Plans,
    direction: Direction,
    extents: [usize; N],
    is_due: &mut [bool; N],
    mut source: Option<&Span<Complex<R>, 1>>,
    target: &mut Span<Complex<R>, 1>,
) -> Result<bool> {
    let (places, wanted, mut points) =
        (Vec::from_iter((0..N).filter(|&place| extents[place] > 1)), *is_due, 1);
    let runs = places.chunk_by(|&a, &b| wanted[a] == wanted[b]).filter(|run| wanted[run[0]]);
    for run in runs.flat_map(|run| run.rchunks(MOST_AXES)) {
        let [outer, inner] =
            [&extents[..run[0]], &extents[run[run.len() - 1] + 1..]].map(|extents| extents.iter().product());
        let shape = Shape { outer, lengths: run.iter().map(|&place| extents[place]).collect(), inner };
        if plans.complex(space, shape, direction == Direction::Inverse, source, target)? {
            run.iter().for_each(|&place| is_due[place] = false);
            (source, points) = (None, points * target.len().div_ceil(outer * inner));
        }
    }
    if points == 1 {
        return Ok(false);
    }
    (0..N).for_each(|place| is_due[place] &= extents[place] > 1);
    if direction == Direction::Inverse {
        let factor = direction.scale::<R>(points);
        space.parallel_for("fft scale", 0..target.len(), target, move |_, z| *z = z.scale(factor))?;
    }
    Ok(true)
}
