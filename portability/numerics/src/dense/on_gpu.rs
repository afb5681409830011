//! Matrix products as einkorn kernels, which need nothing but the GPU's driver.

use einkorn::prelude::*;
use einkorn::{LayoutStride, Result, prefetch_for_load};

use super::products::Factor;
use crate::number::blend;
use crate::{Number, from_fn, unrolled};

/// The threads that fill a large GPU.
const BUSY_THREADS: usize = 1 << 14;

/// The threads of a block, along each axis of `c`. Two such blocks fill a multiprocessor's registers.
const BLOCK: [usize; 2] = [8, 16];
const THREADS: usize = BLOCK[0] * BLOCK[1];
/// The terms of a sum that one round of a thread's loop takes. It is even.
const STEPS: usize = 4;
/// How many rounds ahead the threads prefetch. A multiprocessor holds too few of them to wait for memory.
const AHEAD: usize = 3;
/// The prefetches of a thread in each round.
const PREFETCHES: usize = 2;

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
        in_tiles::<T, 8, 16>(space, alpha, [&a, b], beta, c)
    } else {
        in_tiles::<T, 4, 4>(space, alpha, [&a, b], beta, c)
    }
}

/// Copies a factor, whose first axis is that of the sum, into *panels* of `PANEL` tiles. A thread's loads are then at constant distances,
/// and neighbouring threads load neighbouring pairs of elements: `[panel, k, p * PANEL + t]` is pair `p` of tile `t`. Zeros pad the factor
/// to whole panels, and to `depth`.
fn pack<T: Number, const SIDE: usize, const PANEL: usize>(
    space: &ExecutionSpace,
    factor: &Factor<'_, T>,
    depth: usize,
) -> Result<View<[T; 2], 3>> {
    let ([terms, len], is_conjugated) = (factor.view.extents(), factor.is_conjugated);
    let extents = [len.div_ceil(SIDE * PANEL), depth, SIDE / 2 * PANEL];
    let (all, packed) = (extents.map(|n| 0..n).tiles([1, 16, 16]), View::uninit(space, extents)?);
    space.parallel_init("pack for gemm", all, packed, &factor.view, move |[panel, k, at], from| {
        from_fn(|half| match SIDE * (PANEL * panel + at % PANEL) + at / PANEL * 2 + half {
            i if i >= len || k >= terms => T::zero(),
            i if is_conjugated => from[[k, i]].conjugate(),
            i => from[[k, i]],
        })
    })
}

fn in_tiles<T: Number, const SIDE: usize, const PANEL: usize>(
    space: &ExecutionSpace,
    alpha: T,
    [a, b]: [&Factor<'_, T>; 2],
    beta: T,
    c: &mut Span<T, 2, LayoutStride>,
) -> Result<()> {
    let rounds = a.view.extents()[0].div_ceil(STEPS);
    let [a, b] = [a, b].map(|factor| pack::<T, SIDE, PANEL>(space, factor, (rounds + AHEAD) * STEPS));
    let (a, b) = (a?, b?);
    let args = (&a.view().reshape([a.len()])?, &b.view().reshape([b.len()])?);
    let tiles = c
        .extents()
        .map(|n| 0..n.div_ceil(SIDE))
        .tiles(BLOCK)
        .fused()
        .launch_bounds::<{ THREADS as u32 }, 2>();
    space.parallel_for("gemm", tiles, (args, c.chunks_mut([SIDE; 2])), move |tile, ((a, b), mut c)| {
        let pairs = STEPS * SIDE / 2 * PANEL;
        let len = (rounds + AHEAD) * pairs;
        let panels = [a.window(tile[0] / PANEL * len, len), b.window(tile[1] / PANEL * len, len)];
        // Each half of a block prefetches one factor.
        let (thread, half) = (tile[0] % BLOCK[0] * BLOCK[1] + tile[1] % BLOCK[1], THREADS / 2);
        let later = if thread < half { panels[0] } else { panels[1] }.window(AHEAD * pairs, rounds * pairs);
        // A term is added two steps after its loads have started.
        let (mut sums, mut loaded) = ([[T::zero(); SIDE]; SIDE], [[[T::zero(); SIDE]; 2]; 2]);
        for round in 0..rounds {
            for k in 0..PREFETCHES {
                prefetch_for_load(
                    &later[round * pairs + (k * half + thread % half) * pairs / (PREFETCHES * half)],
                );
            }
            let parts = [panels[0].window(round * pairs, pairs), panels[1].window(round * pairs, pairs)];
            unrolled::<STEPS>(
                #[inline(always)]
                |step| {
                    let new = from_fn(|side| {
                        from_fn(|i| parts[side][(step * SIDE + i) / 2 * PANEL + tile[side] % PANEL][i % 2])
                    });
                    sums = add_product(sums, std::mem::replace(&mut loaded[step % 2], new));
                },
            );
        }
        let (sums, [rows, columns]) = (add_product(add_product(sums, loaded[0]), loaded[1]), c.extents());
        for (i, sums) in sums.into_iter().enumerate() {
            for (j, sum) in sums.into_iter().enumerate() {
                if i < rows && j < columns {
                    c[[i, j]] = blend(alpha, sum, beta, &c[[i, j]]);
                }
            }
        }
    })
}

#[inline(always)]
fn add_product<T: Number, const N: usize>(sums: [[T; N]; N], [column, row]: [[T; N]; 2]) -> [[T; N]; N] {
    from_fn(|i| from_fn(|j| sums[i][j] + column[i] * row[j]))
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
