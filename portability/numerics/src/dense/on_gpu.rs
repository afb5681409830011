//! Matrix products as einkorn kernels, which need nothing but the GPU's driver.

use einkorn::prelude::*;
use einkorn::{LayoutStride, Result};

use super::products::Factor;
use crate::number::blend;
use crate::{Number, from_fn};

/// The threads that fill a large GPU.
const BUSY_THREADS: usize = 1 << 14;

/// Each thread keeps a square tile of `c` in registers, the largest that fits them and still leaves enough threads.
pub(super) fn gemm<T: Number>(
    space: &ExecutionSpace,
    alpha: T,
    a: &Factor<'_, T>,
    b: &Factor<'_, T>,
    beta: T,
    c: &mut Span<T, 2, LayoutStride>,
) -> Result<()> {
    let a = a.transposed()?;
    if const { size_of::<T>() <= 8 } && c.len() >= 64 * BUSY_THREADS {
        in_tiles::<T, 8>(space, alpha, [&a, b], beta, c)
    } else {
        in_tiles::<T, 4>(space, alpha, [&a, b], beta, c)
    }
}

/// Copies a factor, whose first axis is that of the sum, so that neighbouring threads load neighbouring pairs of elements. The element
/// `[k, p, t]` is pair `p` of tile `t`. Zeros fill the last tile.
fn pack<T: Number>(space: &ExecutionSpace, factor: &Factor<'_, T>, side: usize) -> Result<View<[T; 2], 3>> {
    let ([depth, len], is_conjugated) = (factor.view.extents(), factor.is_conjugated);
    let extents = [depth, side / 2, len.div_ceil(side)];
    let packed = View::uninit(space, extents)?;
    space.parallel_init(
        "pack for gemm",
        extents.map(|n| 0..n),
        packed,
        &factor.view,
        move |[k, p, t], from| {
            from_fn(|half| match side * t + 2 * p + half {
                i if i >= len => T::zero(),
                i if is_conjugated => from[[k, i]].conjugate(),
                i => from[[k, i]],
            })
        },
    )
}

fn in_tiles<T: Number, const SIDE: usize>(
    space: &ExecutionSpace,
    alpha: T,
    [a, b]: [&Factor<'_, T>; 2],
    beta: T,
    c: &mut Span<T, 2, LayoutStride>,
) -> Result<()> {
    let (depth, a, b) = (a.view.extents()[0], pack(space, a, SIDE)?, pack(space, b, SIDE)?);
    let tiles = c.extents().map(|n| 0..n.div_ceil(SIDE)).tiles([16, 16]).fused();
    space.parallel_for(
        "gemm",
        tiles,
        (&a, &b, c.chunks_mut([SIDE; 2])),
        move |[row, column], (a, b, mut c)| {
            let mut sums = [[T::zero(); SIDE]; SIDE];
            for k in 0..depth {
                let a: [T; SIDE] = from_fn(|i| a[[k, i / 2, row]][i % 2]);
                let b: [T; SIDE] = from_fn(|j| b[[k, j / 2, column]][j % 2]);
                sums = from_fn(|i| from_fn(|j| sums[i][j] + a[i] * b[j]));
            }
            let [rows, columns] = c.extents();
            for (i, sums) in sums.into_iter().enumerate() {
                for (j, sum) in sums.into_iter().enumerate() {
                    if i < rows && j < columns {
                        c[[i, j]] = blend(alpha, sum, beta, &c[[i, j]]);
                    }
                }
            }
        },
    )
}

/// A long row gets a team, unless there are rows for all threads and neighbouring rows are neighbours in memory.
pub(super) fn gemv<T: Number>(
    space: &ExecutionSpace,
    alpha: T,
    a: &Factor<'_, T>,
    x: &Span<T, 1, LayoutStride>,
    beta: T,
    y: &mut Span<T, 1, LayoutStride>,
) -> Result<()> {
    let ([rows, columns], [down, across], is_conjugated) =
        (a.view.extents(), a.view.strides(), a.is_conjugated);
    let term = move |a: T, x: T| x * if is_conjugated { a.conjugate() } else { a };
    if columns < 64 || down.abs() < across.abs() && rows >= BUSY_THREADS {
        return space.parallel_for("gemv", (0..rows).fused(), (&a.view, x, y), move |i, (a, x, y)| {
            let sum = (0..columns).fold(T::zero(), |sum, j| sum + term(a[[i, j]], x[j]));
            *y = blend(alpha, sum, beta, y);
        });
    }
    space.team_for(
        "gemv",
        Teams::new((0..rows).fused()),
        (&a.view, x, y),
        move |team, i, (a, x, mut y), ()| {
            let sum = team.reduce(0..columns, (), Sum, |j, ()| term(a[[i, j]], x[j]));
            team.single(&mut y, |y| *y = blend(alpha, sum, beta, y));
        },
    )
}
