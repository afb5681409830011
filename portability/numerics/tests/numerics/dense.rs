//! Vector operations and matrix products.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::dense::*;
use einkorn_numerics::{Complex, Number};
use fastrand::Rng;

use crate::support::*;

const OPS: [Op; 3] = [Op::Plain, Op::Transpose, Op::Adjoint];

/// A view that `op` turns into the row-major matrix `a`.
fn undone<T: Number>(
    space: &ExecutionSpace,
    op: Op,
    [rows, columns]: [usize; 2],
    style: usize,
    a: &[C],
) -> Result<Strided<T, 2>> {
    if op == Op::Plain {
        return view(space, [rows, columns], style, a);
    }
    let all = (0..a.len())
        .map(|at| a[at % rows * columns + at / rows])
        .map(|z| if op == Op::Adjoint { z.conj() } else { z });
    view(space, [columns, rows], style, &Vec::from_iter(all))
}

fn vectors<T: Number>(space: &ExecutionSpace) -> Result<()> {
    let mut random = Rng::with_seed(1);
    for (style, len) in [0, 1, 1009].into_iter().enumerate() {
        let (x, y, alpha) =
            (noise::<T>(&mut random, len), noise::<T>(&mut random, len), noise::<T>(&mut random, 1)[0]);
        let (u, mut v) = (view::<T, 1>(space, [len], style, &x)?, view::<T, 1>(space, [len], 0, &y)?);
        let found = [norm1(space, &u)?, norm2(space, &u)?, norm_max(space, &u)?].map(wide);
        let sizes = || x.iter().map(|z| z.norm());
        let expected = [sizes().sum(), sizes().map(|size| size * size).sum::<f64>().sqrt(), largest(&x)];
        (0..3)
            .for_each(|k| assert_close(&[found[k]], &[expected[k].into()], 20.0 * epsilon::<T>(), (len, k)));
        let sum = x.iter().zip(&y).map(|(x, y)| x.conj() * y).sum();
        assert_close(&[wide(dot(space, &u, &v)?)], &[sum], 500.0 * epsilon::<T>(), len);
        axpy(space, narrow(alpha), &u, &mut v)?;
        scale(space, narrow(alpha), &mut v)?;
        assert_close(
            &read(&v)?,
            &Vec::from_iter(x.iter().zip(&y).map(|(x, y)| alpha * (y + alpha * x))),
            8.0 * epsilon::<T>(),
            len,
        );
    }
    // These reach from the subnormal numbers to the greatest, and across each limit between the three sums.
    let exponents = if size_of::<T::Real>() == 4 { [-147, -65, 38, 124] } else { [-1072, -513, 478, 1020] };
    for exponent in exponents {
        let unit = 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
        let x = view::<T, 1>(space, [3], 0, &[3.0, -4.0, 12.0].map(|x| C::from(x * unit)))?;
        assert_close(&[wide(norm2(space, &x)?)], &[(13.0 * unit).into()], 4.0 * epsilon::<T>(), exponent);
    }
    let x = view::<T, 1>(space, [3], 0, &[f64::INFINITY, f64::NAN, 1.0].map(C::from))?;
    assert!(
        [norm1(space, &x)?, norm2(space, &x)?, norm_max(space, &x)?]
            .map(wide)
            .iter()
            .all(|norm| norm.is_nan())
    );
    fails(dot(space, &x, &nans::<T, 1>(space, [2], 0)?), ErrorKind::ShapeMismatch, &["`dot`", "[3]", "[2]"]);
    Ok(())
}

fn products<T: Number>(space: &ExecutionSpace, sizes: &[[usize; 3]]) -> Result<()> {
    let mut random = Rng::with_seed(2);
    for (case, &size @ [rows, depth, columns]) in sizes.iter().enumerate() {
        let [a, b, c, factors] =
            [rows * depth, depth * columns, rows * columns, 2].map(|len| noise::<T>(&mut random, len));
        let (ops, [alpha, beta]) = (
            [OPS[case % 3], OPS[(case + case / 3) % 3]],
            [factors[0], [factors[1], C::ZERO, C::ONE][case / 2 % 3]],
        );
        let (left, right) = (
            undone::<T>(space, ops[0], [rows, depth], random.usize(..3), &a)?,
            undone(space, ops[1], [depth, columns], random.usize(..3), &b)?,
        );
        let old = if beta == C::ZERO { vec![f64::NAN.into(); c.len()] } else { c.clone() };
        let expected =
            Vec::from_iter(product(&a, &b, size).iter().zip(&c).map(|(ab, c)| alpha * ab + beta * c));
        let (mut result, tolerance) =
            (view(space, [rows, columns], random.usize(..3), &old)?, 40.0 * epsilon::<T>());
        gemm(space, ops, narrow(alpha), &left, &right, narrow(beta), &mut result)?;
        assert_close(&read(&result)?, &expected, tolerance, (size, ops));

        if columns > 0 {
            // The first column, of vectors that lie in memory in reverse.
            let first = |all: &[C]| Vec::from_iter(all.iter().step_by(columns).rev().copied());
            let (x, mut y) =
                (view::<T, 1>(space, [depth], 2, &first(&b))?, view::<T, 1>(space, [rows], 0, &first(&old))?);
            let (x, mut reversed) = (x.slice((0..depth).rev())?, y.slice_mut((0..rows).rev())?);
            gemv(space, ops[0], narrow(alpha), &left, &x, narrow(beta), &mut reversed)?;
            assert_close(&read(&y)?, &first(&expected), 4.0 * tolerance, (size, "gemv"));

            let first = |all: &[C]| Vec::from_iter(all.iter().step_by(columns).copied());
            let (x, mut y) = (
                view::<T, 1>(space, [depth], random.usize(..3), &first(&b))?,
                view::<T, 1>(space, [rows], random.usize(..3), &first(&old))?,
            );
            gemv(space, ops[0], narrow(alpha), &left, &x, narrow(beta), &mut y)?;
            assert_close(&read(&y)?, &first(&expected), 4.0 * tolerance, (size, "gemv forwards"));
        }
    }
    Ok(())
}

const SIZES: [[usize; 3]; 9] = [
    [1, 1, 1],
    [3, 0, 2],
    [0, 4, 3],
    [2, 5, 0],
    [7, 11, 13],
    [5, 0, 1],
    [8, 3, 16],
    [37, 131, 41],
    [3, 700, 2],
];

on_every_space!(
    fn vector_operations_agree_with_loops(space: &ExecutionSpace) -> Result<()> {
        vectors::<f32>(space).and(vectors::<C>(space))
    }

    fn products_agree_with_loops(space: &ExecutionSpace) -> Result<()> {
        both_ways(space, || {
            products::<f64>(space, &SIZES).and(products::<C>(space, &SIZES))?;
            products::<f32>(space, &SIZES).and(products::<Complex<f32>>(space, &SIZES))
        })
    }

    fn each_factor_may_have_any_layout_and_operation(space: &ExecutionSpace) -> Result<()> {
        both_ways(space, || products::<C>(space, &[[[3, 4, 2]; 90], [[1, 3, 1]; 90]].concat()))
    }

    fn strides_may_be_negative_or_zero_and_a_zero_factor_ignores_nans(space: &ExecutionSpace) -> Result<()> {
        let (n, all) = (41, noise::<f64>(&mut Rng::with_seed(14), 41 * 41));
        let (a, mut c) = (view::<f64, 2>(space, [n, n], 0, &all)?, nans::<f64, 2>(space, [n, n], 0)?);
        let (row, back) =
            (View::from_slice(space, [n], &Vec::from_iter(all[..n].iter().map(|z| z.re)))?, || {
                ((0..n).rev(), (0..n).rev())
            });
        let rows = row.view().restride([n, n], [0, 1])?;
        gemm(space, [Op::Plain; 2], 1.0, &*a.slice(back())?, &rows, 0.0, &mut *c.slice_mut(back())?)?;
        let mut expected = product(&Vec::from_iter(all.iter().rev().copied()), &all[..n].repeat(n), [n; 3]);
        expected.reverse();
        gemm(space, [Op::Plain; 2], 0.0, &nans::<f64, 2>(space, [n, n], 0)?, &a, 1.0, &mut c)?;
        assert_close(&read(&c)?, &expected, 1e-14, ());
        Ok(())
    }

    /// A GPU has larger tiles for this.
    fn huge_products_agree_with_loops(space: &ExecutionSpace) -> Result<()> {
        both_ways(space, || products::<f64>(space, &[[1027, 14, 1029]]))
    }

    fn the_values_are_those_of_numpy(space: &ExecutionSpace) -> Result<()> {
        let (a, b) =
            (view::<C, 2>(space, [5, 5], 0, &waves(25, 0))?, view::<C, 2>(space, [5, 2], 1, &waves(10, 2))?);
        let mut c = nans::<C, 2>(space, [5, 2], 2)?;
        gemm(space, [Op::Adjoint, Op::Plain], C::ONE, &a, &b, C::ZERO, &mut c)?;
        assert_close(&read(&c)?, &numpy("adjoint_product"), 1e-14, ());
        let (x, y) = (view::<C, 1>(space, [5], 0, &waves(5, 1))?, view::<C, 1>(space, [5], 0, &waves(5, 3))?);
        assert_close(&[dot(space, &x, &y)?], &numpy("vdot"), 1e-14, ());
        assert_close(
            &[norm1(space, &x)?, norm2(space, &x)?, norm_max(space, &x)?].map(C::from),
            &numpy("norms"),
            1e-14,
            (),
        );

        let wrong = gemm(space, [Op::Plain, Op::Transpose], C::ONE, &a, &b, C::ZERO, &mut c);
        fails(wrong, ErrorKind::ShapeMismatch, &["`op(b)`", "[5, 5]", "[2, 5]"]);
        assert_close(&read(&c)?, &numpy("adjoint_product"), 1e-14, "unchanged");
        Ok(())
    }
);

/// It is large enough for faer to share out the work. The entries are small whole numbers, so every sum is exact.
#[test]
fn a_large_product_on_many_threads_agrees_with_loops() -> Result<()> {
    let (space, mut random, n) = (ExecutionSpace::open("threads:4")?, Rng::with_seed(3), 821);
    let [a, b, c, x] =
        [n * n, n * n, n * n, n].map(|len| Vec::from_iter((0..len).map(|_| f64::from(random.i8(-4..5)))));
    let [left, right, result] = [&a, &b, &c].map(|all| View::from_slice(&space, [n, n], all));
    let mut result = result?;
    gemm(&space, [Op::Plain; 2], 2.0, &left?, &right?, -3.0, &mut result)?;
    let times = |matrix: &[f64], x: &[f64]| {
        Vec::from_iter(matrix.chunks(n).map(|row| row.iter().zip(x).map(|(a, x)| a * x).sum::<f64>()))
    };
    let expected = times(&a, &times(&b, &x)).into_iter().zip(times(&c, &x)).map(|(ab, c)| 2.0 * ab - 3.0 * c);
    assert_eq!(times(&result.to_vec()?, &x), Vec::from_iter(expected));
    Ok(())
}
