//! The naive product of two square matrices, with bounds-checked rows and columns. The size is their order.

use std::ops::Range;

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

const BASELINES: &[Baseline] = &[Baseline::cuda(include_str!("matmul.cu"), &[&[1024], &[2048]])];

pub const ROWS: Case = Case {
    name: "matmul",
    prepare: |space, size| prepare(space, size, |all| all),
    bytes: None,
    baselines: BASELINES,
};

/// Both sides give a block 8 rows and 32 columns.
pub const TILES: Case = Case {
    name: "matmul_tiles",
    prepare: |space, size| prepare(space, size, |all| all.tiles([8, 32])),
    bytes: None,
    baselines: BASELINES,
};

fn prepare<P: Policy<Index = [usize; 2]>>(
    space: &ExecutionSpace,
    size: Size,
    policy: fn([Range<usize>; 2]) -> P,
) -> Result<Workload> {
    let n = size[0];
    let (a, b) = (noise(space, n * n, 0)?, noise(space, n * n, 1)?);
    Ok(Workload::new(View::<f64, 2>::zeros(space, [n, n])?, move |space, c| {
        let (a, b) = (a.view().reshape([n, n])?, b.view().reshape([n, n])?);
        space.parallel_for("matmul", policy([0..n, 0..n]).fused(), (c, a, b), |[i, j], (c, a, b)| {
            *c = a.lane(1, i).iter().zip(b.lane(0, j).iter()).map(|(a, b)| a * b).sum();
        })
    }))
}
