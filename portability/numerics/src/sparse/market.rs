//! Matrix Market files.

use std::io::{BufWriter, Write};
use std::path::Path;

use einkorn::prelude::*;
use einkorn::{Error, ErrorKind, Real, Result};
use nalgebra_sparse::CooMatrix;
use nalgebra_sparse::io::{load_coo_from_matrix_market_str as parse, save_to_matrix_market as save};
use num_complex::Complex;
use num_traits::Float;

use super::Csr;
use super::assembly::check_sizes;
use crate::Number;

/// Parsing takes about twenty times a file's size in memory.
const MAX_FILE_BYTES: u64 = 1 << 30;

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Entries<T> = Vec<(usize, usize, T)>;

/// Like [`Csr::read_market`], but returns the extents, and the row, the column and the value of each entry, on the host. Use it to check a
/// file before a matrix is allocated, or to take one rank's rows.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("a.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real general\n9 9 1\n2 1 0.5").unwrap();
/// assert_eq!(einkorn_numerics::sparse::read_triplets(&path)?, ([9, 9], vec![(1, 0, 0.5)]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// As for [`Csr::read_market`].
#[expect(clippy::type_complexity, reason = "these are the arguments of `Csr::from_triplets`")]
pub fn read_triplets<T: Number>(path: impl AsRef<Path>) -> Result<([usize; 2], Vec<(usize, usize, T)>)> {
    let path = path.as_ref();
    load(path)
        .map_err(|cause| Error::new(ErrorKind::File, format_args!("cannot read {}: {cause}", path.display())))
}

impl<T: Number> Csr<T> {
    /// Reads a Matrix Market file of up to 1 GiB, of any format, field and symmetry. Repeated entries are added, and those of a pattern
    /// are ones.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// use einkorn_numerics::sparse::Csr;
    ///
    /// # let (space, folder) = (ExecutionSpace::from_env()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.mtx");
    /// Csr::from_triplets(&space, [2, 2], &View::from_slice(&space, [1], &[(1, 0, 0.1)])?)?.write_market(&path)?;
    /// assert_eq!(Csr::<f64>::read_market(&space, &path)?.values().to_vec()?, [0.1]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is not of that format, a value is not finite as a `T`, or the file is complex and `T` is not.
    #[doc(alias("mmread", "mtx"))]
    pub fn read_market(space: &ExecutionSpace, path: impl AsRef<Path>) -> Result<Self> {
        let (extents, entries) = read_triplets::<T>(path)?;
        Self::from_triplets(space, extents, &View::from_slice(space, [entries.len()], &entries)?)
    }

    /// Writes a Matrix Market file, with all digits. An earlier file is replaced only when the new one is whole.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    #[doc(alias = "mmwrite")]
    pub fn write_market(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, offsets, columns, values) =
            (path.as_ref(), self.offsets.to_vec()?, self.columns.to_vec()?, self.values.to_vec()?);
        let rows = offsets.windows(2).enumerate().flat_map(|(i, ends)| (ends[0]..ends[1]).map(move |_| i));
        let (places, [m, n]) =
            ((rows.collect(), columns.iter().map(|&j| j as usize).collect()), self.extents());
        let parts = values.iter().map(|value| value.parts().map(Into::<f64>::into));
        let store = || -> Outcome<()> {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let file = builder.tempfile_in(path.parent().ok_or("it names no file")?)?;
            let mut writer = BufWriter::new(file.as_file());
            if T::IS_COMPLEX {
                let values = parts.map(|[re, im]| Complex { re, im }).collect();
                save(&mut writer, &CooMatrix::try_from_triplets(m, n, places.0, places.1, values)?)?;
            } else {
                save(
                    &mut writer,
                    &CooMatrix::try_from_triplets(
                        m,
                        n,
                        places.0,
                        places.1,
                        parts.map(|[re, _]| re).collect(),
                    )?,
                )?;
            }
            writer.flush().and_then(|()| file.as_file().sync_all())?;
            drop(writer);
            Ok(file.persist(path).map(drop)?)
        };
        store().map_err(|cause| {
            Error::new(ErrorKind::File, format_args!("cannot write {}: {cause}", path.display()))
        })
    }
}

/// The file's text as the parser takes it, and whether it is complex.
fn plain_text(path: &Path) -> Outcome<(String, bool)> {
    if path.metadata()?.len() > MAX_FILE_BYTES {
        return Err("it is larger than 1 GiB".into());
    }
    let bytes = std::fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let header = lines.next().ok_or("it is empty")?.to_lowercase();
    let ["%%matrixmarket", "matrix", format, field, symmetry] =
        header.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err("its first line is not like `%%MatrixMarket matrix coordinate real symmetric`".into());
    };
    // The parser takes comments only behind the header, and reads each field into a type of its own. Every integer is a real number,
    // and a pattern's entries are ones.
    let mut lines = lines.filter(|line| !line.starts_with('%'));
    let (size, one) = (lines.next().ok_or("it has no size")?, if field == "pattern" { " 1" } else { "" });
    let field = if ["integer", "pattern"].contains(&field) { "real" } else { field };
    // It also panics at an index that overflows.
    let numbers = size.split_whitespace().map(str::parse).collect::<std::result::Result<Vec<usize>, _>>();
    let Ok([rows, columns, entries @ ..]) = numbers.as_deref() else {
        return Err(format!("`{size}` is not the size of a matrix").into());
    };
    check_sizes([*rows, *columns], entries.first().copied().unwrap_or(0))?;
    let mut plain = format!("%%MatrixMarket matrix {format} {field} {symmetry}\n{size}\n");
    for line in lines {
        if format == "coordinate"
            && line.split_whitespace().take(2).any(|index| index.parse::<u32>().is_err())
        {
            return Err(format!("`{line}` does not start with a row and a column").into());
        }
        // Without a sign, it would take the start of an array's line for a row and a column.
        plain.extend([
            if format == "array" && !line.starts_with(['+', '-']) { "+" } else { "" },
            line,
            one,
            "\n",
        ]);
    }
    Ok((plain, field == "complex"))
}

fn load<T: Number>(path: &Path) -> Outcome<([usize; 2], Entries<T>)> {
    fn entries<T: Number, V: nalgebra_sparse::na::Scalar>(
        a: &CooMatrix<V>,
        parts: fn(&V) -> [f64; 2],
    ) -> Outcome<([usize; 2], Entries<T>)> {
        let entry = |(i, j, value)| match T::from_parts(parts(value).map(T::Real::of)) {
            // Rows and columns count from one, as in the file.
            value if value.parts().iter().any(|part| !part.is_finite()) => {
                Err(format!("the entry ({}, {}) is {value}", i + 1, j + 1))
            }
            value => Ok((i, j, value)),
        };
        Ok(([a.nrows(), a.ncols()], a.triplet_iter().map(entry).collect::<std::result::Result<_, _>>()?))
    }

    match plain_text(path)? {
        (_, true) if !T::IS_COMPLEX => Err("the matrix is complex, and a real one is asked for".into()),
        (text, true) => entries(&parse::<Complex<f64>>(&text)?, |value| [value.re, value.im]),
        (text, false) => entries(&parse::<f64>(&text)?, |&value| [value, 0.0]),
    }
}
