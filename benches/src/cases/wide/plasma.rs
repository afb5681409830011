//! Two parts of a particle-in-cell code, with trilinear weights: Boris's push in a gathered field, and the deposit
//! of charge. The size is the number of particles, and of cells along each side of the box.

use std::array;

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const PUSH: Case =
    wide_case!("wide_boris_push", push, "plasma.cu", gpu: [1 << 22, 64], cpu: [1 << 19, 32]);
pub const DEPOSIT: Case =
    wide_case!("wide_deposit", deposit, "plasma.cu", gpu: [1 << 22, 64], cpu: [1 << 20, 32]);

const DT: f64 = 0.125;

/// Positions in units of a cell, sorted by cell, with one row for each coordinate.
fn positions(space: &ExecutionSpace, n: usize, side: usize) -> Result<View<f64, 2>> {
    filled(space, [3, n], |at| {
        let cell = at % n * side.pow(3) / n;
        [cell / (side * side), cell / side % side, cell % side][at / n] as f64 + uniform(0, at)
    })
}

/// The node below a coordinate, and the weights of that node and the next.
fn locate(x: f64) -> (usize, [f64; 2]) {
    let node = x as usize;
    let beyond = x - node as f64;
    (node, [1.0 - beyond, beyond])
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// A node has the electric and then the magnetic field. The new positions and velocities go to other views.
fn push(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, side) = (size[0], size[1]);
    let (x, v) = (positions(space, n, side)?, random(space, [3, n], 1, -1.0..1.0)?);
    let field: View<[f64; 6], 3> =
        filled(space, [side + 1; 3], |at| array::from_fn(|c| uniform(2, 6 * at + c)))?;
    let vectors = || View::<f64, 2>::zeros(space, [3, n]);
    Ok(Workload::new((vectors()?, vectors()?), move |space, (new_x, new_v)| {
        let args = (new_x.lanes_mut(0), new_v.lanes_mut(0), &x, &v, &field);
        space.parallel_for("boris", (0..n).fused(), args, |p, (mut new_x, mut new_v, x, v, field)| {
            let ((i, wx), (j, wy), (k, wz)) = (locate(x[[0, p]]), locate(x[[1, p]]), locate(x[[2, p]]));
            let (mut kick, mut t) = ([0.0; 3], [0.0; 3]);
            for a in 0..2 {
                for b in 0..2 {
                    for c in 0..2 {
                        let (node, weight) = (field[[i + a, j + b, k + c]], 0.5 * DT * wx[a] * wy[b] * wz[c]);
                        for d in 0..3 {
                            kick[d] += weight * node[d];
                            t[d] += weight * node[3 + d];
                        }
                    }
                }
            }
            let before: [f64; 3] = array::from_fn(|d| v[[d, p]] + kick[d]);
            let half_turn = cross(before, t);
            let turn = cross(array::from_fn(|d| before[d] + half_turn[d]), t);
            let scale = 2.0 / (1.0 + t[0] * t[0] + t[1] * t[1] + t[2] * t[2]);
            for d in 0..3 {
                new_v[d] = before[d] + scale * turn[d] + kick[d];
                new_x[d] = x[[d, p]] + DT * new_v[d];
            }
        })
    }))
}

fn deposit(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, side) = (size[0], size[1]);
    let (x, charge) = (positions(space, n, side)?, random(space, [n], 1, 0.0..1.0)?);
    Ok(Workload::new(View::<f64, 3>::zeros(space, [side + 1; 3])?, move |space, rho| {
        rho.fill(0.0)?;
        space.parallel_for(
            "deposit",
            (0..n).fused(),
            (rho.scatter_add(), &x, &charge),
            |p, (rho, x, charge)| {
                let ((i, wx), (j, wy), (k, wz)) = (locate(x[[0, p]]), locate(x[[1, p]]), locate(x[[2, p]]));
                for a in 0..2 {
                    for b in 0..2 {
                        for c in 0..2 {
                            rho.add([i + a, j + b, k + c], charge[p] * wx[a] * wy[b] * wz[c]);
                        }
                    }
                }
            },
        )
    }))
}
