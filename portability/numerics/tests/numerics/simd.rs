//! SIMD types, against their scalar forms.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Real, Result};
use einkorn_numerics::simd::Simd;
use fastrand::Rng;

use crate::support::fails;

/// Special values, any bits, and numbers of moderate sizes, some of them beside the multiples of π / 2 and beside one.
fn arguments<R: Real>(len: usize) -> Vec<R> {
    let mut random = Rng::with_seed(12);
    let special = [
        0.0,
        -0.0,
        1.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        5e-324,
        1e-44,
        709.7,
        -745.0,
        88.7,
        -103.0,
    ];
    let others = (0..).map(|k| match k % 5 {
        0 if size_of::<R>() == 4 => f32::from_bits(random.u32(..)).into(),
        0 => f64::from_bits(random.u64(..)),
        1 => f64::from(random.i32(-600_000..600_000) >> random.u32(..16)) * std::f64::consts::FRAC_PI_2,
        2 => 1.0 + (random.f64() - 0.5) * 0.5_f64.powi(random.i32(0..30)),
        _ => (random.f64() - 0.5) * 2_f64.powi(random.i32(-3..22)),
    });
    special.into_iter().chain(others).map(R::of).take(len).collect()
}

fn maths<R: Real, const N: usize>(space: &ExecutionSpace) -> Result<()> {
    let len = if space.name().starts_with("emulator") { 500 } else { 20_000 };
    let host = Vec::from_iter(arguments::<R>(len * N).as_chunks::<N>().0.iter().map(|&lanes| Simd(lanes)));
    let all = |x: Simd<R, N>| [x.exp(), x.ln(), x.sin(), x.cos()];
    let x = View::from_slice(space, [len], &host)?;
    let found = space
        .parallel_init("maths", 0..len, View::<_, 1>::uninit(space, [len])?, &x, move |i, x| all(x[i]))?
        .to_vec()?;
    for (x, found) in host.into_iter().zip(found) {
        for (function, lane) in (0..4).flat_map(|function| (0..N).map(move |lane| (function, lane))) {
            let (found, exact) =
                (found[function][lane], [f64::exp, f64::ln, f64::sin, f64::cos][function](x[lane].into()));
            let ulp = (R::of(exact).abs().max(R::min_positive_value()).into().log2().floor()).exp2()
                * R::epsilon().into();
            let is_same =
                found.integer_decode() == R::of(exact).integer_decode() || found.is_nan() && exact.is_nan();
            let is_near = exact != 0.0 && (found.into() - exact).abs() <= 2.0 * ulp;
            assert!(is_same || is_near, "function {function} of {:e} is {found:e}, not {exact:e}", x[lane]);
            // Only far from zero do `sin` and `cos` come from a back end's own library.
            let on_host = all(x)[function][lane];
            assert!(
                found == on_host || found.is_nan() || function > 1 && x[lane].abs() > R::of(6e3),
                "{function} of {:e}",
                x[lane]
            );
        }
    }
    Ok(())
}

on_every_space!(
    fn the_maths_functions_are_within_two_ulps(space: &ExecutionSpace) -> Result<()> {
        maths::<f64, 4>(space).and(maths::<f32, 3>(space))
    }

    fn masks_gathers_and_tails_agree_with_a_loop(space: &ExecutionSpace) -> Result<()> {
        let (n, mut random) = (103, Rng::with_seed(13));
        let (table, picks) =
            (Vec::from_iter((0..10).map(f64::from)), Vec::from_iter((0..n).map(|_| random.i32(-3..13))));
        let (x, indices, mut y) = (
            View::from_slice(space, [10], &table)?,
            View::from_slice(space, [n], &picks)?,
            View::zeros(space, [n])?,
        );
        let mut totals = View::<Simd<f64, 8>, 1>::zeros(space, [1])?;
        let args = (&x, &indices, y.chunks_mut(8), totals.scatter_add());
        let count = space.parallel_reduce(
            "look up",
            0..n.div_ceil(8),
            args,
            Sum,
            |i, (x, indices, mut y, totals)| {
                let k = Simd::<i32, 8>::load_or(indices, 8 * i, -1);
                let is_inside = k.simd_ge(Simd::splat(0)) & !k.simd_gt(Simd::splat(9));
                let mut value =
                    1.0 - Simd::gather_where(x, k, is_inside, Simd::splat(-1.0)) * Simd::gather(x, k & 7);
                value /= 2.0;
                is_inside.select(value.abs().sqrt(), -value).store_some(&mut y, 0);
                totals.add(0, is_inside.select(k.map(f64::from), Simd::splat(0.0)));
                is_inside.count()
            },
        )?;
        let is_inside = |k: &&i32| (0..10).contains(*k);
        let scalar = |k: &i32| {
            if is_inside(&k) {
                (f64::from(1 - k * (k & 7)) / 2.0).abs().sqrt()
            } else {
                f64::from(1 + (k & 7)) / -2.0
            }
        };
        assert_eq!(y.to_vec()?, Vec::from_iter(picks.iter().map(scalar)));
        assert_eq!(count, picks.iter().filter(is_inside).count());
        assert_eq!(
            totals.to_vec()?[0].reduce(|a, b| a + b),
            f64::from(picks.iter().filter(is_inside).sum::<i32>())
        );
        fails(
            space.parallel_reduce("beyond", 0..1, &x, Sum, |_, x| Simd::<f64, 8>::load(x, 3)),
            ErrorKind::Panic,
            &[file!()],
        );
        Ok(())
    }
);
