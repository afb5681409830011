//! A blast wave on an adaptive mesh of blocks, which MPI may divide. `docs/reference/amr.md` is the manual.

#![forbid(unsafe_code)]

#[cfg(feature = "hdf5")]
mod files;
mod mesh;
mod scheme;
mod simulation;
mod transfer;
mod tree;
#[cfg_attr(feature = "mpi", path = "ranks.rs")]
#[cfg_attr(not(feature = "mpi"), path = "alone.rs")]
mod world;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use einkorn::Real;
use einkorn_examples::gas::{Eos, Ideal};
use einkorn_examples::{Backend, conclude, note};

#[cfg(not(feature = "hdf5"))]
use Real as Precision;
#[cfg(feature = "hdf5")]
use files::Precision;
use scheme::Stiffened;
use simulation::Simulation;
use tree::Shape;
use world::World;

const GAMMA: f64 = 1.4;

/// Solves the Euler equations for Sedov's blast wave, on blocks that follow the shock. With the feature `mpi`, it runs under mpirun, and
/// with `hdf5` it has checkpoints.
#[derive(Parser)]
#[command(name = "amr", version)]
struct Options {
    /// The dimensions of space
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(2..=3))]
    dimensions: u8,

    /// The cells along each side of a block: an even number
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u8).range(4..=64))]
    block: u8,

    /// How often a block may be halved; the finest cells are 1 / (block · 2^levels) wide
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(0..=12))]
    levels: u8,

    /// The equation of state
    #[arg(long, ignore_case = true, default_value = "ideal")]
    eos: Material,

    /// Computes in f32
    #[arg(long)]
    single: bool,

    /// The time at which to stop
    #[arg(long, default_value_t = 0.4)]
    time: f64,

    /// Stops after step N, if that comes sooner
    #[arg(long, value_name = "N")]
    steps: Option<u64>,

    #[cfg(feature = "hdf5")]
    #[command(flatten)]
    files: einkorn_examples::Files,

    #[command(flatten)]
    backend: Backend,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Material {
    /// An ideal gas with γ = 1.4
    Ideal,
    /// A stiffened gas, which models a liquid, with γ = 4.4 and a cohesion of 0.01
    Stiffened,
}

fn main() -> ExitCode {
    let options = Options::parse();
    conclude(
        "amr",
        world::run(|world| {
            if options.single { choose::<f32>(&options, world) } else { choose::<f64>(&options, world) }
        }),
    )
}

fn choose<T: Precision>(options: &Options, world: World<'_>) -> Result<()> {
    match options.eos {
        Material::Ideal => run(options, world, Ideal(T::of(GAMMA))),
        Material::Stiffened => run(options, world, Stiffened { gamma: T::of(4.4), cohesion: T::of(0.01) }),
    }
}

fn run<T: Precision + Real>(options: &Options, world: World<'_>, eos: impl Eos<T>) -> Result<()> {
    let &Options { dimensions, block, levels, time: end, steps, .. } = options;
    ensure!(end.is_finite() && end >= 0.0, "the time must be finite and not negative, and is {end}");
    ensure!(
        block.is_multiple_of(2),
        "a block must have an even number of cells along each side, and has {block}"
    );
    let (space, shape) =
        (&options.backend.open()?, Shape { dimensions: dimensions.into(), cells: block.into(), levels });
    #[cfg(feature = "hdf5")]
    let restored = files::restore(options, space, world, shape, eos)?;
    #[cfg(not(feature = "hdf5"))]
    let restored = None;
    let mut simulation = restored.map_or_else(|| Simulation::blast(space, world, shape, eos), Ok)?;
    if world.rank() == 0 {
        note(
            "amr",
            format_args!("up to {} cells along each of {dimensions} axes on {space}", shape.cells << levels),
        );
    }

    let (clock, mut cell_steps) = (Instant::now(), 0);
    while simulation.time < end && steps.is_none_or(|last| simulation.steps < last) {
        let _region = einkorn::profile::region("step");
        simulation.advance(end)?;
        cell_steps += simulation.mesh.cells();
        #[cfg(feature = "hdf5")]
        files::save_if_due(options, &simulation)?;
    }
    let (totals, rate) = (simulation.totals()?, cell_steps as f64 / clock.elapsed().as_secs_f64());
    #[cfg(feature = "hdf5")]
    files::finish(options, &simulation)?;
    if world.rank() != 0 {
        return Ok(());
    }

    let (mut out, Simulation { steps, time, mesh, .. }) = (io::stdout(), &simulation);
    writeln!(
        out,
        "Steps: {steps}\nTime: {time}\nBlocks: {}\nCells: {}",
        mesh.tree.leaves().len(),
        mesh.cells()
    )?;
    writeln!(
        out,
        "Mass: {:.15e}\nEnergy: {:.15e}\nShock radius: {:.4}",
        totals.mass, totals.energy, totals.radius
    )?;
    if options.eos == Material::Ideal {
        // The energy of Sedov's solution for this γ, in units of ρ R^(2 + dimensions) / t².
        let alpha = if dimensions == 2 { 0.984074 } else { 0.851072 };
        writeln!(out, "Sedov's radius: {:.4}", (time * time / alpha).powf(1.0 / f64::from(2 + dimensions)))?;
    }
    Ok(writeln!(out, "Checksum: {:016x}\nCell steps per second: {rate:.4e}", totals.checksum)?)
}
