//! Reads Matrix Market files, and rejects matrices that plainly do not suit conjugate gradients.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use einkorn::{ExecutionSpace, View};
use nalgebra_sparse::io::load_coo_from_matrix_market_str as parse;
use nalgebra_sparse::{CooMatrix, CsrMatrix};

use crate::matrix::Matrix;

/// Parsing takes about twenty times a file's size in memory.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub fn read(space: &ExecutionSpace, path: &Path) -> Result<Matrix> {
    let a = load(path).with_context(|| format!("cannot read {}", path.display()))?;
    let a = check(&a)?;
    let narrow = |list: &[usize]| {
        View::from_slice(space, [list.len()], &list.iter().map(|&n| n as u32).collect::<Vec<_>>())
    };
    let values = View::from_slice(space, [a.nnz()], a.values())?;
    Ok(Matrix { offsets: narrow(a.row_offsets())?, columns: narrow(a.col_indices())?, values })
}

fn load(path: &Path) -> Result<CooMatrix<f64>> {
    ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is larger than 1 GiB");
    let bytes = std::fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let header = lines.next().context("it is empty")?.to_lowercase();
    let words: Vec<_> = header.split_whitespace().collect();
    let ["%%matrixmarket", "matrix", format, field, symmetry] = words[..] else {
        bail!("its first line is not like `%%MatrixMarket matrix coordinate real symmetric`");
    };
    ensure!(field != "complex", "the matrix is complex, and only real, integer and pattern ones are taken");
    // The library takes comments only behind the header, and reads each field into a type of its own. Every integer is
    // a real number, and a pattern's entries are ones.
    let mut lines = lines.filter(|line| !line.starts_with('%'));
    let (size, one) = (lines.next().context("it has no size")?, if field == "pattern" { " 1" } else { "" });
    let field = if ["integer", "pattern"].contains(&field) { "real" } else { field };
    let mut plain = format!("%%MatrixMarket matrix {format} {field} {symmetry}\n{size}\n");
    plain.extend(lines.flat_map(|line| [line, one, "\n"]));
    Ok(parse(&plain)?)
}

/// Entries at the same place are added. Rows and columns in messages count from one, as in the file.
fn check(a: &CooMatrix<f64>) -> Result<CsrMatrix<f64>> {
    let (n, m) = (a.nrows(), a.ncols());
    ensure!(n == m && n > 0, "the matrix is {n} by {m}, and must be square and not empty");
    ensure!(
        a.nnz() >= n,
        "the matrix is not positive definite: it has {n} rows, and only {} entries",
        a.nnz()
    );
    let a = CsrMatrix::from(a);
    let at = |i, j| a.get_entry(i, j).map_or(0.0, |entry| entry.into_value());
    for (i, j, &value) in a.triplet_iter() {
        let (row, column, mirrored) = (i + 1, j + 1, at(j, i));
        ensure!(value.is_finite(), "the entry ({row}, {column}) is {value}");
        ensure!(
            (value - mirrored).abs() <= 1e-12 * value.abs() || !mirrored.is_finite(),
            "the matrix is not symmetric, and so not positive definite: ({row}, {column}) is {value}, and ({column}, {row}) is {mirrored}"
        );
    }
    if let Some(i) = (0..n).find(|&i| at(i, i) <= 0.0) {
        bail!("the matrix is not positive definite: row {} has {} on the diagonal", i + 1, at(i, i));
    }
    Ok(a)
}
