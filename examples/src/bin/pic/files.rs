//! Checkpoints, and the phase space for ParaView.

use std::path::Path;

use anyhow::{Result, ensure};
use einkorn::hdf5::{Reader, Writer};
use einkorn::prelude::*;

use crate::Options;
use crate::plasma::Plasma;

/// The options that a restart must repeat.
fn settings(options: &Options) -> [f64; 3] {
    [options.cells.into(), options.per_cell.into(), options.velocity]
}

/// Checks that the outputs can be written, and with `--restart` loads the particles and the modes so far. Returns the steps so far.
pub fn restore(options: &Options, plasma: &mut Plasma, modes: &mut View<[f64; 2], 1>) -> Result<usize> {
    options.files.outputs().try_for_each(|path| Writer::create(path).map(drop))?;
    let Some(path) = &options.files.restart else { return Ok(0) };
    let file = Reader::open(path)?;
    let stored @ [cells, per_cell, velocity] = file.value::<[f64; 3]>("pic/settings")?;
    ensure!(
        stored == settings(options),
        "{} is from a run with --cells {cells} --per-cell {per_cell} --velocity {velocity}",
        path.display()
    );
    file.load("pic/particles", &mut plasma.particles)?;
    file.load("pic/modes", modes)?;
    Ok(file.value("pic/steps")?)
}

pub fn save(
    path: &Path,
    options: &Options,
    plasma: &Plasma,
    modes: &View<[f64; 2], 1>,
    steps: usize,
) -> Result<()> {
    let mut file = Writer::create(path)?;
    file.save_value("pic/settings", settings(options))?;
    file.save_value("pic/steps", steps)?;
    file.save("pic/particles", &plasma.particles)?;
    file.save("pic/modes", modes)?;
    Ok(file.finish()?)
}

/// Each particle at its position and velocity.
pub fn show(path: &Path, Plasma { particles, .. }: &Plasma) -> Result<()> {
    let (space, count, mut file) = (particles.x.space(), particles.x.len(), Writer::create(path)?);
    let points = space.parallel_init(
        "phase space",
        0..count,
        View::uninit(space, [count])?,
        particles,
        |i, all| [all.x[i], all.v[i], 0.0],
    )?;
    file.show_points(&points, particles)?;
    Ok(file.finish()?)
}
