//! Conversions from and to faer's matrices, which have sparse direct solvers for the host.

use einkorn::Result;
use einkorn::prelude::*;
use faer::Index;
use faer::sparse::{SparseRowMat, SparseRowMatRef, SymbolicSparseRowMat};

use super::Csr;
use crate::Number;

impl<T: Number> Csr<T> {
    /// Copies one of faer's matrices. For one in compressed columns, pass its `transpose()`, and [`transpose`](Self::transpose) the result.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// use faer::sparse::{SparseRowMat, Triplet};
    ///
    /// # let space = ExecutionSpace::from_env()?;
    /// let theirs = SparseRowMat::<usize, f64>::try_new_from_triplets(2, 3, &[Triplet::new(1, 2, 5.0)]).unwrap();
    /// let ours = einkorn_numerics::sparse::Csr::from_faer(&space, theirs.as_ref())?;
    /// assert_eq!(ours.to_faer()?.to_dense(), theirs.to_dense());
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the matrix is too large.
    pub fn from_faer<I: Index>(space: &ExecutionSpace, a: SparseRowMatRef<'_, I, T>) -> Result<Self> {
        let entries = Vec::from_iter(a.triplet_iter().map(|entry| (entry.row, entry.col, *entry.val)));
        Self::from_triplets(
            space,
            [a.nrows(), a.ncols()],
            &View::from_slice(space, [entries.len()], &entries)?,
        )
    }

    /// Copies the matrix to the host, as one of faer's.
    pub fn to_faer(&self) -> Result<SparseRowMat<usize, T>> {
        let wide = |list: &Span<u32, 1>| {
            list.to_vec().map(|list| Vec::from_iter(list.into_iter().map(|each| each as usize)))
        };
        let [rows, columns] = self.extents();
        let pattern = SymbolicSparseRowMat::new_checked(
            rows,
            columns,
            wide(&self.offsets)?,
            None,
            wide(&self.columns)?,
        );
        Ok(SparseRowMat::new(pattern, self.values.to_vec()?))
    }
}
