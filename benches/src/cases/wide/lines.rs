//! Kernels with an inner loop of run-time length: tridiagonal solves along the middle axis of a grid, and one matrix
//! times many vectors. The size is the grid's extents, or the number of vectors and their lengths before and after.

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const TRIDIAGONAL: Case =
    wide_case!("wide_tridiagonal", tridiagonal, "lines.cu", gpu: [384, 64, 512], cpu: [128, 100, 100]);
pub const MATVEC: Case =
    wide_case!("wide_matvec", matvec, "lines.cu", gpu: [1 << 18, 64, 32], cpu: [32768, 64, 32]);

/// Thomas's algorithm, with the diagonals `a`, `b` and `c` and the right-hand side `d`.
fn tridiagonal(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let (a, b) = (random(space, extents, 0, -1.0..0.0)?, random(space, extents, 1, 3.0..4.0)?);
    let (c, d) = (random(space, extents, 2, -1.0..0.0)?, random(space, extents, 3, 0.0..1.0)?);
    let mut upper = View::<f64, 3>::zeros(space, extents)?;
    Ok(Workload::new(View::<f64, 3>::zeros(space, extents)?, move |space, x| {
        let args = (x.lanes_mut(1), upper.lanes_mut(1), &a, &b, &c, &d);
        space.parallel_for(
            "thomas",
            [0..nx, 0..nz].fused(),
            args,
            move |[i, k], (mut x, mut upper, a, b, c, d)| {
                let pivot = 1.0 / b[[i, 0, k]];
                upper[0] = c[[i, 0, k]] * pivot;
                x[0] = d[[i, 0, k]] * pivot;
                for j in 1..ny {
                    let pivot = 1.0 / (b[[i, j, k]] - a[[i, j, k]] * upper[j - 1]);
                    upper[j] = c[[i, j, k]] * pivot;
                    x[j] = (d[[i, j, k]] - a[[i, j, k]] * x[j - 1]) * pivot;
                }
                for j in (0..ny - 1).rev() {
                    x[j] -= upper[j] * x[j + 1];
                }
            },
        )
    }))
}

/// `y = y / 2 + x A` for each row of `x` and `y`.
fn matvec(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, inner, m) = (size[0], size[1], size[2]);
    let (x, a) = (random(space, [n, inner], 0, 0.0..1.0)?, random(space, [inner, m], 1, -1.0..1.0)?);
    Ok(Workload::new(View::<f64, 2>::zeros(space, [n, m])?, move |space, y| {
        space.parallel_for("matvec", [0..n, 0..m].fused(), (y, &x, &a), move |[i, j], (y, x, a)| {
            *y *= 0.5;
            for k in 0..inner {
                *y += x[[i, k]] * a[[k, j]];
            }
        })
    }))
}
