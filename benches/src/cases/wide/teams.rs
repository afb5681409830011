//! Kernels of teams: the stiffness operator of spectral elements, a tiled matrix product, and the normalisation of
//! rows in `f32`. The size is the number of elements, the order (rounded up to whole tiles), or the rows and columns.

use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use super::{random, random_f32};
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const SPECTRAL: Case =
    wide_case!("wide_spectral_element", spectral, "teams.cu", gpu: [32768], cpu: [4096]);
pub const MATMUL: Case = wide_case!("wide_tiled_matmul", matmul, "teams.cu", gpu: [1024], cpu: [512]);
pub const NORM: Case =
    wide_case!("wide_row_norm_f32", norm, "teams.cu", gpu: [16384, 2048], cpu: [4096, 2048]);

/// The points along each side of an element.
const P: usize = 8;
const TILE: usize = 16;

/// `w = Dᵀ g D u`, summed over the three axes, as in Nekbone.
fn spectral(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [n, ..] = [size[0], P, P, P];
    let (u, g) = (random(space, extents, 0, 0.0..1.0)?, random(space, extents, 1, 1.0..2.0)?);
    let derivative = random(space, [P, P], 2, -1.0..1.0)?;
    Ok(Workload::new(View::<f64, 4>::zeros(space, extents)?, move |space, w| {
        let cube = || Scratch::<f64, 3>::new([P; 3]);
        let scratch = (Scratch::<f64, 2>::new([P, P]), cube(), (cube(), cube(), cube()));
        let teams = Teams::new([0..n, 0..1, 0..1, 0..1].fused()).scratch(scratch);
        let args = (w.chunks_mut([1, P, P, P]), &u, &g, &derivative);
        space.team_for("spectral", teams, args, |team, [e, ..], (mut w, u, g, derivative), scratch| {
            let (mut d, mut local, (mut ur, mut us, mut ut)) = scratch;
            team.for_each([0..P, 0..P], &mut d, |at, d| *d = derivative[at]);
            team.for_each([0..P, 0..P, 0..P], &mut local, |[i, j, k], local| *local = u[[e, i, j, k]]);
            team.for_each([0..P, 0..P, 0..P], (&mut ur, &mut us, &mut ut), |[i, j, k], (ur, us, ut)| {
                let (mut r, mut s, mut t) = (0.0, 0.0, 0.0);
                for l in 0..P {
                    r += d[[i, l]] * local[[l, j, k]];
                    s += d[[j, l]] * local[[i, l, k]];
                    t += d[[k, l]] * local[[i, j, l]];
                }
                let g = g[[e, i, j, k]];
                (*ur, *us, *ut) = (g * r, g * s, g * t);
            });
            team.for_each([0..1, 0..P, 0..P, 0..P], &mut w, |[_, i, j, k], w| {
                let mut sum = 0.0;
                for l in 0..P {
                    sum += d[[l, i]] * ur[[l, j, k]] + d[[l, j]] * us[[i, l, k]] + d[[l, k]] * ut[[i, j, l]];
                }
                *w = sum;
            });
        })
    }))
}

fn matmul(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let tiles = size[0].div_ceil(TILE);
    let extents = [tiles * TILE; 2];
    let (a, b) = (random(space, extents, 0, -1.0..1.0)?, random(space, extents, 1, -1.0..1.0)?);
    Ok(Workload::new(View::<f64, 2>::zeros(space, extents)?, move |space, c| {
        let tile = || Scratch::<f64, 2>::new([TILE, TILE]);
        let teams = Teams::new([0..tiles, 0..tiles].fused()).scratch((tile(), tile(), tile()));
        let args = (c.chunks_mut([TILE, TILE]), &a, &b);
        space.team_for("matmul", teams, args, move |team, [row, column], (mut c, a, b), scratch| {
            let (mut a_tile, mut b_tile, mut sums) = scratch;
            for step in 0..tiles {
                team.for_each([0..TILE, 0..TILE], (&mut a_tile, &mut b_tile), |[i, j], (a_tile, b_tile)| {
                    *a_tile = a[[TILE * row + i, TILE * step + j]];
                    *b_tile = b[[TILE * step + i, TILE * column + j]];
                });
                team.for_each([0..TILE, 0..TILE], &mut sums, |[i, j], sum| {
                    for k in 0..TILE {
                        *sum += a_tile[[i, k]] * b_tile[[k, j]];
                    }
                });
            }
            team.for_each([0..TILE, 0..TILE], &mut c, |at, c| *c = sums[at]);
        })
    }))
}

/// Gives each row a mean of 0 and a variance of 1.
fn norm(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [n, m] = [size[0], size[1]];
    let x = random_f32(space, extents, 0, -1.0..1.0)?;
    let workload = Workload::new(View::<f32, 2>::zeros(space, extents)?, move |space, y| {
        let teams = Teams::new((0..n).fused());
        space.team_for("norm", teams, (y.lanes_mut(1), &x), move |team, i, (mut y, x), ()| {
            let mean = team.reduce(0..m, (), Sum, |j, ()| x[[i, j]]) / m as f32;
            let variance =
                team.reduce(0..m, (), Sum, |j, ()| (x[[i, j]] - mean) * (x[[i, j]] - mean)) / m as f32;
            let scale = 1.0 / (variance + 1e-5).sqrt();
            team.for_each(0..m, &mut y, |j, y| *y = (x[[i, j]] - mean) * scale);
        })
    });
    Ok(workload.in_single_precision())
}
