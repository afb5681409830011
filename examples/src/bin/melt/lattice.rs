//! A hot face-centred cubic crystal, which melts.

use anyhow::{Result, ensure};
use einkorn::ExecutionSpace;
use glam::{DVec3, dvec3};

use crate::neighbours::MAX_ATOMS;
use crate::system::{Domain, System, temperature};

const DENSITY: f64 = 0.8442;
const TEMPERATURE: f64 = 1.44;
const SEED: u64 = 2024;

/// The atoms of a unit cell.
const BASIS: [DVec3; 4] =
    [dvec3(0.0, 0.0, 0.0), dvec3(0.5, 0.5, 0.0), dvec3(0.5, 0.0, 0.5), dvec3(0.0, 0.5, 0.5)];

/// A cube of `cells`³ unit cells, with random velocities that are the same on every run.
pub fn fcc(cells: u64, space: &ExecutionSpace) -> Result<System> {
    let atoms = cells.saturating_pow(3).saturating_mul(BASIS.len() as u64);
    ensure!(cells >= 2, "the lattice needs at least 2 cells a side");
    ensure!(atoms <= MAX_ATOMS as u64, "the lattice would exceed the limit of {MAX_ATOMS} atoms");
    check_memory(atoms, space)?;

    let spacing = (BASIS.len() as f64 / DENSITY).cbrt();
    let positions: Vec<DVec3> = (0..cells.pow(3))
        .map(|n| DVec3::from([n % cells, n / cells % cells, n / cells / cells].map(|index| index as f64)))
        .flat_map(|corner| BASIS.map(|offset| (corner + offset) * spacing))
        .collect();
    let domain = Domain { lo: DVec3::ZERO, hi: DVec3::splat(cells as f64 * spacing) };
    Ok(System { domain, mass: 1.0, velocities: velocities(positions.len()), positions })
}

/// Velocities of unit masses, with no total momentum and exactly the wanted temperature.
fn velocities(atoms: usize) -> Vec<DVec3> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let drawn: Vec<_> = (0..atoms).map(|_| dvec3(random.f64(), random.f64(), random.f64())).collect();
    let mean = drawn.iter().sum::<DVec3>() / atoms as f64;
    let kinetic = drawn.iter().map(|v| 0.5 * v.distance_squared(mean)).sum();
    let scale = (TEMPERATURE / temperature(kinetic, atoms)).sqrt();
    drawn.into_iter().map(|v| (v - mean) * scale).collect()
}

/// Refuses a lattice that the host cannot hold. Its allocations might succeed, since memory is
/// overcommitted, and the process be killed later.
fn check_memory(atoms: u64, space: &ExecutionSpace) -> Result<()> {
    let bytes_per_atom = if space.is_gpu() { 50 } else { 500 };
    let Ok(mut host) = sysinfo::System::new() else { return Ok(()) };
    host.refresh_memory();
    let present = host.cgroup_limits().map_or(host.total_memory(), |limits| limits.total_memory);
    let [needed, present] = [atoms * bytes_per_atom, present].map(|bytes| bytes as f64 / 1e9);
    ensure!(
        needed <= present,
        "{atoms} atoms need about {needed:.1} GB of memory, but there are only {present:.1}"
    );
    Ok(())
}
