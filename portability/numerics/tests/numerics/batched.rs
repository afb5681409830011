//! Batches of small systems. They also test the functions for one thread, and above order 12 those for a vector.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::batched::{self, Cholesky, Lu};
use einkorn_numerics::small::{self, Breakdown, Triangle};
use einkorn_numerics::{Complex, Number};
use fastrand::Rng;

use crate::support::*;

/// Asserts that each of the systems is solved.
#[track_caller]
fn assert_all<T: Number>(a: &[C], x: &Strided<T, 2>, b: &[C], case: &str) -> Result<()> {
    let ([systems, n], x) = (x.extents(), read(x)?);
    (0..systems).for_each(|s| {
        assert_solves::<T>(&a[s * n * n..][..n * n], &x[s * n..][..n], &b[s * n..][..n], n, (case, n, s))
    });
    Ok(())
}

fn dense<T: Number>(space: &ExecutionSpace) -> Result<()> {
    let mut random = Rng::with_seed(3);
    for (case, [systems, n]) in
        [[0, 3], [2, 0], [3, 1], [67, 4], [5, 5], [3, 11], [2, 12], [19, 13], [1, 65]].into_iter().enumerate()
    {
        let (a, b, style) =
            (noise::<T>(&mut random, systems * n * n), noise::<T>(&mut random, systems * n), case % 3);
        let matrices = |all: &[C]| view::<T, 3>(space, [systems, n, n], style, all);
        let (sides, fresh) =
            (view::<T, 2>(space, [systems, n], 2 - style, &b)?, || nans::<T, 2>(space, [systems, n], style));
        let mut x = fresh()?;
        batched::solve(space, &matrices(&a)?, &sides, &mut x)?;
        assert_all(&a, &x, &b, "solve")?;
        x = fresh()?;
        Lu::new(space, &matrices(&a)?)?.solve(space, &sides, &mut x)?;
        assert_all(&a, &x, &b, "lu")?;

        let hermitian = Vec::from_iter(a.chunks((n * n).max(1)).flat_map(|a| definite::<T>(a, n)));
        x = fresh()?;
        Cholesky::new(space, &matrices(&masked(&hermitian, n, f64::NAN, |i, j| j <= i))?)?
            .solve(space, &sides, &mut x)?;
        assert_all(&hermitian, &x, &b, "cholesky")?;

        for triangle in [Triangle::Lower, Triangle::Upper] {
            let keeps = |i, j| if triangle == Triangle::Lower { j <= i } else { j >= i };
            batched::solve_triangular(
                space,
                triangle,
                &matrices(&masked(&a, n, f64::NAN, keeps))?,
                &sides,
                &mut x,
            )?;
            assert_all(&masked(&a, n, 0.0, keeps), &x, &b, "triangular")?;
        }

        let mut c = matrices(&a)?;
        batched::gemm(space, T::one(), &matrices(&a)?, &matrices(&hermitian)?, -T::one(), &mut c)?;
        let products = a
            .chunks((n * n).max(1))
            .zip(hermitian.chunks((n * n).max(1)))
            .flat_map(|(a, b)| product(a, b, [n; 3]));
        assert_close(
            &read(&c)?,
            &Vec::from_iter(products.zip(&a).map(|(ab, c)| ab - c)),
            20.0 * epsilon::<T>(),
            n,
        );
    }
    Ok(())
}

/// The matrices are far from dominant, and the first block on the diagonal is zero.
fn banded<T: Number>(space: &ExecutionSpace) -> Result<()> {
    let mut random = Rng::with_seed(4);
    for (case, [systems, blocks, m]) in
        [[0, 2, 1], [2, 0, 1], [2, 1, 1], [3, 2, 1], [40, 23, 1], [2, 1, 3], [2, 2, 2], [3, 7, 5]]
            .into_iter()
            .enumerate()
    {
        let (rows, each) = (blocks * m, blocks * m * m);
        let (mut parts, b) = (
            [(); 3].map(|()| noise::<T>(&mut random, systems * each)),
            noise::<T>(&mut random, systems * rows),
        );
        for s in 0..systems.min(blocks * systems) {
            parts[0][s * each..][..m * m].fill(f64::NAN.into());
            parts[1][s * each..][..if blocks > 1 { m * m } else { 0 }].fill(C::ZERO);
            parts[2][(s + 1) * each - m * m..][..m * m].fill(f64::NAN.into());
        }
        let whole = Vec::from_iter(
            (0..systems).flat_map(|s| unband([0, 1, 2].map(|k| &parts[k][s * each..]), rows, m)),
        );
        let [lower, middle, upper] =
            parts.map(|part| view::<T, 3>(space, [systems, rows, m], case % 3, &part));
        let (all, sides) = ([&*lower?, &*middle?, &*upper?], view::<T, 2>(space, [systems, rows], 0, &b)?);
        let mut x = nans::<T, 2>(space, [systems, rows], 2)?;
        batched::solve_block_tridiagonal(space, all, &sides, &mut x)?;
        assert_all(&whole, &x, &b, "blocks")?;
        if m == 1 {
            let ([lower, middle, upper], mut x) =
                (all.map(|part| part.slice((.., .., 0)).unwrap()), nans::<T, 2>(space, [systems, rows], 1)?);
            batched::solve_tridiagonal(space, [&lower, &middle, &upper], &sides, &mut x)?;
            assert_all(&whole, &x, &b, "scalars")?;
        }
    }
    Ok(())
}

on_every_space!(
    fn dense_systems_have_small_residuals(space: &ExecutionSpace) -> Result<()> {
        dense::<f64>(space).and(dense::<Complex<f32>>(space))
    }

    fn banded_systems_have_small_residuals(space: &ExecutionSpace) -> Result<()> {
        banded::<f64>(space).and(banded::<Complex<f32>>(space))
    }

    fn the_factors_are_those_of_scipy(space: &ExecutionSpace) -> Result<()> {
        let (a, b) = (real_parts(&waves(25, 0)), view::<f64, 2>(space, [1, 5], 0, &waves(5, 1))?);
        let (matrix, mut x) = (view::<f64, 3>(space, [1, 5, 5], 0, &a)?, nans::<f64, 2>(space, [1, 5], 0)?);
        batched::solve(space, &matrix, &b, &mut x)?;
        assert_close(&read(&x)?, &numpy("solve"), 1e-12, ());
        let lu = Lu::new(space, &matrix)?;
        assert_close(&read(lu.parts().0)?, &numpy("lu"), 1e-13, ());
        assert_eq!(
            Vec::from_iter(lu.parts().1.to_vec()?.into_iter().map(|row| C::from(f64::from(row)))),
            numpy("pivots")
        );
        let cholesky = Cholesky::new(space, &view::<f64, 3>(space, [1, 5, 5], 0, &definite::<f64>(&a, 5))?)?;
        assert_close(&read(cholesky.factors())?, &numpy("cholesky"), 1e-14, ());
        Ok(())
    }

    fn a_bad_system_is_named_and_the_others_are_solved(space: &ExecutionSpace) -> Result<()> {
        for n in [3, 11, 13] {
            // The first and the last matrix are the identity. The second has rank 2, and the third a NaN.
            let entry = |[s, i, j]: [usize; 3]| match s {
                1 => 0.1 * (n * i + j + 1) as f64,
                2 if [i, j] == [2, 1] => f64::NAN,
                _ => f64::from(i == j),
            };
            let a = Vec::from_iter((0..4 * n * n).map(|at| C::from(entry([at / n / n, at / n % n, at % n]))));
            let (a, b) = (
                view::<f64, 3>(space, [4, n, n], 0, &a)?,
                view::<f64, 2>(space, [4, n], 0, &vec![C::ONE; 4 * n])?,
            );
            let mut x = view::<f64, 2>(space, [4, n], 0, &vec![C::ZERO; 4 * n])?;
            fails(
                batched::solve(space, &a, &b, &mut x),
                ErrorKind::Singular,
                &["2 of 4 systems", "system 1", "singular"],
            );
            assert!(x.to_vec()?.iter().enumerate().all(|(at, x)| if [1, 2].contains(&(at / n)) {
                x.is_nan()
            } else {
                *x == 1.0
            }));
            fails(Lu::new(space, &a), ErrorKind::Singular, &["system 1"]);
            fails(Lu::new(space, &*a.slice((2.., .., ..))?), ErrorKind::NotFinite, &["system 0", "NaN"]);
            fails(
                Cholesky::new(space, &a),
                ErrorKind::Indefinite,
                &["system 1", "not positive definite", "column 1"],
            );
            fails(Lu::new(space, &*a.slice((.., .., 1..))?), ErrorKind::ShapeMismatch, &["`a`"]);
            fails(
                batched::solve(space, &a, &*b.slice((1.., ..))?, &mut x),
                ErrorKind::ShapeMismatch,
                &["`b`"],
            );
        }
        // The rows of this Laplacian add up to zero.
        let diagonal = |values: [f64; 4]| view::<f64, 2>(space, [1, 4], 0, &values.map(C::from));
        let (beside, middle, mut x) =
            (diagonal([-0.1; 4])?, diagonal([0.1, 0.2, 0.2, 0.1])?, diagonal([0.0; 4])?);
        fails(
            batched::solve_tridiagonal(space, [&beside, &middle, &beside], &middle, &mut x),
            ErrorKind::Singular,
            &["column 3"],
        );
        Ok(())
    }
);

#[test]
fn scaling_the_rows_or_the_columns_makes_no_matrix_singular() {
    let (mut a, mut b) = ([[2e150, 1e0], [1e0, 1e-150]], [3e150, 2e0]);
    small::solve(&mut a, &mut b).unwrap();
    assert_close(&[b[0].into(), (b[1] * 1e-150).into()], &[C::ONE; 2], 1e-15, ());
    let (mut a, mut b) = ([[C::new(1e200, 1e200)]], [C::new(0.0, 2e200)]);
    small::solve(&mut a, &mut b).unwrap();
    assert_close(&b, &[C::new(1.0, 1.0)], 1e-15, ());
    assert_eq!(
        small::solve_triangular(Triangle::Lower, &[[1.0, 0.0], [1.0, 0.0]], &mut [1.0; 2]),
        Err(Breakdown::Singular(1))
    );
}

#[test]
fn a_nan_is_no_zero_and_a_large_number_is_not_lost() {
    assert_eq!(small::solve(&mut [[0.0, 1.0], [f64::NAN, 1.0]], &mut [1.0; 2]), Err(Breakdown::NotFinite(0)));
    let (zero, one) = (Complex::<f32>::ZERO, Complex::ONE);
    let mut b = [Complex::new(2e38, 2e38), Complex::new(3e38, 2e38)];
    small::solve_tridiagonal([&mut [zero, one], &mut [one, one], &mut [zero, zero]], &mut b).unwrap();
    assert_close(&[wide(b[1])], &[1e38.into()], 1e-6, ());
}

#[test]
fn one_thread_takes_several_right_hand_sides() {
    let (a, x) = ([[0.0, 2.0, 0.0], [4.0, 1.0, 1.0], [0.0, 8.0, 2.0]], [[1.0, -1.0], [2.0, 0.5], [3.0, 4.0]]);
    let mut b = [[f64::NAN; 2]; 3];
    small::gemm(1.0, &a, &x, 0.0, &mut b);
    assert_eq!(b, [[4.0, 1.0], [9.0, 0.5], [22.0, 12.0]]);
    let (mut dense, mut banded) = (b, b);
    small::solve(&mut { a }, &mut dense).unwrap();
    small::solve_tridiagonal([&mut [0.0, 4.0, 8.0], &mut [0.0, 1.0, 2.0], &mut [2.0, 1.0, 0.0]], &mut banded)
        .unwrap();
    assert_eq!((dense, banded), (x, x));
}
