//! LU and Cholesky factors, and substitution in them.

use std::ops::{Index, IndexMut};

use num_traits::{Float, Zero};

use super::{Breakdown, Matrix, MatrixMut, Triangle, system_extents};
use crate::Number;

/// The row and the size of the pivot so far, or those of the entry in row `i`. A NaN wins, so that it is reported.
#[inline(always)]
pub(crate) fn better_pivot<T: Number>(best: (usize, T::Real), i: usize, entry: T) -> (usize, T::Real) {
    if entry.size() > best.1 || entry.size().is_nan() { (i, entry.size()) } else { best }
}

/// Replaces `a` by its LU factors, and tells `swap` of each exchange of rows.
#[inline(always)]
#[track_caller]
fn factorise<T: Number>(
    a: &mut impl MatrixMut<Entry = T>,
    mut swap: impl FnMut(usize, usize),
) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), a.extents());
    for k in 0..n {
        let (mut best, mut size) = (k, a.get([k, k]).size());
        for i in k + 1..n {
            (best, size) = better_pivot((best, size), i, a.get([i, k]));
        }
        a.swap_rows(k, best);
        swap(k, best);
        let terms = (0..k).fold(T::Real::zero(), |sum, j| sum + a.get([k, j]).size() * a.get([j, k]).size());
        Breakdown::check(Breakdown::Singular, k, size, (n, terms))?;
        let pivot = a.get([k, k]);
        for i in k + 1..n {
            let factor = a.get([i, k]).divided_by(pivot);
            a.set([i, k], factor);
            for j in k + 1..n {
                a.set([i, j], a.get([i, j]) - factor * a.get([k, j]));
            }
        }
    }
    Ok(())
}

/// Solves a triangular system whose elements `a` gives. With `is_unit`, the diagonal counts as ones.
#[inline(always)]
fn substitute<T: Number>(
    triangle: Triangle,
    is_unit: bool,
    a: impl Fn([usize; 2]) -> T,
    b: &mut impl MatrixMut<Entry = T>,
) {
    let [n, sides] = b.extents();
    let row = |step: usize| if triangle == Triangle::Lower { step } else { n - 1 - step };
    for side in 0..sides {
        for step in 0..n {
            let i = row(step);
            let rest =
                (0..step).map(row).fold(b.get([i, side]), |rest, j| rest - a([i, j]) * b.get([j, side]));
            b.set([i, side], if is_unit { rest } else { rest.divided_by(a([i, i])) });
        }
    }
}

/// Replaces `b` by the solution of `a x = b`, and `a` by its LU factors. It pivots by rows. [The module](super) has an example.
///
/// # Errors
///
/// If `a` is singular. Neither argument then has its old elements.
#[doc(alias("gesv", "SerialGesv"))]
#[inline(always)]
#[track_caller]
pub fn solve<T: Number>(
    a: &mut impl MatrixMut<Entry = T>,
    b: &mut impl MatrixMut<Entry = T>,
) -> Result<(), Breakdown> {
    system_extents(a.extents(), b.extents());
    factorise(
        a,
        #[inline(always)]
        |row, other| b.swap_rows(row, other),
    )?;
    substitute(Triangle::Lower, true, |at| a.get(at), b);
    substitute(Triangle::Upper, false, |at| a.get(at), b);
    Ok(())
}

/// Replaces `a` by its LU factors, in LAPACK's form. Step `k` has exchanged row `k` with row `pivots[k]`, counted from zero.
///
/// ```
/// # use einkorn_numerics::small::{lu, lu_solve};
/// let (mut a, mut pivots, mut b) = ([[1.0, 2.0], [2.0, 2.0]], [0; 2], [3.0, 4.0]);
/// lu(&mut a, &mut pivots)?;
/// lu_solve(&a, &pivots, &mut b);
/// assert_eq!((a, pivots, b), ([[2.0, 2.0], [0.5, 1.0]], [1, 1], [1.0, 1.0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If `a` is singular. It is then partly factorised.
#[doc(alias("getrf", "SerialLU"))]
#[inline(always)]
#[track_caller]
pub fn lu(a: &mut impl MatrixMut, pivots: &mut impl IndexMut<usize, Output = u32>) -> Result<(), Breakdown> {
    factorise(
        a,
        #[inline(always)]
        |row, other| pivots[row] = other as u32,
    )
}

/// Replaces `b` by the solution of a system that [`lu`] has factorised.
#[doc(alias("getrs", "SerialSolveLU"))]
#[inline(always)]
#[track_caller]
pub fn lu_solve<T: Number>(
    factors: &impl Matrix<Entry = T>,
    pivots: &impl Index<usize, Output = u32>,
    b: &mut impl MatrixMut<Entry = T>,
) {
    let [n, _] = system_extents(factors.extents(), b.extents());
    for k in 0..n {
        let other = pivots[k] as usize;
        assert!((k..n).contains(&other), "these are not the pivots of `lu`");
        b.swap_rows(k, other);
    }
    substitute(Triangle::Lower, true, |at| factors.get(at), b);
    substitute(Triangle::Upper, false, |at| factors.get(at), b);
}

/// Replaces the lower triangle of a Hermitian matrix by `L`, such that the matrix is `L Lᴴ`. The rest is neither read nor written.
///
/// ```
/// # use einkorn_numerics::small::{cholesky, cholesky_solve};
/// let (mut a, mut b) = ([[4.0, 0.0], [2.0, 2.0]], [6.0, 4.0]);
/// cholesky(&mut a)?;
/// cholesky_solve(&a, &mut b);
/// assert_eq!((a, b), ([[2.0, 0.0], [1.0, 1.0]], [1.0, 1.0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the matrix is not positive definite. It is then partly factorised.
#[doc(alias = "potrf")]
#[inline(always)]
#[track_caller]
pub fn cholesky<T: Number>(a: &mut impl MatrixMut<Entry = T>) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), a.extents());
    for k in 0..n {
        let terms = (0..k).fold(T::Real::zero(), |sum, j| sum + a.get([k, j]).square());
        let pivot = a.get([k, k]).parts()[0] - terms;
        Breakdown::check(Breakdown::Indefinite, k, pivot, (n, terms))?;
        let root = pivot.sqrt();
        a.set([k, k], T::from_real(root));
        for i in k + 1..n {
            let rest = (0..k).fold(a.get([i, k]), |rest, j| rest - a.get([i, j]) * a.get([k, j]).conjugate());
            a.set([i, k], rest.scaled(root.recip()));
        }
    }
    Ok(())
}

/// Replaces `b` by the solution of a system that [`cholesky`] has factorised.
#[doc(alias = "potrs")]
#[inline(always)]
#[track_caller]
pub fn cholesky_solve<T: Number>(factor: &impl Matrix<Entry = T>, b: &mut impl MatrixMut<Entry = T>) {
    system_extents(factor.extents(), b.extents());
    substitute(Triangle::Lower, false, |at| factor.get(at), b);
    substitute(Triangle::Upper, false, |[i, j]| factor.get([j, i]).conjugate(), b);
}

/// Replaces `b` by the solution of a system with one triangle of `a`.
///
/// ```
/// # use einkorn_numerics::small::{Triangle, solve_triangular};
/// let mut b = [3.0, 2.0];
/// solve_triangular(Triangle::Upper, &[[1.0, 2.0], [9.0, 2.0]], &mut b)?;
/// assert_eq!(b, [1.0, 1.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the diagonal has a zero. Then `b` is unchanged.
#[doc(alias("trsm", "trsv", "SerialTrsm"))]
#[inline(always)]
#[track_caller]
pub fn solve_triangular<T: Number>(
    triangle: Triangle,
    a: &impl Matrix<Entry = T>,
    b: &mut impl MatrixMut<Entry = T>,
) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), b.extents());
    for k in 0..n {
        Breakdown::check(Breakdown::Singular, k, a.get([k, k]).size(), (0, Zero::zero()))?;
    }
    substitute(triangle, false, |at| a.get(at), b);
    Ok(())
}
