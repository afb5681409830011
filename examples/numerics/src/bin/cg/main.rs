//! Conjugate gradients on a sparse matrix. `docs/reference/mini-apps.md` is the manual.

#![forbid(unsafe_code)]

#[cfg(feature = "hdf5")]
mod files;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Parser, value_parser};
use einkorn::ErrorKind;
use einkorn::prelude::*;
use einkorn_examples::{Backend, conclude, note};
use einkorn_numerics::solvers::Solver;
use einkorn_numerics::sparse::{Csr, read_triplets};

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

    #[cfg(feature = "hdf5")]
    #[command(flatten)]
    files: files::Files,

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
        (Some(path), _) => read(space, path)?,
        (None, n) => poisson(space, n.expect("one of the two is required").into())?,
    };
    let [n, _] = a.extents();
    note("cg", format_args!("{n} rows and {} entries on {space}", a.values().len()));

    // Unlike a vector of ones, this `b` has a component along every eigenvector. So the method cannot converge without
    // noticing a negative eigenvalue.
    let b = space
        .parallel_init("b", 0..n, View::<f64, 1>::uninit(space, [n])?, (), |i, ()| 2.0 + (i as f64).sin())?;
    let mut x = View::<f64, 1>::zeros(space, [n])?.labelled("x");
    #[cfg(feature = "hdf5")]
    options.files.restore(&mut x)?;
    let most = options.max_iterations.unwrap_or((10 * n).max(1000));
    let (mut solver, start) = (Solver::cg().tolerance(tolerance).max_iterations(most), Instant::now());
    let stalled = match solver.solve(space, &a, &b, &mut x) {
        Err(error) if error.kind() != ErrorKind::NoConvergence => return Err(error.into()),
        outcome => outcome.err(),
    };
    let (iterations, residual, seconds) =
        (solver.progress().iterations, solver.progress().residual, start.elapsed().as_secs_f64());
    #[cfg(feature = "hdf5")]
    options.files.save(&x, options.poisson)?;
    let printed = writeln!(
        io::stdout(),
        "Iterations: {iterations}\nTrue residual: {residual:.6e}\nSeconds: {seconds:.6}"
    );
    // Rounding may keep the true residual somewhat above the tolerance.
    match stalled.filter(|_| iterations == most || residual > 100.0 * tolerance) {
        Some(error) => Err(error.into()),
        None => Ok(printed?),
    }
}

/// The 7-point Laplacian on a cube of `n` points a side, with zeros around it.
fn poisson(space: &ExecutionSpace, n: usize) -> einkorn::Result<Csr<f64>> {
    let (rows, steps) = (n.pow(3), [n * n, n, 1]);
    let stencil = move |row: usize| {
        let below = steps.map(|step| (!(row / step).is_multiple_of(n)).then(|| row - step));
        let above = steps.map(|step| (row / step % n < n - 1).then(|| row + step));
        below.into_iter().chain([Some(row)]).chain(above.into_iter().rev()).flatten()
    };
    let len = 7 * rows - 6 * n * n;
    let (mut offsets, mut columns, mut values) =
        (View::zeros(space, [rows + 1])?, View::zeros(space, [len])?, View::zeros(space, [len])?);
    let args = (offsets.slice_mut(1..)?, columns.relaxed(), values.relaxed());
    space.parallel_scan(
        "entries",
        0..rows,
        args,
        Sum,
        0,
        move |row, _| stencil(row).count(),
        move |row, sum, (end, columns, values)| {
            *end = sum.inclusive as u32;
            for (k, column) in (sum.exclusive..).zip(stencil(row)) {
                columns.set(k, column as u32);
                values.set(k, if column == row { 6.0 } else { -1.0 });
            }
        },
    )?;
    Csr::from_rows(space, rows, &offsets, &columns, &values)
}

/// Reads a matrix, and refuses one that is plainly not positive definite. Rows and columns in messages count from one, as in the file.
fn read(space: &ExecutionSpace, path: &Path) -> Result<Csr<f64>> {
    let ([n, m], entries) = read_triplets::<f64>(path)?;
    let len = entries.len();
    ensure!(n == m && n > 0, "the matrix is {n} by {m}, and must be square and not empty");
    ensure!(len >= n, "the matrix is not positive definite: it has {n} rows, and only {len} entries");
    let a = Csr::from_triplets(space, [n, n], &View::from_slice(space, [len], &entries)?)?;
    let on_host = a.to_faer()?;
    for entry in on_host.triplet_iter() {
        let (row, column, value) = (entry.row + 1, entry.col + 1, *entry.val);
        let mirrored = on_host.get(entry.col, entry.row).copied().unwrap_or(0.0);
        ensure!(
            (value - mirrored).abs() <= 1e-12 * value.abs(),
            "the matrix is not symmetric, and so not positive definite: ({row}, {column}) is {value}, and ({column}, {row}) is {mirrored}"
        );
    }
    if let Some((i, value)) = a.diagonal(space)?.to_vec()?.into_iter().enumerate().find(|each| each.1 <= 0.0)
    {
        bail!("the matrix is not positive definite: row {} has {value} on the diagonal", i + 1);
    }
    Ok(a)
}
