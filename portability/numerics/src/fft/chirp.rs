//! Bluestein's method, which turns a transform of any length into a convolution of a length that [`Passes`] take.

use einkorn::Result;
use einkorn::prelude::*;
use num_complex::Complex;
use num_traits::Zero;

use super::Precision;
use super::line::{Direction, Spare, root, table};
use super::passes::Passes;

pub(super) struct Chirp<R> {
    /// `exp(−πi j² / n)`.
    chirp: View<Complex<R>, 1>,
    /// The transform of its conjugate, which is wrapped around the longer length.
    filter: View<Complex<R>, 1>,
    long: Passes<R>,
    spare: Spare<R>,
}

impl<R: Precision> Chirp<R> {
    pub fn new(space: &ExecutionSpace, n: usize) -> Result<Self> {
        let (len, chirp) = ((2 * n - 1).next_power_of_two(), |j: usize| root::<R>(j * j % (2 * n), 2 * n));
        let mut filter = table(space, len, |j| {
            if j.min(len - j) < n { chirp(j.min(len - j)).conj() } else { Complex::zero() }
        })?;
        let mut long = Passes::new(space, len)?;
        long.run(space, Direction::Forward, 1, None, &mut filter)?;
        Ok(Self { chirp: table(space, n, chirp)?, filter, long, spare: Spare::default() })
    }

    pub fn run(
        &mut self,
        space: &ExecutionSpace,
        direction: Direction,
        inner: usize,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        let Self { chirp, filter, long, spare } = self;
        let (n, outer) = (chirp.len(), target.len() / (chirp.len() * inner));
        let (short, padded, scale) =
            ([outer, n, inner], [outer, filter.len(), inner], direction.scale::<R>(n));
        let (mut work, all) = (spare.take(space, padded.iter().product())?, |extents: [usize; 3]| {
            extents.map(|n| 0..n).fused()
        });
        let args =
            (source.unwrap_or(target).view().reshape(short)?, &*chirp, work.view_mut().reshape(padded)?);
        space.parallel_for("fft chirp", all(padded), args, move |at @ [_, j, _], (x, chirp, work)| {
            *work = if j < n { direction.mirror(x[at]) * chirp[j] } else { Complex::zero() };
        })?;
        long.run(space, Direction::Forward, inner, None, &mut work)?;
        let args = (&*filter, work.view_mut().reshape(padded)?);
        space
            .parallel_for("fft filter", all(padded), args, |[_, k, _], (filter, work)| *work *= filter[k])?;
        long.run(space, Direction::Inverse, inner, None, &mut work)?;
        let args = (work.view().reshape(padded)?, &*chirp, target.view_mut().reshape(short)?);
        space.parallel_for("fft unchirp", all(short), args, move |at @ [_, k, _], (work, chirp, y)| {
            *y = direction.mirror(work[at] * chirp[k]).scale(scale);
        })
    }
}
