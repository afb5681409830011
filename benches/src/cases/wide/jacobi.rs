//! Jacobi's 5-point iteration for Poisson's equation: one sweep in `f32`, and a chain of dependent sweeps in `f64`.
//! The size is the grid's two extents.

use einkorn::Result;
use einkorn::prelude::*;

use super::{random, random_f32};
use crate::case::{Baseline, Case, Size, Workload};
use crate::cases::wide_case;

pub const SWEEP: Case =
    wide_case!("wide_jacobi_f32", sweep, "jacobi.cu", gpu: [4096, 8192], cpu: [3000, 3000]);
pub const CHAIN: Case = wide_case!("wide_jacobi_chain", chain, "jacobi.cu", gpu: [512, 512], cpu: [512, 512]);

/// The same chain, outside the wide suite, with launches of 2 to 10 µs each on an H200.
pub const CHAINS: Case = Case {
    name: "chain",
    baselines: &[Baseline::cuda(include_str!("jacobi.cu"), &[&[768; 2], &[1024; 2], &[1280; 2]])],
    ..CHAIN
};

/// The launches in one call of the chain.
const SWEEPS: usize = 20;

fn sweep(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [n, m] = [size[0], size[1]];
    let (u, f) = (random_f32(space, extents, 0, 0.0..1.0)?, random_f32(space, extents, 1, -1.0..1.0)?);
    let workload = Workload::new(View::<f32, 2>::zeros(space, extents)?, move |space, v| {
        space.parallel_for("jacobi", [1..n - 1, 1..m - 1].fused(), (v, &u, &f), |[i, j], (v, u, f)| {
            *v = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] + f[[i, j]]);
        })
    });
    Ok(workload.in_single_precision())
}

fn chain(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [n, m] = [size[0], size[1]];
    let (u, mut v) = (random(space, extents, 0, 0.0..1.0)?, random(space, extents, 0, 0.0..1.0)?);
    let f = random(space, extents, 1, -1.0..1.0)?;
    Ok(Workload::new(u, move |space, u| {
        for _ in 0..SWEEPS {
            space.parallel_for(
                "chain",
                [1..n - 1, 1..m - 1].fused(),
                (&mut v, &*u, &f),
                |[i, j], (v, u, f)| {
                    *v = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] + f[[i, j]]);
                },
            )?;
            std::mem::swap(u, &mut v);
        }
        Ok(())
    }))
}
