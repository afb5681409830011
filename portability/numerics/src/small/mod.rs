//! Products and direct solvers that one thread runs inside a kernel.
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::small;
//!
//! # let space = ExecutionSpace::from_env()?;
//! let mut y = View::<[f64; 2], 1>::zeros(&space, [100])?;
//! space.parallel_for("cells", 0..100, &mut y, |i, y| {
//!     let (mut a, mut b) = ([[0.0, 2.0], [4.0, i as f64]], [2.0, 4.0]);
//!     small::solve(&mut a, &mut b).unwrap();
//!     *y = b;
//! })?;
//! assert_eq!(y.to_vec()?[2], [0.5, 1.0]);
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! A [`Matrix`] is an array, which a GPU keeps in registers if it is small, or a kernel's part of a view. A vector is a matrix of one
//! column, so each solver also takes several right-hand sides. Extents that do not agree are a panic.

mod banded;
mod factors;
mod matrix;

use std::fmt;

use einkorn::{Error, ErrorKind};
use num_traits::Float;

pub use banded::solve_tridiagonal;
pub(crate) use banded::{BandRow, band_extents, eliminated};
pub(crate) use factors::better_pivot;
pub use factors::{cholesky, cholesky_solve, lu, lu_solve, solve, solve_triangular};
pub use matrix::{Matrix, MatrixMut};

use crate::Number;
use crate::number::blend;

/// Why a system has no solution, and the column at which that showed.
///
/// ```
/// # use einkorn_numerics::small::{Breakdown, solve};
/// let mut a = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
/// assert_eq!(solve(&mut a, &mut [1.0; 3]), Err(Breakdown::Singular(2)));
/// ```
///
/// A pivot counts as zero if it is below the rounding error of its own computation. A matrix that is nearly singular, but less plainly
/// so, gives a large solution with a small residual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakdown {
    /// The pivot is zero.
    Singular(u32),
    /// The pivot of a Cholesky factorisation is not positive.
    Indefinite(u32),
    /// The pivot is a NaN or infinite.
    NotFinite(u32),
}

impl Breakdown {
    /// Fails with `problem` unless a pivot is above the rounding error of `order` terms, whose sizes add up to `terms`.
    #[inline(always)]
    pub(crate) fn check<R: einkorn::Real>(
        problem: fn(u32) -> Self,
        column: usize,
        pivot: R,
        (order, terms): (usize, R),
    ) -> Result<(), Self> {
        if pivot > R::of(order as f64) * R::epsilon() * terms && pivot < Float::infinity() {
            return Ok(());
        }
        Err(if pivot.is_finite() { problem(column as u32) } else { Self::NotFinite(column as u32) })
    }

    pub(crate) fn kind(self) -> ErrorKind {
        match self {
            Self::Singular(_) => ErrorKind::Singular,
            Self::Indefinite(_) => ErrorKind::Indefinite,
            Self::NotFinite(_) => ErrorKind::NotFinite,
        }
    }
}

impl fmt::Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Singular(column) => write!(f, "the matrix is singular: column {column} has no pivot"),
            Self::Indefinite(column) => {
                write!(f, "the matrix is not positive definite: the pivot of column {column} is not positive")
            }
            Self::NotFinite(column) => write!(f, "the pivot of column {column} is a NaN or infinite"),
        }
    }
}

impl std::error::Error for Breakdown {}

impl From<Breakdown> for Error {
    fn from(breakdown: Breakdown) -> Self {
        Self::new(breakdown.kind(), breakdown)
    }
}

/// The part of a matrix that a triangular solve reads, with the diagonal. [`solve_triangular`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// Below the diagonal.
    Lower,
    /// Above the diagonal.
    Upper,
}

/// `c = alpha * a * b + beta * c`. If `beta` is zero, the old elements of `c` are ignored.
///
/// ```
/// let mut y = [0.0; 2];
/// einkorn_numerics::small::gemm(1.0, &[[1.0, 2.0], [3.0, 4.0]], &[1.0, 1.0], 0.0, &mut y);
/// assert_eq!(y, [3.0, 7.0]);
/// ```
#[doc(alias("SerialGemm", "SerialGemv"))]
#[inline(always)]
#[track_caller]
pub fn gemm<T: Number>(
    alpha: T,
    a: &impl Matrix<Entry = T>,
    b: &impl Matrix<Entry = T>,
    beta: T,
    c: &mut impl MatrixMut<Entry = T>,
) {
    let [rows, columns, depth] = product_extents(a.extents(), b.extents(), c.extents());
    for i in 0..rows {
        for j in 0..columns {
            let sum = (0..depth).fold(T::zero(), |sum, k| sum + a.get([i, k]) * b.get([k, j]));
            c.set([i, j], blend(alpha, sum, beta, &c.get([i, j])));
        }
    }
}

/// The rows, the columns and the terms of a product.
#[inline(always)]
#[track_caller]
pub(crate) fn product_extents(a: [usize; 2], b: [usize; 2], c: [usize; 2]) -> [usize; 3] {
    assert!(a[1] == b[0] && c[0] == a[0] && c[1] == b[1], "the extents of a product's matrices do not agree");
    [c[0], c[1], a[1]]
}

/// The order of a system's matrix, and the number of its right-hand sides.
#[inline(always)]
#[track_caller]
pub(crate) fn system_extents([rows, columns]: [usize; 2], b: [usize; 2]) -> [usize; 2] {
    assert!(rows == columns, "the matrix is not square");
    assert!(b[0] == rows, "the right-hand side has another number of rows than the matrix");
    b
}
