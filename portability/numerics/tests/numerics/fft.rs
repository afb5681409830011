//! Fourier transforms, against their definition and against NumPy.

use std::f64::consts::TAU;

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::fft::{Fft, Precision, RealFft};
use einkorn_numerics::{Complex, Number, without_vendor_libraries};
use fastrand::Rng;

use crate::support::*;

/// One frequency along an axis, as a plain sum.
fn by_definition(x: &[C], extents: [usize; 3], axis: usize, at: usize) -> C {
    let (n, inner) = (extents[axis], extents[axis + 1..].iter().product::<usize>());
    let k = at / inner % n;
    (0..n).map(|j| x[at - k * inner + j * inner] * C::cis(-TAU * (j * k % n) as f64 / n as f64)).sum()
}

fn transformed(x: &[C], extents: [usize; 3], axes: &[usize]) -> Vec<C> {
    axes.iter()
        .fold(x.to_vec(), |x, &axis| (0..x.len()).map(|at| by_definition(&x, extents, axis, at)).collect())
}

/// They have each radix, primes, two passes, tiles that are not full, and nothing to do.
const CASES: [([usize; 3], &[usize]); 15] = [
    ([1, 1, 1], &[0, 1, 2]),
    ([0, 4, 2], &[1]),
    ([3, 2, 2], &[2]),
    ([5, 6, 7], &[0, 1, 2]),
    ([16, 2, 9], &[2, 0]),
    ([2, 64, 19], &[1]),
    ([13, 2, 22], &[0, 2]),
    ([2, 1, 420], &[2]),
    ([3, 1, 512], &[2]),
    ([1, 256, 9], &[1]),
    ([1, 1050, 2], &[1]),
    ([1, 1, 263], &[2]),
    ([4, 3, 5], &[1, 0]),
    ([3, 1, 4], &[0, 1, 2]),
    ([2, 3, 5], &[1, 2]),
];

fn complex<R: Precision>(space: &ExecutionSpace) -> Result<()>
where
    Complex<R>: Number,
{
    let (mut random, tolerance) = (Rng::with_seed(9), 40.0 * epsilon::<R>());
    for (case, (extents, axes)) in CASES.into_iter().chain([([2, 3, 1], &[][..])]).enumerate() {
        let x = noise::<Complex<R>>(&mut random, extents.iter().product());
        let (mut plan, expected) = (Fft::<R, 3>::new(space, extents, axes)?, transformed(&x, extents, axes));
        let (mut from, mut to) =
            (view(space, extents, case % 3, &x)?, nans(space, extents, (case + case / 3) % 3)?);
        plan.forward(&from, &mut to)?;
        assert_eq!(read(&from)?, x);
        assert_close(&read(&to)?, &expected, tolerance, extents);
        plan.forward_in_place(&mut from)?;
        assert_close(&read(&from)?, &expected, tolerance, extents);
        plan.inverse_in_place(&mut to)?;
        assert_close(&read(&to)?, &x, tolerance, extents);
        plan.inverse(&from, &mut to)?;
        assert_close(&read(&to)?, &x, tolerance, extents);
    }
    Ok(())
}

fn real<R: Precision>(space: &ExecutionSpace) -> Result<()>
where
    Complex<R>: Number,
{
    let (mut random, tolerance) = (Rng::with_seed(10), 40.0 * epsilon::<R>());
    for (case, (extents, axes)) in CASES.into_iter().enumerate().chain(CASES.map(|row_major| (0, row_major)))
    {
        let (x, mut plan) =
            (noise::<R>(&mut random, extents.iter().product()), RealFft::<R, 3>::new(space, extents, axes)?);
        let axis = axes[axes.len() - 1];
        let (n, inner) = (extents[axis], extents[axis + 1..].iter().product::<usize>());
        let expected =
            transformed(&x, extents, axes).into_iter().enumerate().filter(|(at, _)| at / inner % n <= n / 2);
        let (mut spectrum, mut back) =
            (nans(space, plan.spectrum_extents(), case % 3)?, nans::<R, 3>(space, extents, 2 - case % 3)?);
        plan.forward(&view::<R, 3>(space, extents, case / 2 % 3, &x)?, &mut spectrum)?;
        plan.inverse(&spectrum, &mut back)?;
        assert_close(&read(&spectrum)?, &Vec::from_iter(expected.map(|each| each.1)), tolerance, extents);
        assert_close(&read(&back)?, &x, tolerance, extents);
    }
    Ok(())
}

on_every_space!(
    fn complex_transforms_are_their_sums(space: &ExecutionSpace) -> Result<()> {
        both_ways(space, || complex::<f64>(space).and(complex::<f32>(space)))
    }

    fn real_transforms_are_their_sums(space: &ExecutionSpace) -> Result<()> {
        both_ways(space, || real::<f64>(space).and(real::<f32>(space)))
    }

    fn a_plan_outlives_a_panic_before_it(space: &ExecutionSpace) -> Result<()> {
        let (mut plan, x) =
            (RealFft::new(space, [1, 1, 22], &[2])?, view::<f64, 3>(space, [1, 1, 22], 0, &[C::ONE; 22])?);
        let mut spectrum = nans::<C, 3>(space, [1, 1, 12], 0)?;
        plan.forward(&x, &mut spectrum)?;
        let launches = space
            .parallel_for("bad", 0..1, (), |_, ()| panic!("no luck"))
            .and_then(|()| plan.forward(&x, &mut spectrum));
        fails(launches.and_then(|()| space.fence()), ErrorKind::Panic, &["no luck"]);
        spectrum.fill(C::ZERO)?;
        plan.forward(&x, &mut spectrum)?;
        assert_close(&read(&spectrum)?[..2], &[22.0.into(), C::ZERO], 1e-14, ());
        Ok(())
    }

    /// It takes three passes.
    fn huge_lines_are_their_sums(space: &ExecutionSpace) -> Result<()> {
        let (extents, mut random) = ([1, 1, 7_usize.pow(5) * 9], Rng::with_seed(11));
        let x = noise::<Complex<f32>>(&mut random, extents[2]);
        let mut y = view(space, extents, 0, &x)?;
        without_vendor_libraries(|| Fft::<f32, 3>::new(space, extents, &[2]))?.forward_in_place(&mut y)?;
        let (y, some) = (read(&y)?, [(); 8].map(|()| random.usize(..extents[2])));
        assert_close(&some.map(|k| y[k]), &some.map(|k| by_definition(&x, extents, 2, k)), 1e-5, ());
        Ok(())
    }

    fn the_conventions_are_those_of_numpy(space: &ExecutionSpace) -> Result<()> {
        let (mut x, mut y) = (
            view::<C, 3>(space, [2, 3, 4], 0, &waves(24, 4))?,
            view::<C, 3>(space, [1, 11, 1], 0, &waves(11, 5))?,
        );
        Fft::new(space, [2, 3, 4], &[0, 2])?.forward_in_place(&mut x)?;
        Fft::new(space, [1, 11, 1], &[1])?.inverse_in_place(&mut y)?;
        assert_close(&read(&x)?, &numpy("fftn"), 1e-14, ());
        assert_close(&read(&y)?, &numpy("ifft"), 1e-14, ());
        let mut spectrum = nans::<C, 3>(space, [3, 2, 3], 0)?;
        RealFft::new(space, [4, 2, 3], &[2, 0])?
            .forward(&view::<f64, 3>(space, [4, 2, 3], 0, &waves(24, 6))?, &mut spectrum)?;
        assert_close(&read(&spectrum)?, &numpy("rfftn"), 1e-14, ());
        // This is the spectrum of no real signal.
        for (n, name) in [(4, "irfftn_even"), (5, "irfftn_odd")] {
            let mut x = nans::<f64, 3>(space, [1, 3, n], 0)?;
            RealFft::new(space, [1, 3, n], &[1, 2])?
                .inverse(&view::<C, 3>(space, [1, 3, 3], 0, &waves(9, 7))?, &mut x)?;
            assert_close(&read(&x)?, &numpy(name), 1e-14, ());
        }

        fails(
            Fft::new(space, [2, 3, 5], &[0])?.forward_in_place(&mut x),
            ErrorKind::ShapeMismatch,
            &["[2, 3, 5]", "[2, 3, 4]"],
        );
        for (axes, words) in [
            (&[3][..], "below the rank"),
            (&[0, 0], "distinct"),
            (&[1], "axis 1 has 0"),
            (&[], "needs an axis"),
        ] {
            fails(RealFft::<f64, 3>::new(space, [2, 0, 2], axes), ErrorKind::ShapeMismatch, &[words]);
        }
        Ok(())
    }
);
