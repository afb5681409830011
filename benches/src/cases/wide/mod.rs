//! The wide suite: kernels of many kinds, written as a user would write them. Their names start with `wide_`.

#![allow(clippy::needless_range_loop, reason = "the suite measures plain indexed loops")]

mod boltzmann;
mod fdtd;
mod fluids;
mod gathers;
mod integers;
pub mod jacobi;
mod lines;
mod particles;
mod plasma;
mod reductions;
mod small_matrices;
mod stencils;
mod teams;

use std::ops::Range;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::Case;
use crate::data::{filled, uniform};

pub const CASES: &[Case] = &[
    jacobi::SWEEP,
    jacobi::CHAIN,
    stencils::RADIUS_4,
    stencils::POINTS_27,
    stencils::RANK_4,
    fdtd::CASE,
    boltzmann::D3Q19,
    boltzmann::D2Q9,
    fluids::WENO,
    fluids::STATE,
    lines::TRIDIAGONAL,
    lines::MATVEC,
    small_matrices::LU,
    small_matrices::STRESS,
    particles::OSCILLATORS,
    particles::TRACERS,
    plasma::PUSH,
    plasma::DEPOSIT,
    reductions::STATISTICS,
    reductions::MIN_LOC,
    teams::SPECTRAL,
    teams::MATMUL,
    teams::NORM,
    gathers::MESH,
    gathers::TABLE,
    gathers::HALO,
    integers::BLUR,
    integers::COLLATZ,
];

/// The sequence `seed`, scaled to lie in `range`. If the range's ends are short binary fractions, nothing is rounded.
fn random<const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
    seed: usize,
    range: Range<f64>,
) -> Result<View<f64, N>> {
    filled(space, extents, |i| range.start + (range.end - range.start) * uniform(seed, i))
}

/// The same numbers as [`random`], rounded.
fn random_f32<const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
    seed: usize,
    range: Range<f64>,
) -> Result<View<f32, N>> {
    filled(space, extents, |i| (range.start + (range.end - range.start) * uniform(seed, i)) as f32)
}
