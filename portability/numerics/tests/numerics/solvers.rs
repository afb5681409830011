//! The Krylov methods, by their residuals.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};
use einkorn_numerics::solvers::{Chebyshev, Jacobi, Solver};
use einkorn_numerics::{Complex, Number};
use fastrand::Rng;

use crate::sparse::{Entries, matrix};
use crate::support::*;

/// A chain whose diagonal varies. It is Hermitian and positive definite if it has no `drift`.
fn chain<T: Number>(n: usize, drift: f64) -> Entries {
    let (link, weight) = (C::new(-0.8, 0.5), |i: usize| (1 + i % 5) as f64);
    let beside =
        (1..n).flat_map(|i| [(i, i - 1, link * (1.0 + drift)), (i - 1, i, link.conj() * (1.0 - drift))]);
    let all = beside.chain((0..n).map(|i| (i, i, C::from(2.6))));
    all.map(|(i, j, z)| (i, j, wide(narrow::<T>(z * weight(i) * weight(j))))).collect()
}

fn residual(entries: &Entries, x: &[C], b: &[C]) -> f64 {
    let (mut r, norm) = (b.to_vec(), |all: &[C]| all.iter().fold(0.0, |norm, z| z.norm().hypot(norm)));
    entries.iter().for_each(|&(i, j, z)| r[i] -= z * x[j]);
    norm(&r) / norm(b)
}

fn methods<T: Number>(space: &ExecutionSpace, tolerance: f64) -> Result<()> {
    let (mut random, n) = (Rng::with_seed(8), 41);
    for (method, drift) in
        [(Solver::cg as fn() -> _, 0.0), (Solver::bicgstab, 0.3), (|| Solver::gmres(11), 0.3)]
    {
        // The squares of these overflow.
        let b = Vec::from_iter(
            noise::<T>(&mut random, n)
                .into_iter()
                .map(|z| z * if size_of::<T::Real>() == 4 { 2_f64.powi(70) } else { 2_f64.powi(600) }),
        );
        let (entries, sides) = (chain::<T>(n, drift), view::<T, 1>(space, [n], 2, &b)?);
        let (a, mut iterations) = (matrix::<T>(space, [n, n], &entries)?, Vec::new());
        for preconditioner in 0..if drift == 0.0 { 3 } else { 2 } {
            let solver: Solver<'_, T> = method();
            let mut solver = match preconditioner {
                0 => solver,
                1 => solver.preconditioner(Jacobi::new(space, &a.diagonal(space)?)?),
                _ => solver.preconditioner(Chebyshev::of(space, &a, 3)?),
            }
            .tolerance(tolerance);
            let mut x = view::<T, 1>(space, [n], 2, &noise::<T>(&mut random, n))?;
            let progress = solver.solve(space, &a, &sides, &mut x)?;
            let found = residual(&entries, &read(&x)?, &b);
            assert!(
                progress.residual <= tolerance && (found - progress.residual).abs() < 50.0 * epsilon::<T>(),
                "{solver:?}: {found}, {progress:?}"
            );
            assert_eq!(solver.solve(space, &a, &sides, &mut x)?.iterations, 0);
            iterations.push(progress.iterations);
        }
        assert!(iterations.is_sorted_by(|a, b| a > b), "{iterations:?}");
    }
    Ok(())
}

on_every_space!(
    fn each_method_converges_and_faster_with_a_preconditioner(space: &ExecutionSpace) -> Result<()> {
        methods::<f64>(space, 1e-9).and(methods::<Complex<f32>>(space, 1e-4))
    }

    /// With `k` distinct eigenvalues, the solution lies in the Krylov space of dimension `k`.
    fn the_iterations_are_those_of_the_theory(space: &ExecutionSpace) -> Result<()> {
        for (n, k) in [(0, 0), (1, 1), (23, 4)] {
            let a = matrix::<f64>(
                space,
                [n, n],
                &Vec::from_iter((0..n).map(|i| (i, i, C::from((1 + i % k) as f64)))),
            )?;
            for mut solver in [Solver::cg(), Solver::bicgstab(), Solver::gmres(30)] {
                let (b, mut x) = (
                    view::<f64, 1>(space, [n], 0, &vec![C::ONE; n])?,
                    view::<f64, 1>(space, [n], 0, &vec![C::ZERO; n])?,
                );
                assert_eq!(solver.solve(space, &a, &b, &mut x)?.iterations, k, "{solver:?}");
            }
        }
        Ok(())
    }

    fn a_failure_says_why(space: &ExecutionSpace) -> Result<()> {
        let run = |solver: &mut Solver<'_, f64>, n: usize, entries: &Entries| {
            let (b, mut x) = (
                view::<f64, 1>(space, [n], 0, &waves(n, 1))?,
                view::<f64, 1>(space, [n], 0, &vec![C::ZERO; n])?,
            );
            let outcome = solver.solve(space, &matrix::<f64>(space, [n, n], entries)?, &b, &mut x);
            assert!(x.to_vec()?.iter().all(|x| x.is_finite()));
            outcome
        };
        let diagonal =
            |all: &[f64]| Entries::from_iter(all.iter().enumerate().map(|(i, &x)| (i, i, C::from(x))));
        fails(
            run(&mut Solver::cg(), 2, &diagonal(&[1.0, -1.0])),
            ErrorKind::Indefinite,
            &["the matrix is not positive definite"],
        );
        for new in [Solver::cg, Solver::bicgstab, || Solver::gmres(5)] {
            let mut solver = new().max_iterations(3);
            fails(
                run(&mut solver, 30, &chain::<f64>(30, 0.0)),
                ErrorKind::NoConvergence,
                &["in 3 iterations"],
            );
            assert_eq!(solver.progress().iterations, 3);
            fails(
                run(&mut new().tolerance(1e-30), 7, &chain::<f64>(7, 0.0)),
                ErrorKind::NoConvergence,
                &["stays at"],
            );
            fails(run(&mut new(), 2, &diagonal(&[1.0, f64::NAN])), ErrorKind::NotFinite, &["NaN"]);
            fails(
                run(&mut new().tolerance(0.0), 1, &diagonal(&[1.0])),
                ErrorKind::InvalidArgument,
                &["tolerance"],
            );
        }
        for mut solver in [Solver::bicgstab(), Solver::gmres(5)] {
            fails(run(&mut solver, 2, &diagonal(&[1.0, 0.0])), ErrorKind::NoConvergence, &["singular"]);
        }
        fails(
            Jacobi::new(space, &View::from_slice(space, [2], &[1.0, 0.0])?),
            ErrorKind::Singular,
            &["0 in row 1"],
        );
        Ok(())
    }
);

/// In `f32`, the last cycle of GMRES often claims a little more than it has reached.
#[test]
fn a_near_miss_is_no_failure_and_an_overflow_no_success() -> Result<()> {
    let (space, filled) = (&ExecutionSpace::open("serial")?, |space, n, value| {
        view::<Complex<f32>, 1>(space, [n], 0, &vec![value; n])
    });
    for n in 40..70 {
        let beside = (1..n).flat_map(|i| [(i, i - 1, -C::ONE), (i - 1, i, -C::ONE)]);
        let a = matrix::<Complex<f32>>(
            space,
            [n, n],
            &Vec::from_iter(beside.chain((0..n).map(|i| (i, i, C::from(2.0))))),
        )?;
        Solver::gmres(10).solve(space, &a, &filled(space, n, C::ONE)?, &mut filled(space, n, C::ZERO)?)?;
        let outcome =
            Solver::cg().solve(space, &a, &filled(space, n, 3e38.into())?, &mut filled(space, n, C::ZERO)?);
        fails(outcome, ErrorKind::NotFinite, &["right-hand side"]);
    }
    Ok(())
}

/// Each rank has some rows of a chain, and the first has none.
#[cfg(feature = "mpi")]
#[test]
fn ranks_share_a_system() {
    if !einkorn_testing::is_child() {
        let (mut job, alone) = (crate::mpirun::mpirun(3), einkorn_testing::child());
        job.arg(alone.get_program())
            .args(alone.get_args())
            .envs(alone.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = job.output().unwrap();
        return assert!(output.status.success(), "{}", einkorn_testing::printed(&output));
    }
    einkorn::mpi::run(|world| {
        let (n, own) = (20, [0..0, 0..7, 7..20][world.rank()].clone());
        let (entries, b) = (chain::<f64>(n, 0.0), real_parts(&waves(n, 1)));
        let rows = Vec::from_iter(
            entries.iter().filter(|each| own.contains(&each.0)).map(|&(i, j, z)| (i - own.start, j, z)),
        );
        for (space, new) in [
            ("serial", Solver::cg as fn() -> _),
            ("emulator", Solver::bicgstab),
            ("emulator", || Solver::gmres(9)),
        ] {
            let space = &ExecutionSpace::open(space)?;
            let (a, mut all) =
                (matrix::<f64>(space, [own.len(), n], &rows)?, View::<f64, 1>::zeros(space, [n])?);
            let mut gather = |x: &Span<f64, 1>| {
                all.fill(0.0)?;
                deep_copy(&mut *all.slice_mut(own.clone())?, x)?;
                world
                    .all_reduce(&mut all, Sum)
                    .and_then(|()| View::<f64, 1>::uninit(space, [n])?.copy_from(&all))
            };
            let (side, mut x) = (
                view::<f64, 1>(space, [own.len()], 0, &b[own.clone()])?,
                view::<f64, 1>(space, [own.len()], 0, &b[own.clone()])?,
            );
            let rows = einkorn_numerics::solvers::operator(|space, x, y| {
                a.multiply(space, 1.0, &gather(x)?, 0.0, y)
            });
            let solver: Solver<'_, f64> = new();
            solver.over(world).tolerance(1e-10).solve(space, rows, &side, &mut x)?;
            let whole = gather(&View::<f64, 1>::uninit(space, x.extents())?.copy_from(&x)?)?;
            assert!(residual(&entries, &read(&whole)?, &b) < 1.1e-10);
        }
        Result::Ok(())
    });
}
