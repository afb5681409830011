//! Lennard-Jones molecular dynamics, with every step on the device. `docs/reference/melt.md` is the manual.

#![forbid(unsafe_code)]

mod bins;
mod data;
mod dynamics;
#[cfg(feature = "hdf5")]
mod files;
mod lattice;
mod neighbours;
mod pairs;
mod system;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use einkorn_examples::{Backend, conclude, note};
use gpoint::GPoint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use dynamics::{Simulation, Thermo};

/// A run that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_secs(1);

/// Lennard-Jones molecular dynamics in reduced units: cut-off 2.5, periodic box, time step 0.005. With the feature `hdf5`,
/// it has checkpoints.
#[derive(Parser)]
#[command(name = "melt", version)]
struct Options {
    /// Start from a LAMMPS data file (atomic style, one type, orthogonal box)
    #[arg(long, value_name = "FILE", conflicts_with = "cells")]
    data: Option<PathBuf>,

    /// Start from an fcc lattice of N×N×N cells, at density 0.8442 and temperature 1.44
    #[arg(long, value_name = "N", default_value_t = 20, allow_negative_numbers = true)]
    cells: u64,

    /// The step at which to stop
    #[arg(long, value_name = "N", default_value_t = 100, allow_negative_numbers = true)]
    steps: u64,

    /// Print a row every N steps; 0 prints only the first and the last
    #[arg(long, value_name = "N", default_value_t = 50, allow_negative_numbers = true)]
    thermo: u64,

    #[cfg(feature = "hdf5")]
    #[command(flatten)]
    files: einkorn_examples::Files,

    #[command(flatten)]
    backend: Backend,
}

fn main() -> ExitCode {
    conclude("melt", run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let space = options.backend.open()?;
    #[cfg(feature = "hdf5")]
    let restored = files::restore(&options.files)?;
    #[cfg(not(feature = "hdf5"))]
    let restored = None;
    let (system, first) = match (restored, &options.data) {
        (Some(restored), _) => restored,
        (None, Some(path)) => (data::read(path)?, 0),
        (None, None) => {
            (lattice::fcc(options.cells, &space).with_context(|| format!("--cells {}", options.cells))?, 0)
        }
    };
    let atoms = system.positions.len();
    note("melt", format_args!("{atoms} atoms on {space}"));

    let (mut simulation, thermo) =
        Simulation::start(&space, system).with_context(|| format!("step {first}"))?;
    writeln!(io::stdout(), "Step Temp E_pair TotEng Press")?;
    print_row(first, thermo)?;

    let style = ProgressStyle::with_template("{wide_bar} step {pos} of {len}, {eta} left")?;
    let progress = ProgressBar::new(options.steps).with_style(style).with_finish(ProgressFinish::AndClear);
    let start = Instant::now();
    for step in (first..options.steps).map(|before| before + 1) {
        let when = || format!("step {step}");
        if step.is_multiple_of(options.thermo) || step == options.steps {
            let thermo = simulation.step_and_measure().with_context(when)?;
            progress.suspend(|| print_row(step, thermo))?;
        } else {
            simulation.step().with_context(when)?;
        }
        #[cfg(feature = "hdf5")]
        options.files.due(step).map_or(Ok(()), |path| files::save(path, &simulation.system()?, step))?;
        if start.elapsed() > PATIENCE {
            progress.set_position(step);
        }
    }
    // The last step was measured, so the device has finished.
    let seconds = start.elapsed().as_secs_f64();
    drop(progress);

    let steps = options.steps.saturating_sub(first);
    #[cfg(feature = "hdf5")]
    {
        options
            .files
            .checkpoint
            .iter()
            .try_for_each(|path| files::save(path, &simulation.system()?, first + steps))?;
        options.files.vtk.iter().try_for_each(|path| files::show(path, &simulation.system()?))?;
    }
    let rate = if steps == 0 { 0.0 } else { atoms as f64 * steps as f64 / seconds };
    Ok(writeln!(io::stdout(), "{rate:.0} atom-steps per second")?)
}

fn print_row(step: u64, thermo: Thermo) -> io::Result<()> {
    let [temperature, pair_energy, total_energy, pressure] = thermo.columns().map(GPoint);
    writeln!(io::stdout(), "{step} {temperature:.12} {pair_energy:.12} {total_energy:.12} {pressure:.12}")
}
