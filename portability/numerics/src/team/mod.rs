//! Products and direct solvers that a team, or one of its vectors, runs together inside a kernel.
//!
//! ```
//! # use einkorn::{Scratch, prelude::*};
//! use einkorn_numerics::team as together;
//!
//! # let space = ExecutionSpace::from_env()?;
//! let (n, mut x) = (30, View::<f64, 2>::uninit(&space, [4, 30])?.fill(31.0)?);
//! let teams = Teams::new(0..4).scratch(Scratch::<f64, 2>::new([n, n]));
//! space.team_for("elements", teams, x.lanes_mut(1), move |team, _, mut b, mut a| {
//!     team.for_each([0..n, 0..n], &mut a, |[i, j], a| *a = if i == j { 2.0 } else { 1.0 });
//!     together::solve(team, &mut a, &mut b).unwrap();
//! })?;
//! assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 1e-12));
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! Each function does what its namesake in [`small`](crate::small) does, and returns the same to every thread. What it writes is scratch,
//! or the team's part of a view, of rank 1 for a vector and of rank 2 for a matrix. To pass such a part that it only reads, use `as_read()`.

mod banded;
mod factors;

use einkorn::{Joint, Relaxed, Team, Write};

pub use banded::solve_tridiagonal;
pub use factors::{cholesky, cholesky_solve, lu, lu_solve, solve, solve_triangular};

use crate::number::blend;
use crate::small::{Matrix, product_extents};
use crate::{Number, from_fn};

/// A team's scratch, or its part of a view.
type Part<'k, T, const N: usize> = Joint<Write<'k, T, N>>;

/// The rows and the columns of a vector or a matrix.
#[inline(always)]
fn extents<T: Number, const N: usize>(part: &Part<'_, T, N>) -> [usize; 2] {
    const { assert!(N == 1 || N == 2, "a vector has rank 1, and a matrix rank 2") };
    [part.extents()[0], if N == 1 { 1 } else { part.extents()[N - 1] }]
}

/// The index of a row and a column, in a vector or a matrix.
#[inline(always)]
fn index<const N: usize>(at: [usize; 2]) -> [usize; N] {
    from_fn(|axis| at[axis])
}

#[inline(always)]
fn update<T: Number, const N: usize>(part: &Relaxed<'_, T, N>, at: [usize; 2], change: impl FnOnce(T) -> T) {
    part.set(index::<N>(at), change(part.get(index::<N>(at))));
}

/// `c = alpha * a * b + beta * c`.
#[doc(alias("TeamGemm", "TeamGemv"))]
#[inline(always)]
#[track_caller]
pub fn gemm<T: Number, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    alpha: T,
    a: &(impl Matrix<Entry = T> + Sync),
    b: &(impl Matrix<Entry = T> + Sync),
    beta: T,
    c: &mut Part<'_, T, N>,
) {
    let [rows, columns, depth] = product_extents(a.extents(), b.extents(), extents(c));
    team.for_each([0..rows, 0..columns], c.relaxed(), |[i, j], c| {
        let sum = (0..depth).fold(T::zero(), |sum, k| sum + a.get([i, k]) * b.get([k, j]));
        update(&c, [i, j], |old| blend(alpha, sum, beta, &old));
    });
}
