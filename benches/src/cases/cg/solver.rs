//! Conjugate gradients. The scalars stay on the device, so the host waits only once for each batch of iterations.

use einkorn::Result;
use einkorn::prelude::*;

use super::matrix::Matrix;

/// The most iterations of a batch.
pub const BATCH: usize = 16;

pub struct Solver {
    /// The residual `r`, the search direction `p`, and `A p`.
    r: View<f64, 1>,
    p: View<f64, 1>,
    q: View<f64, 1>,
    /// `r · r` before each iteration of the batch, and after the last.
    pub squares: View<f64, 1>,
    /// `p · A p` in each iteration of the batch.
    pub curvatures: View<f64, 1>,
}

impl Solver {
    pub fn new(space: &ExecutionSpace, n: usize) -> Result<Self> {
        let zeros = |len, label| View::zeros(space, [len]).map(|view| view.labelled(label));
        let (squares, curvatures) = (zeros(BATCH + 1, "squares")?, zeros(BATCH, "curvatures")?);
        Ok(Self { r: zeros(n, "r")?, p: zeros(n, "p")?, q: zeros(n, "q")?, squares, curvatures })
    }

    /// Starts from `x = 0`.
    pub fn start(&mut self, space: &ExecutionSpace, b: &View<f64, 1>, x: &mut View<f64, 1>) -> Result<()> {
        let (args, square) = ((b, x, &mut self.r, &mut self.p), self.squares.slice_mut(BATCH)?);
        space.parallel_reduce_into("start", 0..b.len(), args, Sum, square, |i, (b, x, r, p)| {
            (*x, *r, *p) = (0.0, b[i], b[i]);
            b[i] * b[i]
        })
    }

    /// Queues `count` iterations: a whole batch, unless it is the last. Those after `r · r` has reached `goal` change
    /// nothing.
    pub fn iterate(
        &mut self,
        space: &ExecutionSpace,
        a: &Matrix,
        x: &mut View<f64, 1>,
        count: usize,
        goal: f64,
    ) -> Result<()> {
        let Self { r, p, q, squares, curvatures } = self;
        let all = || (0..a.rows()).fused();
        let ratio =
            move |square: f64, above: f64, below: f64| if square > goal { above / below } else { 0.0 };
        squares.copy_within(BATCH, 0)?;
        for k in 0..count {
            let mut curvature = curvatures.slice_mut(k)?;
            let (before, mut after) = squares.split_at_mut(0, k + 1)?;
            let (old, mut new) = (before.slice(k)?, after.slice_mut(0)?);
            a.multiply(space, p, q, &mut curvature)?;
            let args = (&mut *r, &*q, old, &curvature);
            space.parallel_reduce_into(
                "residual",
                all(),
                args,
                Sum,
                &mut new,
                move |i, (r, q, old, curvature)| {
                    *r -= ratio(*old, *old, *curvature) * q[i];
                    *r * *r
                },
            )?;
            let args = (&mut *x, &mut *p, &*r, old, &new, &curvature);
            space.parallel_for("step", all(), args, move |i, (x, p, r, old, new, curvature)| {
                *x += ratio(*old, *old, *curvature) * *p;
                *p = r[i] + ratio(*old, *new, *old) * *p;
            })?;
        }
        Ok(())
    }
}
