//! Makes a matrix on the device. Every way ends in a list of entries that is sorted by row and column.

use std::fmt::Display;

use einkorn::algorithms::{find, reduce_segments, sort_by_key};
use einkorn::prelude::*;
use einkorn::{Data, Layout, Offsets, Read, Result};

use super::{Csr, Pieces};
use crate::{Number, check_extents};

/// The index that `position` is, if that is below `len`.
#[inline(always)]
fn within(position: impl TryInto<u32>, len: usize) -> Option<u32> {
    position.try_into().ok().filter(|&position| (position as usize) < len)
}

/// A number that sorts entries by row, and then by column.
#[inline(always)]
fn key(row: u32, column: u32) -> u64 {
    u64::from(row) << 32 | u64::from(column)
}

/// The row that has entry `k`.
#[inline(always)]
fn row_of<I: Data + Into<u64>>(offsets: Read<'_, I, 1>, k: usize) -> u32 {
    offsets.partition_point(|&start| start.into() <= k as u64) as u32 - 1
}

fn list<T: Data, A: einkorn::ArgFor<usize>>(
    space: &ExecutionSpace,
    label: &str,
    len: usize,
    args: A,
    element: impl Fn(usize, einkorn::Item<'_, A>) -> T + einkorn::Plain + 'static,
) -> Result<View<T, 1>> {
    space.parallel_init(label, 0..len, View::uninit(space, [len])?, args, element)
}

pub(super) fn check_sizes([rows, columns]: [usize; 2], entries: usize) -> Result<()> {
    if [rows, columns, entries].iter().all(|&count| u32::try_from(count).is_ok()) {
        return Ok(());
    }
    fail!(
        TooLarge,
        "a sparse matrix has {rows} rows, {columns} columns and {entries} entries, and each must be below 2^32"
    )
}

impl<T: Number> Csr<T> {
    /// Makes a matrix of `(row, column, value)` in any order. Entries at the same place are added, and a zero stays an entry. The indices
    /// may be of any integer type. [The module](super) has an example.
    ///
    /// # Errors
    ///
    /// If an entry lies outside the extents, or the matrix is too large.
    #[doc(alias("coo", "coo2crs", "assemble"))]
    pub fn from_triplets<I: Data + TryInto<u32> + Display>(
        space: &ExecutionSpace,
        extents @ [rows, columns]: [usize; 2],
        entries: &Span<(I, I, T), 1, impl Layout>,
    ) -> Result<Self> {
        check_sizes(extents, entries.len())?;
        let key_of = move |&(i, j, _): &(I, I, T)| Some(key(within(i, rows)?, within(j, columns)?));
        if let Some(k) = find(space, entries, move |entry| key_of(entry).is_none())? {
            let (i, j, _) = entries.slice(k)?.value()?;
            return fail!(
                InvalidIndices,
                "entry {k} is at ({i}, {j}), outside a matrix of {rows} rows and {columns} columns"
            );
        }
        let keys = list(space, "places", entries.len(), entries, move |k, entries| {
            key_of(&entries[k]).unwrap_or(0)
        })?;
        Self::from_keys(
            space,
            extents,
            keys,
            list(space, "values", entries.len(), entries, |k, entries| entries[k].2)?,
        )
    }

    /// Makes a matrix of a copy of compressed rows. A row's entries may be in any order, and those in the same column are added.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let (offsets, columns) = (View::from_slice(&space, [3], &[0, 2, 3])?, View::from_slice(&space, [3], &[1, 0, 1])?);
    /// let values = View::from_slice(&space, [3], &[7.0, 8.0, 9.0])?;
    /// let a = einkorn_numerics::sparse::Csr::from_rows(&space, 2, &offsets, &columns, &values)?;
    /// assert_eq!(a.diagonal(&space)?.to_vec()?, [8.0, 9.0]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless the offsets rise from zero to the number of entries, and each column is below `width`. Also if the matrix is too large.
    pub fn from_rows<I: Data + TryInto<u32> + Display>(
        space: &ExecutionSpace,
        width: usize,
        offsets: &Span<I, 1, impl Layout>,
        columns: &Span<I, 1, impl Layout>,
        values: &Span<T, 1, impl Layout>,
    ) -> Result<Self> {
        let (Some(rows), len) = (offsets.len().checked_sub(1), values.len()) else {
            return fail!(
                InvalidIndices,
                "a sparse matrix has no offsets, and even one without rows needs a zero"
            );
        };
        check_extents("Csr::from_rows", "columns", columns.extents(), [len])?;
        check_sizes([rows, width], len)?;
        // Each offset is converted once, since the products rely on the checks, and a user's type might give another number next time.
        let starts = list(space, "offsets", rows + 1, offsets, move |i, offsets| {
            within(offsets[i], len + 1).map_or(u64::MAX, u64::from)
        })?;
        let wrong = space.parallel_reduce("check offsets", 0..rows + 1, &starts, Min, move |i, starts| {
            let (least, most) = if i == 0 { (0, 0) } else { (starts[i - 1], len as u64) };
            if (least..=most).contains(&starts[i]) && (i < rows || starts[i] == len as u64) {
                usize::MAX
            } else {
                i
            }
        })?;
        if wrong != usize::MAX {
            let offset = offsets.slice(wrong)?.value()?;
            return fail!(
                InvalidIndices,
                "offset {wrong} is {offset}, and the offsets must rise from 0 to the {len} entries"
            );
        }
        if let Some(k) = find(space, columns, move |&j| within(j, width).is_none())? {
            return fail!(
                InvalidIndices,
                "entry {k} is in column {}, of a matrix with {width}",
                columns.slice(k)?.value()?
            );
        }
        let keys = list(space, "places", len, (&starts, columns), move |k, (starts, columns)| {
            key(row_of(starts, k), within(columns[k], width).unwrap_or(0))
        })?;
        Self::from_keys(space, [rows, width], keys, View::<T, 1>::uninit(space, [len])?.copy_from(values)?)
    }

    /// The transposed matrix.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let entries = View::from_slice(&space, [2], &[(0, 2, 1.0), (1, 0, 2.0)])?;
    /// let a = einkorn_numerics::sparse::Csr::from_triplets(&space, [2, 3], &entries)?.transpose(&space)?;
    /// assert_eq!((a.extents(), a.offsets().to_vec()?, a.values().to_vec()?), ([3, 2], vec![0, 1, 1, 2], vec![2.0, 1.0]));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn transpose(&self, space: &ExecutionSpace) -> Result<Self> {
        let ([rows, columns], len) = (self.extents(), self.values.len());
        let keys = list(space, "places", len, (&self.offsets, &self.columns), |k, (offsets, columns)| {
            key(columns[k], row_of(offsets, k))
        })?;
        Self::from_keys(
            space,
            [columns, rows],
            keys,
            View::<T, 1>::uninit(space, [len])?.copy_from(&self.values)?,
        )
    }

    /// The transposed and conjugated matrix.
    pub fn adjoint(&self, space: &ExecutionSpace) -> Result<Self> {
        let mut new = self.transpose(space)?;
        space.parallel_for("conjugate", 0..new.values.len(), &mut new.values, |_, value| {
            *value = value.conjugate()
        })?;
        Ok(new)
    }

    /// Each key is within the extents, and the sizes have been checked.
    fn from_keys(
        space: &ExecutionSpace,
        [rows, width]: [usize; 2],
        mut keys: View<u64, 1>,
        mut values: View<T, 1>,
    ) -> Result<Self> {
        if !einkorn::algorithms::is_sorted(space, &keys)? {
            sort_by_key(space, &mut keys, &mut values)?;
        }
        let (keys, runs) = distinct(space, keys)?;
        if let Some(runs) = runs {
            let mut sums = View::zeros(space, keys.extents())?;
            reduce_segments(space, &mut sums, &values, &runs, Sum)?;
            values = sums;
        }
        let (offsets, columns) = compress(space, rows, &keys)?;
        Ok(Self {
            width,
            pieces: Pieces::new(space, &offsets, &columns)?,
            offsets,
            columns,
            values: values.labelled("values"),
        })
    }
}

/// The distinct ones of some sorted keys. If any is repeated, also where the run of each starts.
fn distinct(space: &ExecutionSpace, keys: View<u64, 1>) -> Result<(View<u64, 1>, Option<Offsets<u32>>)> {
    let len = keys.len();
    let is_first = move |k: usize, keys: Read<'_, u64, 1>| k == 0 || k == len || keys[k] != keys[k - 1];
    let count = space
        .parallel_reduce("count places", 0..len, &keys, Sum, move |k, keys| usize::from(is_first(k, keys)))?;
    if count == len {
        return Ok((keys, None));
    }
    let mut starts = View::<u32, 1>::zeros(space, [count + 1])?;
    space.parallel_scan(
        "find places",
        0..len + 1,
        (&keys, starts.relaxed()),
        Sum,
        0_u32,
        move |k, (keys, _)| u32::from(is_first(k, keys)),
        |k, number, (_, starts)| {
            if number.inclusive != number.exclusive {
                starts.set(number.exclusive, k as u32);
            }
        },
    )?;
    let kept = list(space, "distinct places", count, (&keys, &starts), |k, (keys, starts)| keys[starts[k]])?;
    Ok((kept, Some(Offsets::new(space, &starts)?)))
}

/// The offsets and the columns of sorted keys.
fn compress(
    space: &ExecutionSpace,
    rows: usize,
    keys: &View<u64, 1>,
) -> Result<(View<u32, 1>, View<u32, 1>)> {
    let offsets = list(space, "offsets", rows + 1, keys, |i, keys| {
        keys.partition_point(|&each| each < key(i as u32, 0)) as u32
    })?;
    Ok((
        offsets.labelled("offsets"),
        list(space, "columns", keys.len(), keys, |k, keys| keys[k] as u32)?.labelled("columns"),
    ))
}
