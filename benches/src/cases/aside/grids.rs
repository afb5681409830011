//! Stencils: the velocity update of elastic waves on a staggered grid, a step of the Vlasov equation in five dimensions,
//! and flux-limited horizontal diffusion. Each size is the extents of the grid.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const ELASTIC: Case = wide_case!("aside_elastic", elastic, "grids.cu", gpu: [256; 3], cpu: [144; 3]);
pub const VLASOV: Case =
    wide_case!("aside_vlasov", vlasov, "grids.cu", gpu: [8, 128, 32, 32, 32], cpu: [8, 16, 32, 32, 32]);
pub const DIFFUSION: Case =
    wide_case!("aside_diffusion", diffusion, "grids.cu", gpu: [80, 640, 640], cpu: [64, 256, 256]);

einkorn::arguments! {
    struct Stress {
        xx: View<f32, 3>,
        yy: View<f32, 3>,
        zz: View<f32, 3>,
        xy: View<f32, 3>,
        xz: View<f32, 3>,
        yz: View<f32, 3>,
    }
}

/// The derivative midway between `b` and `c`, to fourth order.
fn slope(a: f32, b: f32, c: f32, d: f32) -> f32 {
    9.0 / 8.0 * (c - b) - 1.0 / 24.0 * (d - a)
}

fn elastic(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const DAMPING: f32 = 0.5;
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let field = |seed| filled(space, extents, |i| uniform(seed, i) as f32);
    let stress =
        Stress { xx: field(0)?, yy: field(1)?, zz: field(2)?, xy: field(3)?, xz: field(4)?, yz: field(5)? };
    let buoyancy = field(6)?;
    let zeros = || View::<f32, 3>::zeros(space, extents);
    let workload = Workload::new((zeros()?, (zeros()?, zeros()?)), move |space, (u, (v, w))| {
        let interior = [2..nx - 2, 2..ny - 2, 2..nz - 2].fused();
        space.parallel_for(
            "elastic",
            interior,
            ((u, v, w), &stress, &buoyancy),
            |[i, j, k], ((u, v, w), s, b)| {
                let fx =
                    slope(s.xx[[i - 1, j, k]], s.xx[[i, j, k]], s.xx[[i + 1, j, k]], s.xx[[i + 2, j, k]])
                        + slope(
                            s.xy[[i, j - 2, k]],
                            s.xy[[i, j - 1, k]],
                            s.xy[[i, j, k]],
                            s.xy[[i, j + 1, k]],
                        )
                        + slope(
                            s.xz[[i, j, k - 2]],
                            s.xz[[i, j, k - 1]],
                            s.xz[[i, j, k]],
                            s.xz[[i, j, k + 1]],
                        );
                let fy =
                    slope(s.xy[[i - 2, j, k]], s.xy[[i - 1, j, k]], s.xy[[i, j, k]], s.xy[[i + 1, j, k]])
                        + slope(
                            s.yy[[i, j - 1, k]],
                            s.yy[[i, j, k]],
                            s.yy[[i, j + 1, k]],
                            s.yy[[i, j + 2, k]],
                        )
                        + slope(
                            s.yz[[i, j, k - 2]],
                            s.yz[[i, j, k - 1]],
                            s.yz[[i, j, k]],
                            s.yz[[i, j, k + 1]],
                        );
                let fz =
                    slope(s.xz[[i - 2, j, k]], s.xz[[i - 1, j, k]], s.xz[[i, j, k]], s.xz[[i + 1, j, k]])
                        + slope(
                            s.yz[[i, j - 2, k]],
                            s.yz[[i, j - 1, k]],
                            s.yz[[i, j, k]],
                            s.yz[[i, j + 1, k]],
                        )
                        + slope(
                            s.zz[[i, j, k - 1]],
                            s.zz[[i, j, k]],
                            s.zz[[i, j, k + 1]],
                            s.zz[[i, j, k + 2]],
                        );
                *u = DAMPING * *u + b[[i, j, k]] * fx;
                *v = DAMPING * *v + b[[i, j, k]] * fy;
                *w = DAMPING * *w + b[[i, j, k]] * fz;
            },
        )
    });
    Ok(workload.in_single_precision())
}

/// Space is periodic, with upwind differences. The three axes of velocity have central ones.
fn vlasov(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const DT: f64 = 0.05;
    const DV: f64 = 0.25;
    const B: f64 = 0.3;
    let extents @ [nx, ny, nu, nv, nw] = [size[0], size[1], size[2], size[3], size[4]];
    let f = filled(space, extents, |i| uniform(0, i))?;
    let e = filled(space, [nx, ny], |i| [0, 1, 2].map(|c| uniform(1, 3 * i + c) - 0.5))?;
    Ok(Workload::new(View::<f64, 5>::zeros(space, extents)?, move |space, next| {
        let interior = [0..nx, 0..ny, 1..nu - 1, 1..nv - 1, 1..nw - 1].fused();
        space.parallel_for("vlasov", interior, (next, &f, &e), move |[x, y, i, j, k], (next, f, e)| {
            let u = DV * (i as f64 - 0.5 * (nu - 1) as f64);
            let v = DV * (j as f64 - 0.5 * (nv - 1) as f64);
            let from_x = if u > 0.0 { (x + nx - 1) % nx } else { (x + 1) % nx };
            let from_y = if v > 0.0 { (y + ny - 1) % ny } else { (y + 1) % ny };
            let here = f[[x, y, i, j, k]];
            let streaming =
                u.abs() * (here - f[[from_x, y, i, j, k]]) + v.abs() * (here - f[[x, from_y, i, j, k]]);
            let [ex, ey, ez] = e[[x, y]];
            let force = (ex + v * B) * (f[[x, y, i + 1, j, k]] - f[[x, y, i - 1, j, k]])
                + (ey - u * B) * (f[[x, y, i, j + 1, k]] - f[[x, y, i, j - 1, k]])
                + ez * (f[[x, y, i, j, k + 1]] - f[[x, y, i, j, k - 1]]);
            *next = here - DT * (streaming + 0.5 / DV * force);
        })
    }))
}

fn diffusion(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [levels, ny, nx] = [size[0], size[1], size[2]];
    let u = filled(space, extents, |i| uniform(0, i))?;
    let nu = filled(space, extents, |i| 0.025 * uniform(1, i))?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, next| {
        let interior = [0..levels, 2..ny - 2, 2..nx - 2].fused();
        space.parallel_for("diffusion", interior, (next, &u, &nu), |[k, j, i], (next, u, nu)| {
            let laplacian = |j: usize, i: usize| {
                4.0 * u[[k, j, i]]
                    - (u[[k, j, i - 1]] + u[[k, j, i + 1]] + u[[k, j - 1, i]] + u[[k, j + 1, i]])
            };
            let limited = |flux: f64, rise: f64| if flux * rise > 0.0 { 0.0 } else { flux };
            let (here, centre) = (u[[k, j, i]], laplacian(j, i));
            let east = limited(laplacian(j, i + 1) - centre, u[[k, j, i + 1]] - here);
            let west = limited(centre - laplacian(j, i - 1), here - u[[k, j, i - 1]]);
            let north = limited(laplacian(j + 1, i) - centre, u[[k, j + 1, i]] - here);
            let south = limited(centre - laplacian(j - 1, i), here - u[[k, j - 1, i]]);
            *next = here - nu[[k, j, i]] * (east - west + north - south);
        })
    }))
}
