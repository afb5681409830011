//! Conjugate gradients, written as three kernels: the start and 16 iterations, on Poisson's problem. The size is the points along a side of the
//! cube.

mod matrix;
mod solver;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

pub const CASE: Case =
    Case { name: "cg", prepare, bytes: None, baselines: &[Baseline::cuda(include_str!("cg.cu"), &[&[256]])] };

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let a = matrix::Matrix::poisson(space, size[0])?;
    let (b, mut solver) = (noise(space, a.rows(), 0)?, solver::Solver::new(space, a.rows())?);
    Ok(Workload::new(View::zeros(space, [a.rows()])?, move |space, x| {
        solver.start(space, &b, x)?;
        solver.iterate(space, &a, x, solver::BATCH, 0.0)
    }))
}
