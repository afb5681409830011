//! Conjugate gradients on a sparse matrix. `docs/reference/mini-apps.md` is the manual.

#![forbid(unsafe_code)]

mod market;
mod matrix;
mod solver;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Parser, value_parser};
use einkorn::prelude::*;
use einkorn_examples::{Backend, conclude, note};

use matrix::Matrix;
use solver::{BATCH, Solver};

/// Solves A x = b by conjugate gradients, for a symmetric positive definite A and b[i] = 2 + sin(i).
#[derive(Parser)]
#[command(name = "cg", version, group = ArgGroup::new("matrix").required(true))]
struct Options {
    /// A Matrix Market file: general or symmetric; real, integer or pattern
    #[arg(group = "matrix")]
    file: Option<PathBuf>,

    /// The 7-point Laplacian on N^3 points, in place of a file
    #[arg(long, value_name = "N", group = "matrix", value_parser = value_parser!(u16).range(1..=849))]
    poisson: Option<u16>,

    /// The residual to reach, relative to b
    #[arg(long, default_value_t = 1e-8)]
    tolerance: f64,

    /// The most iterations [default: ten for each row, and at least 1000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,

    #[command(flatten)]
    backend: Backend,
}

fn main() -> ExitCode {
    conclude("cg", run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let tolerance = options.tolerance;
    ensure!(0.0 < tolerance && tolerance < 1.0, "the tolerance must lie between 0 and 1, and is {tolerance}");
    let space = &options.backend.open()?;
    let a = match (&options.file, options.poisson) {
        (Some(path), _) => market::read(space, path)?,
        (None, n) => Matrix::poisson(space, n.expect("one of the two is required").into())?,
    };
    let n = a.rows();
    note("cg", format_args!("{n} rows and {} entries on {space}", a.values.len()));

    // Unlike a vector of ones, this `b` has a component along every eigenvector. So the method cannot converge without
    // noticing a negative eigenvalue.
    let b = space.parallel_init("b", 0..n, View::uninit(space, [n])?, (), |i, ()| 2.0 + (i as f64).sin())?;
    let mut x = View::zeros(space, [n])?.labelled("x");
    let norm = space.parallel_reduce("norm", 0..n, &b, Sum, |i, b| b[i] * b[i])?.sqrt();
    let (start, most) = (Instant::now(), options.max_iterations.unwrap_or((10 * n).max(1000)));
    let (iterations, has_converged) = solve(space, &a, &b, &mut x, (tolerance * norm).powi(2), most)?;
    let seconds = start.elapsed().as_secs_f64();

    let (mut ax, mut unused) = (View::zeros(space, [n])?, View::zeros(space, [])?);
    a.multiply(space, &x, &mut ax, &mut unused)?;
    let miss = space.parallel_reduce("miss", 0..n, (&b, &ax), Sum, |i, (b, ax)| (b[i] - ax[i]).powi(2))?;
    let residual = miss.sqrt() / norm;
    let printed = writeln!(
        io::stdout(),
        "Iterations: {iterations}\nTrue residual: {residual:.6e}\nSeconds: {seconds:.6}"
    );
    ensure!(has_converged, "no convergence in {iterations} iterations");
    ensure!(
        residual <= 100.0 * tolerance,
        "rounding keeps the true residual far above the tolerance: that is too small, or the matrix is nearly singular"
    );
    Ok(printed?)
}

/// Iterates until `r · r` reaches `goal`. Returns the number of iterations, and whether the goal was reached.
fn solve(
    space: &ExecutionSpace,
    a: &Matrix,
    b: &View<f64, 1>,
    x: &mut View<f64, 1>,
    goal: f64,
    most: usize,
) -> Result<(usize, bool)> {
    let _region = einkorn::profile::region("solve");
    let mut solver = Solver::new(space, a.rows())?;
    solver.start(space, b, x)?;
    for first in (0..most).step_by(BATCH) {
        let count = BATCH.min(most - first);
        solver.iterate(space, a, x, count, goal)?;
        let (squares, curvatures) = (solver.squares.to_vec()?, solver.curvatures.to_vec()?);
        for k in 0..count {
            let (iteration, curvature, square) = (first + k + 1, curvatures[k], squares[k + 1]);
            ensure!(
                curvature > 0.0 || curvature.is_nan(),
                "the matrix is not positive definite: p'Ap is {curvature:e} in iteration {iteration}"
            );
            ensure!(
                curvature.is_finite() && square.is_finite(),
                "iteration {iteration} overflows: the matrix is not positive definite, or its entries are too large"
            );
            if square <= goal {
                return Ok((iteration, true));
            }
        }
    }
    Ok((most, false))
}
