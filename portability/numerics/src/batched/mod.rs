//! Products and direct solvers for many small systems at once.
//!
//! ```
//! # use einkorn::prelude::*;
//! # let space = ExecutionSpace::from_env()?;
//! let a = View::from_slice(&space, [2, 2, 2], &[1.0, 0.0, 0.0, 2.0, 0.0, 1.0, 4.0, 0.0])?;
//! let (b, mut x) = (View::from_slice(&space, [2, 2], &[1.0, 1.0, 1.0, 1.0])?, View::<f64, 2>::zeros(&space, [2, 2])?);
//! einkorn_numerics::batched::solve(&space, &a, &b, &mut x)?;
//! assert_eq!(x.to_vec()?, [1.0, 0.5, 0.25, 1.0]);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! The first axis of each view counts the systems. So matrices have the extents `[systems, rows, columns]`, and vectors
//! `[systems, rows]`. No input changes.
//!
//! A call that can meet a singular or an indefinite matrix waits for a GPU. Its error names the first such system. A solve still does the
//! other systems, and the solutions of those that failed are NaN.
//!
//! Up to order 12, one thread takes each system, in registers. For LU and Cholesky factors, a larger one gets a vector of a team. Where a kernel computes the matrices, it is
//! faster to solve them there, with [`small`] or [`team`].

mod factors;
mod failures;
mod in_registers;

use einkorn::prelude::*;
use einkorn::{Layout, Native, Result, deep_copy_on};
use num_traits::Float;

pub use factors::{Cholesky, Lu, solve};

use crate::number::blend;
use crate::small::{self, Triangle};
#[cfg(doc)]
use crate::team;
use crate::{Number, check_extents};
use failures::{Failures, verdict};

/// What a failed system gets for each unknown.
#[inline(always)]
fn nan<T: Number>() -> T {
    T::from_parts([Float::nan(); 2])
}

/// Checks the extents of systems with square matrices, and returns their number and their order.
fn check_systems(call: &str, a: [usize; 3], b: [usize; 2], x: [usize; 2]) -> Result<[usize; 2]> {
    let [systems, n, _] = a;
    check_extents(call, "a", a, [systems, n, n])?;
    check_extents(call, "b", b, [systems, n])?;
    check_extents(call, "x", x, b).map(|()| b)
}

/// `c[s] = alpha * a[s] * b[s] + beta * c[s]` for each system `s`. To transpose a factor, pass `a.view().permute([0, 2, 1])`.
#[doc(alias("gemmStridedBatched", "bmm"))]
pub fn gemm<T: Number>(
    space: &ExecutionSpace,
    alpha: T,
    a: &Span<T, 3, impl Layout>,
    b: &Span<T, 3, impl Layout>,
    beta: T,
    c: &mut Span<T, 3, impl Layout>,
) -> Result<()> {
    let ([systems, rows, depth], columns) = (a.extents(), b.extents()[2]);
    check_extents("batched::gemm", "b", b.extents(), [systems, depth, columns])?;
    check_extents("batched::gemm", "c", c.extents(), [systems, rows, columns])?;
    space.parallel_for("batched gemm", c.indices().fused(), (a, b, c), move |[s, i, j], (a, b, c)| {
        let sum = (0..depth).fold(T::zero(), |sum, k| sum + a[[s, i, k]] * b[[s, k, j]]);
        *c = blend(alpha, sum, beta, c);
    })
}

/// Solves systems with one triangle of each matrix.
///
/// # Errors
///
/// If a diagonal has a zero.
#[doc(alias = "trsmBatched")]
pub fn solve_triangular<T: Number>(
    space: &ExecutionSpace,
    triangle: Triangle,
    a: &Span<T, 3, impl Layout>,
    b: &Span<T, 2, impl Layout>,
    x: &mut Span<T, 2, impl Layout>,
) -> Result<()> {
    let call = "batched::solve_triangular";
    let [systems, n] = check_systems(call, a.extents(), b.extents(), x.extents())?;
    let failures = space.parallel_reduce(
        call,
        (0..systems).fused(),
        (a, b, x.lanes_mut(1)),
        Failures,
        move |s, (a, b, mut x)| {
            (0..n).for_each(|i| x[i] = b[[s, i]]);
            let outcome = small::solve_triangular(triangle, &a.slice((s, .., ..)), &mut x);
            verdict(s, outcome.inspect_err(|_| (0..n).for_each(|i| x[i] = nan())))
        },
    )?;
    failures.into_result(call, systems)
}

/// Solves tridiagonal systems, with pivoting. Each of the lower, the main and the upper diagonal has the extents of `b`. The first element
/// of the lower one and the last of the upper one are ignored.
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// let filled = |value| View::<f64, 2>::uninit(&space, [100, 2])?.fill(value);
/// let (beside, middle, b, mut x) = (filled(-1.0)?, filled(2.0)?, filled(3.0)?, filled(0.0)?);
/// einkorn_numerics::batched::solve_tridiagonal(&space, [&beside, &middle, &beside], &b, &mut x)?;
/// assert_eq!(x.to_vec()?, [3.0; 200]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If a matrix is singular, or there is no memory for a copy of the diagonals and of `b`.
#[doc(alias = "gtsv2StridedBatch")]
pub fn solve_tridiagonal<T: Number, L: Layout>(
    space: &ExecutionSpace,
    diagonals: [&Span<T, 2, L>; 3],
    b: &Span<T, 2, impl Layout>,
    x: &mut Span<T, 2, impl Layout>,
) -> Result<()> {
    let call = "batched::solve_tridiagonal";
    diagonals.iter().try_for_each(|each| check_extents(call, "diagonals", each.extents(), b.extents()))?;
    check_extents(call, "x", x.extents(), b.extents())?;
    let ([mut lower, mut middle, mut upper], mut work) = (copies(space, diagonals)?, copy(space, b)?);
    let (systems, args) =
        (b.extents()[0], (lower.lanes_mut(1), middle.lanes_mut(1), upper.lanes_mut(1), work.lanes_mut(1)));
    let failures = space.parallel_reduce(call, (0..systems).fused(), args, Failures, |s, system| {
        verdict(s, solve_band(system))
    })?;
    deep_copy_on(space, x, &work)?;
    failures.into_result(call, systems)
}

/// Solves block-tridiagonal systems, with pivoting. With blocks of `m` × `m`, each diagonal has the extents `[systems, rows, m]`, as
/// [`small::solve_tridiagonal`] explains.
///
/// # Errors
///
/// As for [`solve_tridiagonal`].
pub fn solve_block_tridiagonal<T: Number, L: Layout>(
    space: &ExecutionSpace,
    diagonals: [&Span<T, 3, L>; 3],
    b: &Span<T, 2, impl Layout>,
    x: &mut Span<T, 2, impl Layout>,
) -> Result<()> {
    let (call, [systems, rows], m) =
        ("batched::solve_block_tridiagonal", b.extents(), diagonals[1].extents()[2]);
    diagonals
        .iter()
        .try_for_each(|each| check_extents(call, "diagonals", each.extents(), [systems, rows, m]))?;
    check_extents(call, "x", x.extents(), b.extents())?;
    if !rows.is_multiple_of(m) {
        return fail!(
            ShapeMismatch,
            "`{call}` is given {rows} rows, which are not a whole number of blocks of order {m}"
        );
    }
    let ([mut lower, mut middle, mut upper], mut work) = (copies(space, diagonals)?, copy(space, b)?);
    let args =
        (lower.blocks_mut::<2>(), middle.blocks_mut::<2>(), upper.blocks_mut::<2>(), work.lanes_mut(1));
    let failures = space.parallel_reduce(call, (0..systems).fused(), args, Failures, |s, system| {
        verdict(s, solve_band(system))
    })?;
    deep_copy_on(space, x, &work)?;
    failures.into_result(call, systems)
}

/// Solves one tridiagonal system in place, or fills its solution with NaN.
#[inline(always)]
fn solve_band<T: Number, M: small::MatrixMut<Entry = T>>(
    (mut lower, mut middle, mut upper, mut x): (M, M, M, einkorn::Write<'_, T, 1>),
) -> std::result::Result<(), small::Breakdown> {
    small::solve_tridiagonal([&mut lower, &mut middle, &mut upper], &mut x)
        .inspect_err(|_| x.iter_mut().for_each(|x| *x = nan()))
}

/// A copy to work in. On a GPU, the systems of neighbouring threads are neighbours in it.
fn copy<T: Number, const N: usize>(
    space: &ExecutionSpace,
    source: &Span<T, N, impl Layout>,
) -> Result<View<T, N, Native>> {
    View::<T, N, Native>::uninit(space, source.extents())?.copy_from(source)
}

fn copies<T: Number, const N: usize, L: Layout>(
    space: &ExecutionSpace,
    [a, b, c]: [&Span<T, N, L>; 3],
) -> Result<[View<T, N, Native>; 3]> {
    Ok([copy(space, a)?, copy(space, b)?, copy(space, c)?])
}
