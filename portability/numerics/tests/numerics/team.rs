//! What the batches do not reach of the functions for a team.

use einkorn::prelude::*;
use einkorn::{Result, Scratch};
use einkorn_numerics::small::{Breakdown, Triangle};
use einkorn_numerics::team as together;
use fastrand::Rng;

use crate::support::*;

on_every_space!(
    fn vectors_multiply_and_solve_with_several_sides(space: &ExecutionSpace) -> Result<()> {
        let (mut random, n) = (Rng::with_seed(5), 7);
        let (a, b) = (
            masked(&noise::<C>(&mut random, 5 * n * n), n, 0.0, |i, j| j >= i),
            noise::<C>(&mut random, 5 * n * 3),
        );
        let (matrices, sides) =
            (view::<C, 3>(space, [5, n, n], 0, &a)?, view::<C, 3>(space, [5, n, 3], 1, &b)?);
        let mut x = nans::<C, 3>(space, [5, n, 3], 2)?;
        let (teams, args) =
            (Teams::new([0..1, 0..1, 0..1]).vector_length(4), (&matrices, &sides, x.chunks_mut([5, n, 3])));
        space.team_for("vectors", teams, args, move |team, _, (a, b, mut x), ()| {
            team.vectors().for_each([0..5, 0..1, 0..1], x.chunks_mut([1, n, 3]), |vector, [s, ..], mut x| {
                let (a, mut x) = (a.slice((s, .., ..)), x.slice_mut((0, .., ..)));
                together::gemm(vector, C::I, &a, &b.slice((s, .., ..)), C::ZERO, &mut x);
                together::solve_triangular(vector, Triangle::Upper, &a, &mut x).unwrap();
            });
        })?;
        assert_close(&read(&x)?, &Vec::from_iter(b.iter().map(|b| b * C::I)), 1e-11, ());
        Ok(())
    }

    fn a_team_of_several_warps_factorises_in_its_scratch(space: &ExecutionSpace) -> Result<()> {
        let (mut random, n) = (Rng::with_seed(7), 19);
        let (general, b) = (noise::<f64>(&mut random, n * n), noise::<f64>(&mut random, n));
        let matrices = [definite::<f64>(&general, n), general];
        let a = view::<f64, 3>(space, [2, n, n], 0, &matrices.concat())?;
        let mut x = view::<f64, 2>(space, [2, n], 0, &b.repeat(2))?;
        let scratch = (Scratch::<f64, 2>::new([n, n]), Scratch::<u32, 1>::new([n]));
        let teams = Teams::new((0..2).block_size::<128>()).scratch(scratch);
        space.team_for("factors", teams, (&a, x.lanes_mut(1)), move |team, s, (a, mut x), scratch| {
            let (mut factors, mut pivots) = scratch;
            team.for_each([0..n, 0..n], &mut factors, |[i, j], own| *own = a[[s, i, j]]);
            if s == 0 {
                together::cholesky(team, &mut factors).unwrap();
                together::cholesky_solve(team, &factors.as_read(), &mut x);
            } else {
                together::lu(team, &mut factors, &mut pivots).unwrap();
                together::lu_solve(team, &factors.as_read(), &pivots.as_read(), &mut x);
            }
        })?;
        for (a, x) in matrices.iter().zip(read(&x)?.chunks(n)) {
            assert_solves::<f64>(a, x, &b, n, ());
        }
        Ok(())
    }

    fn banded_systems_have_small_residuals(space: &ExecutionSpace) -> Result<()> {
        let mut random = Rng::with_seed(6);
        // The last number is added to the diagonal. With 3 the matrix is dominant, and with a NaN a row is zero.
        let cases = [
            (0, 1, 3.0),
            (1, 1, 3.0),
            (2, 1, 3.0),
            (8, 1, 3.0),
            (67, 1, 3.0),
            (9, 1, 0.0),
            (1, 3, 0.0),
            (4, 3, 0.0),
            (3, 2, f64::NAN),
        ];
        for (blocks, m, shift) in cases {
            let rows = blocks * m;
            let (mut parts, b) =
                ([(); 3].map(|()| noise::<f64>(&mut random, rows * m)), noise::<f64>(&mut random, rows * 2));
            match shift.is_nan() {
                true => parts.iter_mut().for_each(|part| part[2 * m..3 * m].fill(C::ZERO)),
                false => parts[1].iter_mut().for_each(|z| *z += shift),
            }
            let whole = unband([&parts[0], &parts[1], &parts[2]], rows, m);
            let [mut lower, mut middle, mut upper] =
                parts.map(|part| view::<f64, 3>(space, [1, rows, m], 0, &part).unwrap());
            let mut x = view::<f64, 3>(space, [1, rows, 2], 0, &b)?;
            let args = (
                lower.blocks_mut::<2>(),
                middle.blocks_mut::<2>(),
                upper.blocks_mut::<2>(),
                x.blocks_mut::<2>(),
            );
            let teams = Teams::new((0..1).block_size::<64>());
            let singular = space.team_reduce(
                "banded",
                teams,
                args,
                Sum,
                |team, _, (mut lower, mut middle, mut upper, mut x), ()| {
                    let outcome =
                        together::solve_tridiagonal(team, (&mut lower, &mut middle, &mut upper), &mut x);
                    u32::from(matches!(outcome, Err(Breakdown::Singular(_))))
                },
            )?;
            assert_eq!(singular, u32::from(shift.is_nan()));
            if singular == 0 {
                assert_solves::<f64>(&whole, &read(&x)?, &b, rows, (blocks, m));
            }
        }
        Ok(())
    }
);
