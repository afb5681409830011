//! A sparse matrix in compressed rows.

use einkorn::prelude::*;
use einkorn::{Item, Layout, Result, Vector};

/// The threads of a team.
const THREADS: u32 = 256;

/// Row `i` has the entries from `offsets[i]` to `offsets[i + 1]`.
#[derive(einkorn::Arguments)]
pub struct Matrix {
    pub offsets: View<u32, 1>,
    pub columns: View<u32, 1>,
    pub values: View<f64, 1>,
}

/// The product of one row with `x`.
#[inline(always)]
fn row_times(vector: &mut Vector, a: Item<'_, &Matrix>, row: usize, x: Item<'_, &View<f64, 1>>) -> f64 {
    let entries = a.offsets[row] as usize..a.offsets[row + 1] as usize;
    vector.reduce(entries, (), Sum, |k, ()| a.values[k] * x[a.columns[k] as usize])
}

impl Matrix {
    /// The 7-point Laplacian on a cube of `n` points a side, with zeros around it. It has fewer than 2³² entries.
    pub fn poisson(space: &ExecutionSpace, n: usize) -> Result<Self> {
        let rows = n.pow(3);
        let stencil = move |row: usize| {
            let steps = [n * n, n, 1];
            let below = steps.map(|step| (!(row / step).is_multiple_of(n)).then(|| row - step));
            let above = steps.map(|step| (row / step % n < n - 1).then(|| row + step));
            below.into_iter().chain([Some(row)]).chain(above.into_iter().rev()).flatten()
        };
        let mut offsets = View::zeros(space, [rows + 1])?;
        let count = move |row, _: &mut u32| if row < rows { stencil(row).count() as u32 } else { 0 };
        let len =
            space.parallel_scan("offsets", 0..rows + 1, &mut offsets, Sum, 0, count, |_, sum, at| {
                *at = sum.exclusive
            })?;
        let (mut columns, mut values) =
            (View::zeros(space, [len as usize])?, View::zeros(space, [len as usize])?);
        let args = (&offsets, columns.relaxed(), values.relaxed());
        space.parallel_for("entries", 0..rows, args, move |row, (offsets, columns, values)| {
            for (k, column) in (offsets[row] as usize..).zip(stencil(row)) {
                columns.set(k, column as u32);
                values.set(k, if column == row { 6.0 } else { -1.0 });
            }
        })?;
        Ok(Self { offsets, columns, values })
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Sets `y` to `A x`, and `curvature` to `x · y`. Each row goes to one vector of a team.
    pub fn multiply<L: Layout>(
        &self,
        space: &ExecutionSpace,
        x: &View<f64, 1>,
        y: &mut View<f64, 1>,
        curvature: &mut Span<f64, 0, L>,
    ) -> Result<()> {
        let lanes = match self.values.len() / self.rows() {
            ..16 => 1,
            16..64 => 4,
            _ => 8,
        };
        let rows = 4 * THREADS as usize / lanes;
        let teams =
            Teams::new((0..self.rows().div_ceil(rows)).fused().block_size::<THREADS>()).vector_length(lanes);
        let args = (self, x, y.chunks_mut(rows));
        space.team_reduce_into("spmv", teams, args, Sum, curvature, move |team, chunk, (a, x, mut y), ()| {
            team.vectors().reduce(0..y.len(), &mut y, Sum, |vector, i, mut y| {
                let row = chunk * rows + i;
                let sum = row_times(vector, a, row, x);
                vector.single(&mut y, |y| *y = sum);
                sum * x[row]
            })
        })
    }
}
