//! Sparse matrices in compressed rows.
//!
//! ```
//! # use einkorn::prelude::*;
//! use einkorn_numerics::sparse::Csr;
//!
//! # let space = ExecutionSpace::from_env()?;
//! // Each of three springs adds four entries to the stiffness matrix.
//! let entries = space.parallel_init("springs", 0..12, View::uninit(&space, [12])?, (), |k, ()| {
//!     let (spring, i, j) = (k / 4, k / 2 % 2, k % 2);
//!     (spring + i, spring + j, if i == j { 1.0 } else { -1.0 })
//! })?;
//! let a = Csr::from_triplets(&space, [4, 4], &entries)?;
//! let (x, mut y) = (View::from_slice(&space, [4], &[0.0, 1.0, 2.0, 4.0])?, View::<f64, 1>::zeros(&space, [4])?);
//! a.multiply(&space, 1.0, &x, 0.0, &mut y)?;
//! assert_eq!((a.values().len(), y.to_vec()?), (10, vec![-1.0, 0.0, -1.0, 2.0]));
//! # Ok::<(), einkorn::Error>(())
//! ```

mod assembly;
#[cfg(feature = "market")]
mod market;
mod products;
#[cfg(feature = "faer")]
mod with_faer;

use einkorn::prelude::*;
use einkorn::{Result, ViewMut};

use crate::Number;
#[cfg(feature = "market")]
pub use market::read_triplets;
use products::Pieces;

/// A sparse matrix in the memory of a space. [The module](self) has an example.
///
/// Row `i` has the entries from `offsets()[i]` up to `offsets()[i + 1]`, in ascending columns and without duplicates. The rows, the
/// columns and the entries each number less than 2³².
#[doc(alias("CrsMatrix", "csr_matrix", "cusparseSpMatDescr"))]
#[derive(Debug)]
pub struct Csr<T: Number> {
    width: usize,
    // The products read these without bounds checks. So no other module changes them, and nothing lends them mutably.
    offsets: View<u32, 1>,
    columns: View<u32, 1>,
    values: View<T, 1>,
    pieces: Pieces,
}

impl<T: Number> Csr<T> {
    /// The number of rows and of columns.
    pub fn extents(&self) -> [usize; 2] {
        [self.offsets.len() - 1, self.width]
    }

    /// Where each row starts, and where the last ends.
    pub fn offsets(&self) -> &Span<u32, 1> {
        &self.offsets
    }

    /// The column of each entry.
    pub fn columns(&self) -> &Span<u32, 1> {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &Span<T, 1> {
        &self.values
    }

    /// The offsets, the columns, and the values to change, as when a matrix keeps its pattern from one time step to the next.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// # let entries = View::from_slice(&space, [1], &[(0, 1, 5.0)])?;
    /// let mut a = einkorn_numerics::sparse::Csr::from_triplets(&space, [2, 2], &entries)?;
    /// let (_, columns, values) = a.parts_mut();
    /// space.parallel_for("weigh", 0..columns.len(), (columns, values), |k, (columns, value)| *value *= f64::from(columns[k] + 1))?;
    /// assert_eq!(a.values().to_vec()?, [10.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn parts_mut(&mut self) -> (&Span<u32, 1>, &Span<u32, 1>, ViewMut<'_, T, 1>) {
        (&self.offsets, &self.columns, self.values.view_mut())
    }

    /// The diagonal, with a zero where it has no entry.
    pub fn diagonal(&self, space: &ExecutionSpace) -> Result<View<T, 1>> {
        let [rows, columns] = self.extents();
        let (n, args) = (rows.min(columns), (&self.offsets, &self.columns, &self.values));
        space.parallel_init(
            "diagonal",
            0..n,
            View::uninit(space, [n])?,
            args,
            |i, (offsets, columns, values)| {
                let (start, end) = (offsets[i] as usize, offsets[i + 1] as usize);
                let k = start + columns.window(start, end - start).partition_point(|&j| (j as usize) < i);
                if k < end && columns[k] as usize == i { values[k] } else { T::zero() }
            },
        )
    }
}
