//! The 7-point Laplacian on the interior of a grid. The size is its three extents.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::uniform;

pub const CASE: Case = Case {
    name: "stencil",
    prepare,
    bytes: Some(|size| 16 * size.iter().map(|extent| extent - 2).product::<usize>()),
    baselines: &[
        Baseline::cuda(
            include_str!("stencil.cu"),
            &[&[512; 3], &[32; 3], &[64; 3], &[128; 3], &[160; 3], &[256; 3], &[1024; 3]],
        ),
        Baseline::openmp(include_str!("stencil.cpp"), &[&[64; 3], &[400; 3]]),
        Baseline::opencl(&[&[256; 3]]),
    ],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let mut u = View::<f64, 3>::zeros(space, extents)?;
    space.parallel_for("grid", [0..nx, 0..ny, 0..nz], &mut u, move |[i, j, k], u| {
        *u = uniform(0, (i * ny + j) * nz + k);
    })?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, v| {
        let interior = [1..nx - 1, 1..ny - 1, 1..nz - 1];
        space.parallel_for("stencil", interior.fused(), (v, &u), |[i, j, k], (v, u)| {
            *v = u[[i - 1, j, k]]
                + u[[i + 1, j, k]]
                + u[[i, j - 1, k]]
                + u[[i, j + 1, k]]
                + u[[i, j, k - 1]]
                + u[[i, j, k + 1]]
                - 6.0 * u[[i, j, k]];
        })
    }))
}
