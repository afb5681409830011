//! LU and Cholesky factors, and substitution in them. Each step is one column, and the threads share out what it changes.

use std::ops::Index;

use einkorn::{MaxLoc, Min, Sum, Team};
use num_traits::{Float, Zero};

use super::{Part, extents, index, update};
use crate::Number;
use crate::small::{Breakdown, Matrix, Triangle, system_extents};

/// The size by which a pivot is chosen. A NaN wins, so that it is reported.
#[inline(always)]
pub(super) fn rank<T: Number>(entry: T) -> T::Real {
    if entry.size().is_nan() { Float::infinity() } else { entry.size() }
}

#[inline(always)]
fn swap_rows<T: Number, const N: usize, const V: bool>(
    team: &mut Team<V>,
    a: &mut Part<'_, T, N>,
    row: usize,
    other: usize,
) {
    if row != other {
        team.for_each(0..extents(a)[1], a.relaxed(), |j, a| {
            let first = a.get(index::<N>([row, j]));
            update(&a, [row, j], |_| a.get(index::<N>([other, j])));
            a.set(index::<N>([other, j]), first);
        });
    }
}

#[inline(always)]
#[track_caller]
fn factorise<T: Number, const V: bool>(
    team: &mut Team<V>,
    a: &mut Part<'_, T, 2>,
    mut swap: impl FnMut(&mut Team<V>, usize, usize),
) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), a.extents());
    for k in 0..n {
        let (size, best) = team.reduce(k..n, (), MaxLoc, |i, ()| (rank(a[[i, k]]), i));
        let terms = team.reduce(0..k, (), Sum, |j, ()| a[[best, j]].size() * a[[j, k]].size());
        Breakdown::check(Breakdown::Singular, k, size, (n, terms))?;
        swap_rows(team, a, k, best);
        swap(team, k, best);
        team.for_each(k + 1..n, a.relaxed(), |i, a| update(&a, [i, k], |x| x.divided_by(a.get([k, k]))));
        team.for_each([k + 1..n, k + 1..n], a.relaxed(), |[i, j], a| {
            update(&a, [i, j], |x| x - a.get([i, k]) * a.get([k, j]))
        });
    }
    Ok(())
}

/// Solves a triangular system whose elements `a` gives. With `is_unit`, the diagonal counts as ones.
#[inline(always)]
fn substitute<T: Number, const N: usize, const V: bool>(
    team: &mut Team<V>,
    (triangle, is_unit): (Triangle, bool),
    a: impl Fn([usize; 2]) -> T + Copy + Send + Sync,
    b: &mut Part<'_, T, N>,
) {
    let [n, sides] = extents(b);
    for step in 0..n {
        let (k, rest) =
            if triangle == Triangle::Lower { (step, step + 1..n) } else { (n - 1 - step, 0..n - 1 - step) };
        if !is_unit {
            team.for_each(0..sides, b.relaxed(), |side, b| {
                update(&b, [k, side], |x| x.divided_by(a([k, k])))
            });
        }
        team.for_each([rest, 0..sides], b.relaxed(), |[i, side], b| {
            update(&b, [i, side], |x| x - a([i, k]) * b.get(index::<N>([k, side])));
        });
    }
}

/// Like [`small::solve`](crate::small::solve). [The module](super) has an example.
#[doc(alias = "TeamGesv")]
#[inline(always)]
#[track_caller]
pub fn solve<T: Number, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    a: &mut Part<'_, T, 2>,
    b: &mut Part<'_, T, N>,
) -> Result<(), Breakdown> {
    system_extents(a.extents(), extents(b));
    factorise(
        team,
        a,
        #[inline(always)]
        |team, row, other| swap_rows(team, b, row, other),
    )?;
    let a = a.as_read();
    substitute(team, (Triangle::Lower, true), |at| a[at], b);
    substitute(team, (Triangle::Upper, false), |at| a[at], b);
    Ok(())
}

/// Like [`small::lu`](crate::small::lu).
#[doc(alias = "TeamLU")]
#[inline(always)]
#[track_caller]
pub fn lu<T: Number, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    a: &mut Part<'_, T, 2>,
    pivots: &mut Part<'_, u32, 1>,
) -> Result<(), Breakdown> {
    factorise(
        team,
        a,
        #[inline(always)]
        |team, row, other| team.single(&mut *pivots, |mut pivots| pivots[row] = other as u32),
    )
}

/// Like [`small::lu_solve`](crate::small::lu_solve).
#[doc(alias = "TeamSolveLU")]
#[inline(always)]
#[track_caller]
pub fn lu_solve<T: Number, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    factors: &(impl Matrix<Entry = T> + Sync),
    pivots: &impl Index<usize, Output = u32>,
    b: &mut Part<'_, T, N>,
) {
    let [n, _] = system_extents(factors.extents(), extents(b));
    for k in 0..n {
        assert!((k..n).contains(&(pivots[k] as usize)), "these are not the pivots of `lu`");
        swap_rows(team, b, k, pivots[k] as usize);
    }
    substitute(team, (Triangle::Lower, true), |at| factors.get(at), b);
    substitute(team, (Triangle::Upper, false), |at| factors.get(at), b);
}

/// Like [`small::cholesky`](crate::small::cholesky).
#[inline(always)]
#[track_caller]
pub fn cholesky<T: Number, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    a: &mut Part<'_, T, 2>,
) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), a.extents());
    for k in 0..n {
        let diagonal = a[[k, k]].parts()[0];
        let terms = team.reduce(0..k, (), Sum, |j, ()| a[[k, j]].square());
        Breakdown::check(Breakdown::Indefinite, k, diagonal - terms, (n, terms))?;
        let root = (diagonal - terms).sqrt();
        team.for_each(k..n, a.relaxed(), |i, a| {
            let rest = (0..k).fold(a.get([i, k]), |rest, j| rest - a.get([i, j]) * a.get([k, j]).conjugate());
            a.set([i, k], if i == k { T::from_real(root) } else { rest.scaled(root.recip()) });
        });
    }
    Ok(())
}

/// Like [`small::cholesky_solve`](crate::small::cholesky_solve).
#[inline(always)]
#[track_caller]
pub fn cholesky_solve<T: Number, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    factor: &(impl Matrix<Entry = T> + Sync),
    b: &mut Part<'_, T, N>,
) {
    system_extents(factor.extents(), extents(b));
    substitute(team, (Triangle::Lower, false), |at| factor.get(at), b);
    substitute(team, (Triangle::Upper, false), |[i, j]| factor.get([j, i]).conjugate(), b);
}

/// Like [`small::solve_triangular`](crate::small::solve_triangular).
#[doc(alias("TeamTrsm", "TeamTrsv"))]
#[inline(always)]
#[track_caller]
pub fn solve_triangular<T: Number, const N: usize, const IS_VECTOR: bool>(
    team: &mut Team<IS_VECTOR>,
    triangle: Triangle,
    a: &(impl Matrix<Entry = T> + Sync),
    b: &mut Part<'_, T, N>,
) -> Result<(), Breakdown> {
    let [n, _] = system_extents(a.extents(), extents(b));
    let check = |k| Breakdown::check(Breakdown::Singular, k, a.get([k, k]).size(), (0, Zero::zero()));
    let first = team.reduce(0..n, (), Min, |k, ()| if check(k).is_ok() { n } else { k });
    if first < n {
        return check(first);
    }
    substitute(team, (triangle, false), |at| a.get(at), b);
    Ok(())
}
