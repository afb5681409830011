//! Compressible gas dynamics on a grid that MPI may divide. `docs/reference/mini-apps.md` is the manual.

#![forbid(unsafe_code)]

#[cfg_attr(feature = "mpi", path = "ranks.rs")]
#[cfg_attr(not(feature = "mpi"), path = "alone.rs")]
mod domain;
#[cfg(feature = "hdf5")]
mod files;
mod output;
mod problem;
mod scheme;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use einkorn::prelude::*;
use einkorn_examples::{Backend, conclude, gas, note};

use domain::Domain;
use problem::Problem;
use scheme::{EOS, GHOSTS, State};

/// Solves the Euler equations of an ideal gas in two dimensions. With the feature `mpi`, it runs under mpirun, and
/// with `hdf5` it has checkpoints.
#[derive(Parser)]
#[command(name = "hydro", version)]
struct Options {
    /// The problem
    #[arg(ignore_case = true, default_value = "sod")]
    problem: Problem,

    /// The cells along x
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u16).range(4..=16000))]
    cells: u16,

    /// The time at which to stop [default: 0.2 for sod, 2 for kh]
    #[arg(long)]
    time: Option<f64>,

    /// Stops after step N, if that comes sooner
    #[arg(long, value_name = "N")]
    steps: Option<u64>,

    /// Writes a picture of the last density
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,

    /// Writes the last density, momenta and energy, as an array of the shape (4, y, x)
    #[arg(long, value_name = "FILE")]
    npy: Option<PathBuf>,

    #[cfg(feature = "hdf5")]
    #[command(flatten)]
    files: einkorn_examples::Files,

    #[command(flatten)]
    backend: Backend,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    time: f64,
    steps: u64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let extents = options.problem.extents(options.cells.into());
    conclude(
        "hydro",
        domain::run(extents, options.problem.is_periodic(), |domain| run(&options, extents, domain)),
    )
}

fn run(options: &Options, extents: [usize; 2], domain: &Domain) -> Result<()> {
    let (problem, width) = (options.problem, 1.0 / extents[1] as f64);
    let end = options.time.unwrap_or(problem.end());
    ensure!(end.is_finite() && end >= 0.0, "the time must be finite and not negative, and is {end}");
    let (space, own) = (&options.backend.open()?, domain.own());
    if domain.is_first() {
        options.png.iter().chain(&options.npy).try_for_each(|path| output::check(path))?;
        note("hydro", format_args!("{} by {} cells on {space}", extents[1], extents[0]));
    }

    let cells = own.clone().map(|range| range.len());
    let (mut state, mut halfway) = (State::new(space, cells)?, State::new(space, cells)?);
    // The host computes the initial state, so that every back end starts from the same bits.
    let centre = |index: usize| (index as f64 + 0.5) * width;
    let row = |y| {
        own[1].clone().map(move |x| scheme::components(problem.start(centre(x), centre(y)).conserved(EOS)))
    };
    let (start, all): (Vec<_>, _) = (own[0].clone().flat_map(row).collect(), state.cells());
    for (k, field) in state.fields().into_iter().enumerate() {
        field
            .slice_mut(all.clone())?
            .copy_from_slice(&start.iter().map(|cell| cell[k]).collect::<Vec<_>>())?;
    }

    let is_open =
        [own[1].start == 0, own[1].end == extents[1]].map(|is_end| is_end && !problem.is_periodic()[1]);
    let mut progress = Progress::default();
    #[cfg(feature = "hdf5")]
    files::restore(options, domain, &mut state, &mut progress)?;
    let (first, clock) = (progress.steps, Instant::now());
    loop {
        let Progress { time, steps } = progress;
        let _region = einkorn::profile::region("step");
        let stable = width * domain.least(scheme::stable_ratio(space, &state)?)?;
        ensure!(stable > 0.0, "a density or a pressure is no longer positive at time {time}");
        if time >= end || options.steps.is_some_and(|last| steps >= last) {
            break;
        }
        let step = stable.min(end - time);
        advance(space, domain, is_open, &mut state, &mut halfway, 0.0, step / width)?;
        advance(space, domain, is_open, &mut halfway, &mut state, 0.5, step / width)?;
        progress = Progress { time: if step < stable { end } else { time + step }, steps: steps + 1 };
        #[cfg(feature = "hdf5")]
        options
            .files
            .due(progress.steps)
            .map_or(Ok(()), |path| files::save(path, options, domain, &state, progress))?;
    }
    let Progress { time: end, steps } = progress;
    let rate = (steps - first) as f64 * (extents[0] * extents[1]) as f64 / clock.elapsed().as_secs_f64();
    #[cfg(feature = "hdf5")]
    files::finish(options, domain, &state, progress)?;

    let fields = state.fields().into_iter().map(|field| domain.gather(field)).collect::<Result<Vec<_>>>()?;
    let Some(fields) = fields.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
    let failed = |path: &PathBuf| format!("cannot write {}", path.display());
    options
        .png
        .iter()
        .try_for_each(|path| output::png(path, extents, &fields[0]).with_context(|| failed(path)))?;
    options
        .npy
        .iter()
        .try_for_each(|path| output::npy(path, extents, &fields).with_context(|| failed(path)))?;

    let (mean, mut out) = (|field: &[f64]| field.iter().sum::<f64>() / field.len() as f64, io::stdout());
    writeln!(
        out,
        "Steps: {steps}\nMean density: {:.15}\nMean energy: {:.15}",
        mean(&fields[0]),
        mean(&fields[3])
    )?;
    if problem == Problem::Sod && end > 0.0 {
        let exact = problem::exact_sod();
        let errors = (0..extents[1]).map(|x| (fields[0][x] - exact((centre(x) - 0.5) / end)).abs());
        writeln!(out, "Density error: {:.6e}", errors.sum::<f64>() * width)?;
    }
    Ok(writeln!(out, "Cell steps per second: {rate:.4e}")?)
}

/// Runs one stage. The inner cells are updated while the ghost cells are exchanged. `is_open` says which ends along x
/// let gas out.
fn advance(
    space: &ExecutionSpace,
    domain: &Domain,
    is_open: [bool; 2],
    old: &mut State,
    new: &mut State,
    keep: f64,
    ratio: f64,
) -> Result<()> {
    let ([ys, xs], width) = (old.cells(), GHOSTS as isize);
    for field in old.fields() {
        if is_open[0] {
            field.copy_within((ys.clone(), (0..width).rev()), (ys.clone(), -width..0))?;
        }
        if is_open[1] {
            field.copy_within(
                (ys.clone(), (xs.end - width..xs.end).rev()),
                (ys.clone(), xs.end..xs.end + width),
            )?;
        }
    }
    let [[below, rows, above], [left, columns, right]] = [ys.end, xs.end].map(|len| {
        let inner = width.min(len)..(len - width).max(width.min(len));
        [0..inner.start, inner.clone(), inner.end..len]
    });
    domain.exchange(old, |old| scheme::stage(space, [rows.clone(), columns], old, new, keep, ratio))?;
    let frame = [[below, xs.clone()], [above, xs], [rows.clone(), left], [rows, right]];
    Ok(frame.into_iter().try_for_each(|cells| scheme::stage(space, cells, old, new, keep, ratio))?)
}
