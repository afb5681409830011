//! Checkpoints, and the atoms for ParaView.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use einkorn::hdf5::{Reader, Writer};
use einkorn::{Arguments, ExecutionSpace, View};
use einkorn_examples::Files;
use glam::DVec3;

use crate::neighbours::MAX_ATOMS;
use crate::system::{Domain, System};

/// Checks that the outputs can be written, and returns the system and the step of `--restart`.
pub fn restore(files: &Files) -> Result<Option<(System, u64)>> {
    files.outputs().try_for_each(|path| Writer::create(path).map(drop))?;
    let Some(path) = &files.restart else { return Ok(None) };
    let (file, host) = (Reader::open(path)?, ExecutionSpace::open("serial")?);
    let vectors = |name| -> Result<_> {
        Ok(Vec::from_iter(file.view::<_, 1>(&host, name)?.to_vec()?.into_iter().map(DVec3::from_array)))
    };
    let [lo, hi] = file.value::<[[f64; 3]; 2]>("melt/box")?.map(DVec3::from_array);
    let system = System {
        domain: Domain { lo, hi },
        mass: file.value("melt/mass")?,
        positions: vectors("melt/positions")?,
        velocities: vectors("melt/velocities")?,
    };
    check(&system).with_context(|| format!("in {}", path.display()))?;
    Ok(Some((system, file.value("melt/step")?)))
}

fn check(System { domain, mass, positions, velocities }: &System) -> Result<()> {
    (0..3).try_for_each(|axis| Domain::check_walls(domain.lo[axis], domain.hi[axis]))?;
    ensure!(*mass > 0.0, "the mass must be positive");
    ensure!((2..=MAX_ATOMS).contains(&positions.len()), "there must be 2 to {MAX_ATOMS} atoms");
    ensure!(
        velocities.len() == positions.len(),
        "there are {} positions, but {} velocities",
        positions.len(),
        velocities.len()
    );
    ensure!(
        positions.iter().chain(velocities).all(|vector| vector.is_finite()),
        "a position or a velocity is not finite"
    );
    Ok(())
}

fn view(vectors: &[DVec3]) -> einkorn::Result<View<[f64; 3], 1>> {
    View::from_slice(&ExecutionSpace::open("serial")?, [vectors.len()], bytemuck::cast_slice(vectors))
}

pub fn save(path: &Path, system: &System, step: u64) -> Result<()> {
    let mut file = Writer::create(path)?;
    file.save_value("melt/step", step)?;
    file.save_value("melt/mass", system.mass)?;
    file.save_value("melt/box", [system.domain.lo, system.domain.hi].map(|corner| corner.to_array()))?;
    file.save("melt/positions", &view(&system.positions)?)?;
    file.save("melt/velocities", &view(&system.velocities)?)?;
    Ok(file.finish()?)
}

#[derive(Arguments)]
struct Shown {
    velocity: View<[f64; 3], 1>,
}

pub fn show(path: &Path, system: &System) -> Result<()> {
    let (mut file, inside) =
        (Writer::create(path)?, Vec::from_iter(system.positions.iter().map(|&x| system.domain.wrap(x))));
    file.show_points(&view(&inside)?, &Shown { velocity: view(&system.velocities)? })?;
    Ok(file.finish()?)
}
