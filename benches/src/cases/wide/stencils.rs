//! Stencils on the interior of a grid: a Laplacian of radius 4, a 27-point operator, and a Laplacian in four
//! dimensions. The size is the grid's extents.

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const RADIUS_4: Case = wide_case!("wide_radius_4", radius_4, "stencils.cu", gpu: [320; 3], cpu: [200; 3]);
pub const POINTS_27: Case =
    wide_case!("wide_27_points", points_27, "stencils.cu", gpu: [320; 3], cpu: [200; 3]);
pub const RANK_4: Case =
    wide_case!("wide_stencil_4d", rank_4, "stencils.cu", gpu: [60, 62, 64, 128], cpu: [40, 42, 44, 100]);

/// The second derivative of eighth order, by distance.
const SECOND: [f64; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];

/// The weights of the centre, a face, an edge and a corner.
const CUBE: [f64; 4] = [-128.0 / 30.0, 14.0 / 30.0, 3.0 / 30.0, 1.0 / 30.0];

fn radius_4(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let u = random(space, extents, 0, 0.0..1.0)?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, v| {
        let interior = [4..nx - 4, 4..ny - 4, 4..nz - 4];
        space.parallel_for("radius 4", interior.fused(), (v, &u), |[i, j, k], (v, u)| {
            let mut sum = 3.0 * SECOND[0] * u[[i, j, k]];
            for r in 1..5 {
                let x = u[[i - r, j, k]] + u[[i + r, j, k]];
                let y = u[[i, j - r, k]] + u[[i, j + r, k]];
                let z = u[[i, j, k - r]] + u[[i, j, k + r]];
                sum += SECOND[r] * (x + y + z);
            }
            *v = sum;
        })
    }))
}

fn points_27(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let u = random(space, extents, 0, 0.0..1.0)?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, v| {
        let interior = [1..nx - 1, 1..ny - 1, 1..nz - 1];
        space.parallel_for("27 points", interior.fused(), (v, &u), |[i, j, k], (v, u)| {
            let mut sum = 0.0;
            for a in 0..3 {
                for b in 0..3 {
                    for c in 0..3 {
                        let steps = usize::from(a != 1) + usize::from(b != 1) + usize::from(c != 1);
                        sum += CUBE[steps] * u[[i + a - 1, j + b - 1, k + c - 1]];
                    }
                }
            }
            *v = sum;
        })
    }))
}

fn rank_4(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nt, nx, ny, nz] = [size[0], size[1], size[2], size[3]];
    let u = random(space, extents, 0, 0.0..1.0)?;
    Ok(Workload::new(View::<f64, 4>::zeros(space, extents)?, move |space, v| {
        let interior = [1..nt - 1, 1..nx - 1, 1..ny - 1, 1..nz - 1];
        space.parallel_for("rank 4", interior.fused(), (v, &u), |[t, i, j, k], (v, u)| {
            *v = u[[t - 1, i, j, k]]
                + u[[t + 1, i, j, k]]
                + u[[t, i - 1, j, k]]
                + u[[t, i + 1, j, k]]
                + u[[t, i, j - 1, k]]
                + u[[t, i, j + 1, k]]
                + u[[t, i, j, k - 1]]
                + u[[t, i, j, k + 1]]
                - 8.0 * u[[t, i, j, k]];
        })
    }))
}
