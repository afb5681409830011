//! Lattice Boltzmann steps that stream and then collide: D3Q19 inside a layer of ghost cells, and periodic D2Q9 in
//! `f32`. The size is the lattice's extents.

use einkorn::Result;
use einkorn::prelude::*;

use super::{random, random_f32};
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const D3Q19: Case = wide_case!("wide_d3q19", d3q19, "boltzmann.cu", gpu: [108, 126, 128], cpu: [66; 3]);
pub const D2Q9: Case = wide_case!("wide_d2q9_f32", d2q9, "boltzmann.cu", gpu: [1920; 2], cpu: [1200; 2]);

/// The rate of relaxation.
const OMEGA: f64 = 1.25;

fn d3q19(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const CX: [isize; 19] = [0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0];
    const CY: [isize; 19] = [0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1];
    const CZ: [isize; 19] = [0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1];
    let extents @ [_, nx, ny, nz] = [19, size[0], size[1], size[2]];
    let old = random(space, extents, 0, 0.03125..0.0625)?;
    Ok(Workload::new(View::<f64, 4>::zeros(space, extents)?, move |space, new| {
        let interior = [1..nx - 1, 1..ny - 1, 1..nz - 1];
        space.parallel_for(
            "d3q19",
            interior.fused(),
            (new.lanes_mut(0), &old),
            |[i, j, k], (mut new, old)| {
                let mut f = [0.0; 19];
                let (mut rho, mut ux, mut uy, mut uz) = (0.0, 0.0, 0.0, 0.0);
                for q in 0..19 {
                    let (x, y, z) = (i as isize - CX[q], j as isize - CY[q], k as isize - CZ[q]);
                    f[q] = old[[q, x as usize, y as usize, z as usize]];
                    rho += f[q];
                    ux += CX[q] as f64 * f[q];
                    uy += CY[q] as f64 * f[q];
                    uz += CZ[q] as f64 * f[q];
                }
                let (ux, uy, uz) = (ux / rho, uy / rho, uz / rho);
                let rest = 1.0 - 1.5 * (ux * ux + uy * uy + uz * uz);
                for q in 0..19 {
                    let weight = match q {
                        0 => 1.0 / 3.0,
                        1..7 => 1.0 / 18.0,
                        _ => 1.0 / 36.0,
                    };
                    let cu = CX[q] as f64 * ux + CY[q] as f64 * uy + CZ[q] as f64 * uz;
                    new[q] = f[q] + OMEGA * (weight * rho * (rest + cu * (3.0 + 4.5 * cu)) - f[q]);
                }
            },
        )
    }))
}

fn d2q9(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const CX: [i32; 9] = [0, 1, -1, 0, 0, 1, -1, 1, -1];
    const CY: [i32; 9] = [0, 0, 0, 1, -1, 1, -1, -1, 1];
    let extents @ [_, n, m] = [9, size[0], size[1]];
    let old = random_f32(space, extents, 0, 0.0625..0.125)?;
    let workload = Workload::new(View::<f32, 3>::zeros(space, extents)?, move |space, new| {
        space.parallel_for(
            "d2q9",
            [0..n, 0..m].fused(),
            (new.lanes_mut(0), &old),
            move |[i, j], (mut new, old)| {
                let around =
                    |i, n| [if i + 1 == n { 0 } else { i + 1 }, i, if i == 0 { n - 1 } else { i - 1 }];
                let (rows, columns) = (around(i, n), around(j, m));
                let mut f = [0.0; 9];
                let (mut rho, mut ux, mut uy) = (0.0, 0.0, 0.0);
                for q in 0..9 {
                    f[q] = old[[q, rows[(CX[q] + 1) as usize], columns[(CY[q] + 1) as usize]]];
                    rho += f[q];
                    ux += CX[q] as f32 * f[q];
                    uy += CY[q] as f32 * f[q];
                }
                let (ux, uy) = (ux / rho, uy / rho);
                let rest = 1.0 - 1.5 * (ux * ux + uy * uy);
                for q in 0..9 {
                    let weight = match q {
                        0 => 4.0 / 9.0,
                        1..5 => 1.0 / 9.0,
                        _ => 1.0 / 36.0,
                    };
                    let cu = CX[q] as f32 * ux + CY[q] as f32 * uy;
                    new[q] = f[q] + OMEGA as f32 * (weight * rho * (rest + cu * (3.0 + 4.5 * cu)) - f[q]);
                }
            },
        )
    });
    Ok(workload.in_single_precision())
}
