//! Assembly and products, against a map of the entries.

use std::collections::BTreeMap;

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::sparse::Csr;
use einkorn_numerics::{Complex, Number};
use fastrand::Rng;

use crate::support::*;

pub type Entries = Vec<(usize, usize, C)>;

pub fn matrix<T: Number>(
    space: &ExecutionSpace,
    extents: [usize; 2],
    entries: &[(usize, usize, C)],
) -> Result<Csr<T>> {
    let entries = Vec::from_iter(entries.iter().map(|&(i, j, z)| (i, j, narrow::<T>(z))));
    Csr::from_triplets(space, extents, &View::from_slice(space, [entries.len()], &entries)?)
}

/// In the order in which they are stored.
pub fn entries_of<T: Number>(a: &Csr<T>) -> Result<Entries> {
    let (offsets, columns, values) = (a.offsets().to_vec()?, a.columns().to_vec()?, read(a.values())?);
    let rows = offsets.windows(2).enumerate().flat_map(|(i, ends)| (ends[0]..ends[1]).map(move |_| i));
    Ok(rows.zip(columns).zip(values).map(|((i, j), z)| (i, j as usize, z)).collect())
}

fn merged(entries: impl IntoIterator<Item = (usize, usize, C)>) -> Entries {
    let mut all = BTreeMap::new();
    entries.into_iter().for_each(|(i, j, z)| *all.entry((i, j)).or_insert(C::ZERO) += z);
    all.into_iter().map(|((i, j), z)| (i, j, z)).collect()
}

fn matrices<T: Number>(space: &ExecutionSpace) -> Result<()> {
    let mut random = Rng::with_seed(7);
    // The extents, the longest ordinary row, and the draws for the second row. They reach each vector length, with and without pieces.
    let cases = [
        ([0, 0], 0, 0),
        ([3, 0], 0, 0),
        ([1, 1], 3, 0),
        ([131, 67], 9, 0),
        ([37, 401], 60, 300),
        ([9, 301], 150, 280),
        ([11, 9001], 200, 7000),
        ([300, 307], 3, 90),
    ];
    for (case, (extents @ [rows, columns], most, long)) in cases.into_iter().enumerate() {
        let mut entries = Entries::new();
        for i in 0..rows {
            for _ in 0..if i == 1 { long } else { random.usize(..=most) } {
                // Sums of these are exact.
                entries.push((
                    i,
                    random.usize(..columns),
                    wide(narrow::<T>(C::new(random.i8(-8..8).into(), random.i8(-8..8).into()))),
                ));
            }
        }
        random.shuffle(&mut entries);
        let (a, expected) = (matrix::<T>(space, extents, &entries)?, merged(entries));
        assert_eq!((a.extents(), &entries_of(&a)?), (extents, &expected));
        assert_eq!(
            entries_of(&a.adjoint(space)?)?,
            merged(expected.iter().map(|&(i, j, z)| (j, i, z.conj())))
        );
        assert_eq!(entries_of(&Csr::from_faer(space, a.to_faer()?.as_ref())?)?, expected);
        let diagonal = (0..rows.min(columns))
            .map(|i| expected.iter().filter(|each| [each.0, each.1] == [i, i]).map(|each| each.2).sum());
        assert_eq!(read(&a.diagonal(space)?)?, Vec::<C>::from_iter(diagonal));

        let [x, old, factors] = [3 * columns, 3 * rows, 2].map(|len| noise::<T>(&mut random, len));
        let (alpha, beta) = (factors[0], factors[1] * (case % 2) as f64);
        let mut sums = Vec::from_iter(old.iter().map(|old| beta * old));
        expected
            .iter()
            .for_each(|&(i, j, z)| (0..3).for_each(|k| sums[3 * i + k] += alpha * z * x[3 * j + k]));
        let (x, fresh) = (view::<T, 2>(space, [columns, 3], case % 3, &x)?, || match beta {
            C::ZERO => nans::<T, 2>(space, [rows, 3], 0),
            _ => view(space, [rows, 3], 1, &old),
        });
        let mut y = fresh()?;
        a.multiply_many(space, narrow(alpha), &x, narrow(beta), &mut y)?;
        assert_close(&read(&y)?, &sums, 200.0 * epsilon::<T>(), extents);
        y = fresh()?;
        for k in 0..3 {
            a.multiply(space, narrow(alpha), &*x.slice((.., k))?, narrow(beta), &mut *y.slice_mut((.., k))?)?;
        }
        assert_close(&read(&y)?, &sums, 200.0 * epsilon::<T>(), extents);
    }
    Ok(())
}

on_every_space!(
    fn matrices_of_all_shapes_agree_with_a_map(space: &ExecutionSpace) -> Result<()> {
        matrices::<f64>(space).and(matrices::<Complex<f32>>(space))
    }

    fn rows_are_sorted_and_checked(space: &ExecutionSpace) -> Result<()> {
        let from_rows = |offsets: &[i64], columns: &[i64]| {
            let list = |all: &[i64]| View::from_slice(space, [all.len()], all);
            Csr::from_rows(
                space,
                3,
                &list(offsets)?,
                &list(columns)?,
                &View::from_slice(space, [3], &[1.0, 2.0, 4.0])?,
            )
        };
        assert_eq!(
            entries_of(&from_rows(&[0, 0, 3, 3], &[2, 0, 2])?)?,
            [(1, 0, 2.0.into()), (1, 2, 5.0.into())]
        );
        for (offsets, words) in [
            (&[][..], "no offsets"),
            (&[1, 3], "offset 0 is 1"),
            (&[0, 2, 1, 3], "offset 2 is 1"),
            (&[0, -1, 3], "is -1"),
            (&[0, 2], "3 entries"),
        ] {
            fails(from_rows(offsets, &[0, 1, 2]), ErrorKind::InvalidIndices, &[words]);
        }
        for column in [3, -1, 1 << 32] {
            fails(
                from_rows(&[0, 3], &[0, column, 2]),
                ErrorKind::InvalidIndices,
                &[&format!("entry 1 is in column {column}")],
            );
        }
        fails(
            matrix::<f64>(space, [2, 2], &[(0, 0, C::ONE), (1, 2, C::ONE)]),
            ErrorKind::InvalidIndices,
            &["entry 1 is at (1, 2)"],
        );
        fails(matrix::<f64>(space, [1 << 32, 1], &[]), ErrorKind::TooLarge, &["2^32"]);
        let (x, mut y) = (nans::<f64, 1>(space, [2], 0)?, nans::<f64, 1>(space, [2], 0)?);
        fails(
            matrix::<f64>(space, [2, 3], &[])?.multiply(space, 1.0, &x, 0.0, &mut y),
            ErrorKind::ShapeMismatch,
            &["`x`", "[3]"],
        );
        Ok(())
    }
);
