//! Reads at indices that come from data: diffusion on an unstructured mesh, interpolation in a table, and the packing
//! of halos. The size is the number of cells, the numbers of queries and of knots, or the side of a cubic grid.

use std::array;

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, hash, uniform};

pub const MESH: Case = wide_case!("wide_mesh_gather", mesh, "gathers.cu", gpu: [5_000_000], cpu: [1_000_000]);
pub const TABLE: Case =
    wide_case!("wide_table_lookup", table, "gathers.cu", gpu: [1 << 24, 4000], cpu: [1 << 19, 4000]);
pub const HALO: Case = wide_case!("wide_halo_pack", halo, "gathers.cu", gpu: [320], cpu: [160]);

/// The neighbours of a cell.
const DEGREE: usize = 6;
/// The layers of a halo.
const DEPTH: usize = 4;
const VARIABLES: usize = 4;

/// As after a renumbering of the mesh, neighbours lie within a band.
fn mesh(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let neighbours = filled(space, [DEGREE, n], |at| ((at + hash(at) as usize % 1024) % n) as u32)?;
    let (weights, u) = (random(space, [DEGREE, n], 1, 0.0..1.0)?, random(space, [n], 2, 0.0..1.0)?);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, flux| {
        let args = (flux, &neighbours, &weights, &u);
        space.parallel_for("mesh", (0..n).fused(), args, |i, (flux, neighbours, weights, u)| {
            let mut sum = 0.0;
            for k in 0..DEGREE {
                sum += weights[[k, i]] * (u[neighbours[[k, i]] as usize] - u[i]);
            }
            *flux = sum;
        })
    }))
}

fn table(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, m) = (size[0], size[1]);
    let knots = filled(space, [m], |k| k as f64 + 0.5 * uniform(0, k))?;
    let (values, x) = (random(space, [m], 1, 0.0..1.0)?, random(space, [n], 2, 1.0..(m - 1) as f64)?);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, y| {
        space.parallel_for(
            "table",
            (0..n).fused(),
            (y, &x, &knots, &values),
            move |i, (y, x, knots, values)| {
                let (mut low, mut high) = (0, m - 1);
                while high - low > 1 {
                    let middle = (low + high) / 2;
                    if knots[middle] > x[i] {
                        high = middle;
                    } else {
                        low = middle;
                    }
                }
                let fraction = (x[i] - knots[low]) / (knots[high] - knots[low]);
                *y = values[low] + fraction * (values[high] - values[low]);
            },
        )
    }))
}

/// The cells that a grid with ghost cells sends through its six faces, each face in the order of memory.
fn halo_cells(side: usize) -> Vec<u32> {
    let mut cells = Vec::new();
    for face in 0..6 {
        let mut ranges: [_; 3] = array::from_fn(|_| DEPTH..side - DEPTH);
        ranges[face / 2] = if face % 2 == 0 { DEPTH..2 * DEPTH } else { side - 2 * DEPTH..side - DEPTH };
        for i in ranges[0].clone() {
            for j in ranges[1].clone() {
                cells.extend(ranges[2].clone().map(|k| ((i * side + j) * side + k) as u32));
            }
        }
    }
    cells
}

/// Each variable has a launch, and a row of the buffer.
fn halo(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let cells = halo_cells(size[0]);
    let n = cells.len();
    let cells = View::<u32, 1>::from_slice(space, [n], &cells)?;
    let variables = (0..VARIABLES).map(|seed| random(space, [size[0].pow(3)], seed, 0.0..1.0));
    let variables = variables.collect::<Result<Vec<_>>>()?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, [VARIABLES, n])?, move |space, buffer| {
        for (row, u) in variables.iter().enumerate() {
            let args = (&mut buffer.slice_mut((row, ..))?, &cells, u);
            space.parallel_for("pack", (0..n).fused(), args, |i, (packed, cells, u)| {
                *packed = u[cells[i] as usize]
            })?;
        }
        Ok(())
    }))
}
