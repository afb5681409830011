//! `y = A x` for a CSR matrix, with a vector of a team for each row. The size is the rows, and the entries of each.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

const CUDA: Baseline =
    Baseline::cuda(include_str!("spmv.cu"), &[&[19_173_961, 7], &[4_971_026, 27], &[671_088, 200]]);

pub const CASE: Case = Case {
    name: "spmv",
    prepare: prepare::<true>,
    bytes: Some(|size| size[0] * (12 * size[1] + 20)),
    baselines: &[
        CUDA,
        Baseline::openmp(include_str!("spmv.cpp"), &[&[4_793_490, 7], &[1_242_756, 27], &[167_772, 200]]),
    ],
};

/// The same with no launch bounds, and a vector length that is chosen at run time.
pub const WITHOUT_HINTS: Case =
    Case { name: "spmv_without_hints", prepare: prepare::<false>, baselines: &[CUDA], ..CASE };

/// As in a stencil, the entries of a row lie in runs of three, 500 columns apart.
fn column(row: usize, k: usize, rows: usize) -> u32 {
    ((row + k % 3 + k / 3 * 500) % rows) as u32
}

fn prepare<const HINTS: bool>(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, width) = (size[0], size[1]);
    let offsets = View::uninit(space, [n + 1])?;
    let offsets = space.parallel_init("offsets", 0..n + 1, offsets, (), move |i, ()| (i * width) as u32)?;
    let columns = View::uninit(space, [n * width])?;
    let columns = space
        .parallel_init("columns", 0..n * width, columns, (), move |k, ()| column(k / width, k % width, n))?;
    let (values, x) = (noise(space, n * width, 0)?, noise(space, n, 1)?);

    let matrix = Matrix { offsets, columns, values };
    // For each length, the lanes of a vector and the rows of a team that are fastest on an H200.
    let (lanes, rows) = match width {
        ..16 => (1, 128),
        16..64 => (4, 128),
        _ => (8, 16),
    };
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, y| {
        if !HINTS {
            // A team of the default size has twice the threads.
            let teams = Teams::new((0..n.div_ceil(2 * rows)).fused()).vector_length(lanes);
            return multiply(space, teams, y, &matrix, &x, 2 * rows);
        }
        // These bounds hold the kernel to the 32 registers that the baseline needs.
        let teams = Teams::new((0..n.div_ceil(rows)).fused().launch_bounds::<128, 16>());
        match lanes {
            1 => multiply(space, teams.fixed_vector_length::<1>(), y, &matrix, &x, rows),
            4 => multiply(space, teams.fixed_vector_length::<4>(), y, &matrix, &x, rows),
            _ => multiply(space, teams.fixed_vector_length::<8>(), y, &matrix, &x, rows),
        }
    }))
}

struct Matrix {
    offsets: View<u32, 1>,
    columns: View<u32, 1>,
    values: View<f64, 1>,
}

fn multiply(
    space: &ExecutionSpace,
    teams: Teams<impl Policy<Index = usize>>,
    y: &mut View<f64, 1>,
    Matrix { offsets, columns, values }: &Matrix,
    x: &View<f64, 1>,
    rows: usize,
) -> Result<()> {
    let args = (y.chunks_mut(rows), offsets, columns, values, x);
    space.team_for("spmv", teams, args, move |team, chunk, (mut y, offsets, columns, values, x), ()| {
        team.vectors().for_each(0..y.len(), &mut y, |vector, i, mut y| {
            let row = chunk * rows + i;
            let entries = offsets[row] as usize..offsets[row + 1] as usize;
            let sum = vector.reduce(entries, (), Sum, |k, ()| values[k] * x[columns[k] as usize]);
            vector.single(&mut y, |y| *y = sum);
        });
    })
}
