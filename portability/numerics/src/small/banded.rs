//! Gaussian elimination with pivoting, in a tridiagonal or block-tridiagonal matrix.
//!
//! The step for one column of blocks works on two rows of blocks, each with three parts from that column on:
//!
//! ```text
//! upper row:   diagonal   upper      lower (free, and holds what the pivoting fills in)
//! lower row:   lower      diagonal   upper
//! ```
//!
//! It leaves zeros in the first part of the lower row, which is thus free in the next step.

use einkorn::Real;
use num_traits::{Float, Zero};

use super::{Breakdown, MatrixMut};
use crate::Number;

/// A row of a step, and whether it is in the lower row of blocks.
#[derive(Clone, Copy)]
pub(crate) struct BandRow(pub usize, pub bool);

impl BandRow {
    /// The number of the diagonal that holds one of the row's three parts.
    #[inline(always)]
    pub fn diagonal(self, part: usize) -> usize {
        if self.1 { part } else { (part + 1) % 3 }
    }
}

/// `value - term`, or zero if that is only their rounding error. A singular matrix then has a pivot of exactly zero.
#[inline(always)]
pub(crate) fn eliminated<T: Number>(value: T, term: T) -> T {
    let rest = value - term;
    if rest.size() < term.scaled(T::Real::of(4.0) * T::Real::epsilon()).size() { T::zero() } else { rest }
}

struct Band<'a, M, B> {
    diagonals: [&'a mut M; 3],
    b: &'a mut B,
}

impl<T: Number, M: MatrixMut<Entry = T>, B: MatrixMut<Entry = T>> Band<'_, M, B> {
    #[inline(always)]
    fn get(&self, row: BandRow, part: usize, j: usize) -> T {
        self.diagonals[row.diagonal(part)].get([row.0, j])
    }

    /// Replaces each pair of elements of two rows, in their first `parts` parts and on their right-hand sides.
    #[inline(always)]
    fn combine(
        &mut self,
        [first, second]: [BandRow; 2],
        parts: usize,
        change: impl Fn(T, T) -> (Option<T>, T),
    ) {
        for part in 0..3 {
            for j in 0..if part < parts { self.diagonals[0].extents()[1] } else { 0 } {
                let (new, other) = change(self.get(first, part, j), self.get(second, part, j));
                new.inspect(|&new| self.diagonals[first.diagonal(part)].set([first.0, j], new));
                self.diagonals[second.diagonal(part)].set([second.0, j], other);
            }
        }
        for side in 0..self.b.extents()[1] {
            let (new, other) = change(self.b.get([first.0, side]), self.b.get([second.0, side]));
            new.inspect(|&new| self.b.set([first.0, side], new));
            self.b.set([second.0, side], other);
        }
    }
}

/// Replaces `b` by the solution of a tridiagonal or block-tridiagonal system, and overwrites the three diagonals. It pivots by rows, so
/// the matrix need not be diagonally dominant.
///
/// ```
/// # use einkorn_numerics::small::solve_tridiagonal;
/// let (mut lower, mut diagonal, mut upper, mut b) = ([0.0, 1.0, 1.0], [0.0, 2.0, 2.0], [1.0, 1.0, 0.0], [2.0, 8.0, 8.0]);
/// solve_tridiagonal([&mut lower, &mut diagonal, &mut upper], &mut b)?;
/// assert_eq!(b, [1.0, 2.0, 3.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// Each diagonal has one row for each row of the system. With blocks of `m` × `m` it has `m` columns, and its blocks lie below one another.
/// The first block of `lower` and the last of `upper` are outside the matrix, and are ignored.
///
/// # Errors
///
/// If the matrix is singular. Then `b` no longer has its old elements.
#[doc(alias("gtsv", "thomas", "block_tridiagonal"))]
#[inline(always)]
#[track_caller]
pub fn solve_tridiagonal<T: Number, M: MatrixMut<Entry = T>>(
    diagonals: [&mut M; 3],
    b: &mut impl MatrixMut<Entry = T>,
) -> Result<(), Breakdown> {
    let [rows, m] =
        band_extents([diagonals[0].extents(), diagonals[1].extents(), diagonals[2].extents()], b.extents());
    let (blocks, mut band) = (rows.checked_div(m).unwrap_or(0), Band { diagonals, b });
    for i in 0..m.min(rows) {
        (0..m).for_each(|j| band.diagonals[0].set([i, j], T::zero()));
    }
    for block in 0..blocks {
        let (first, parts) = (block * m, (blocks - block).min(3));
        let below = if parts > 1 { m } else { 0 };
        for k in 0..m {
            let pivot = BandRow(first + k, false);
            let (mut best, mut size) = (pivot.0, band.get(pivot, 0, k).size());
            let mut consider = |row: BandRow| {
                let other = band.get(row, 0, k).size();
                (best, size) = if other > size || other.is_nan() { (row.0, other) } else { (best, size) };
            };
            (k + 1..m).for_each(|i| consider(BandRow(first + i, false)));
            (0..below).for_each(|i| consider(BandRow(first + m + i, true)));
            Breakdown::check(Breakdown::Singular, pivot.0, size, (0, Zero::zero()))?;
            // The kind of each row is a constant, so that the compiler knows which diagonal an access goes to.
            if best >= first + m {
                band.combine([pivot, BandRow(best, true)], parts, |x, y| (Some(y), x));
            } else if best != pivot.0 {
                band.combine([pivot, BandRow(best, false)], parts, |x, y| (Some(y), x));
            }
            (k + 1..m).for_each(|i| clear(&mut band, [pivot, BandRow(first + i, false)], parts, k));
            (0..below).for_each(|i| clear(&mut band, [pivot, BandRow(first + m + i, true)], parts, k));
        }
    }
    for side in 0..band.b.extents()[1] {
        for block in (0..blocks).rev() {
            for k in (0..m).rev() {
                let row = BandRow(block * m + k, false);
                let mut rest = band.b.get([row.0, side]);
                for part in 0..3 {
                    for j in if part == 0 { k + 1 } else { 0 }..if block + part < blocks { m } else { 0 } {
                        rest -= band.get(row, part, j) * band.b.get([(block + part) * m + j, side]);
                    }
                }
                band.b.set([row.0, side], rest.divided_by(band.get(row, 0, k)));
            }
        }
    }
    Ok(())
}

/// Subtracts the multiple of the pivot's row that makes column `k` of the other row zero.
#[inline(always)]
fn clear<T: Number>(
    band: &mut Band<'_, impl MatrixMut<Entry = T>, impl MatrixMut<Entry = T>>,
    [pivot, row]: [BandRow; 2],
    parts: usize,
    k: usize,
) {
    let factor = band.get(row, 0, k).divided_by(band.get(pivot, 0, k));
    band.combine([pivot, row], parts, |x, y| (None, eliminated(y, factor * x)));
    band.diagonals[row.diagonal(0)].set([row.0, k], T::zero());
}

/// The rows of a banded system, and the order of its blocks.
#[inline(always)]
#[track_caller]
pub(crate) fn band_extents([lower, [rows, m], upper]: [[usize; 2]; 3], b: [usize; 2]) -> [usize; 2] {
    let is_like = |other: [usize; 2]| other[0] == rows && other[1] == m;
    assert!(
        is_like(lower) && is_like(upper) && b[0] == rows,
        "the diagonals and the right-hand side differ in their extents"
    );
    assert!(rows.is_multiple_of(m), "the rows are not a whole number of blocks");
    [rows, m]
}
