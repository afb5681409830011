//! Velocity Verlet, in units where ε = σ = 1.

use anyhow::{Result, ensure};
use einkorn::prelude::*;
use glam::DVec3;

use crate::neighbours::{Neighbours, SKIN};
use crate::pairs::interact;
use crate::system::{Domain, System, temperature};

const DT: f64 = 0.005;

/// An atom that crosses its own diameter in about one step passes through others unseen.
const LONGEST_MOVE: f64 = 1.0;

/// The thermodynamic state at one step. Energies are per atom.
#[derive(Clone, Copy)]
pub struct Thermo {
    temperature: f64,
    pair_energy: f64,
    total_energy: f64,
    pressure: f64,
}

impl Thermo {
    /// The values, in the order in which they are printed.
    pub fn columns(self) -> [f64; 4] {
        [self.temperature, self.pair_energy, self.total_energy, self.pressure]
    }
}

/// A system on the device: positions `x`, velocities `v` and forces `f`.
pub struct Simulation {
    space: ExecutionSpace,
    mass: f64,
    domain: Domain,
    x: View<DVec3, 1>,
    v: View<DVec3, 1>,
    f: View<[f64; 3], 1>,
    neighbours: Neighbours,
}

impl Simulation {
    /// Moves `system` to `space`, and measures it.
    pub fn start(space: &ExecutionSpace, system: System) -> Result<(Self, Thermo)> {
        let System { domain, mass, positions, velocities } = system;
        let atoms = positions.len();
        let mut this = Self {
            space: space.clone(),
            mass,
            domain,
            x: View::from_slice(space, [atoms], &positions)?,
            v: View::from_slice(space, [atoms], &velocities)?,
            f: View::zeros(space, [atoms])?,
            neighbours: Neighbours::new(space, domain, atoms)?,
        };
        drop((positions, velocities));
        this.neighbours.rebuild(&mut this.x, &mut this.v)?;
        let sums = this.forces_and_sums()?;
        let thermo = this.measure(sums)?;
        Ok((this, thermo))
    }

    /// A copy of the atoms on the host. Some may have left the box since they were last sorted.
    #[cfg(feature = "hdf5")]
    pub fn system(&self) -> Result<System> {
        Ok(System {
            domain: self.domain,
            mass: self.mass,
            positions: self.x.to_vec()?,
            velocities: self.v.to_vec()?,
        })
    }

    /// Advances by one time step. The host waits only to learn whether the neighbour list still holds.
    pub fn step(&mut self) -> Result<()> {
        self.kick_and_drift()?;
        self.forces()?;
        self.kick()
    }

    /// Advances by one time step, and measures the result.
    pub fn step_and_measure(&mut self) -> Result<Thermo> {
        self.kick_and_drift()?;
        let sums = self.forces_and_sums()?;
        self.kick()?;
        self.measure(sums)
    }

    /// The first half of a step. It leaves the forces at zero, and the neighbour list complete.
    fn kick_and_drift(&mut self) -> Result<()> {
        let (atoms, half_kick) = (0..self.x.len(), 0.5 * DT / self.mass);
        let args = (&mut self.x, &mut self.v, &mut self.f, &self.neighbours.origins);
        let moved = self.space.parallel_reduce("drift", atoms, args, Max, move |i, (x, v, f, origins)| {
            *v += half_kick * DVec3::from(*f);
            *x += DT * *v;
            *f = [0.0; 3];
            let moved = x.distance_squared(origins[i]);
            // `Max` would skip a NaN.
            if moved.is_nan() { f64::INFINITY } else { moved }
        })?;
        let moved = moved.sqrt();
        ensure!(
            moved < LONGEST_MOVE,
            "the run blew up: an atom jumped by {moved:.2e}; atoms overlap, or are too fast or too light \
             for the time step of {DT}"
        );
        if moved > SKIN / 2.0 {
            self.neighbours.rebuild(&mut self.x, &mut self.v)?;
        }
        Ok(())
    }

    /// The second half of a step.
    fn kick(&mut self) -> Result<()> {
        let (atoms, half_kick) = (0..self.x.len(), 0.5 * DT / self.mass);
        Ok(self.space.parallel_for("kick", atoms, (&mut self.v, &self.f), move |i, (v, f)| {
            *v += half_kick * DVec3::from(f[i]);
        })?)
    }

    /// Adds the pair forces to `f`, without waiting.
    fn forces(&mut self) -> einkorn::Result<()> {
        let Neighbours { ref table, axis, ref counts, ref shifts, .. } = self.neighbours;
        let on_gpu = self.space.is_gpu();
        let args = (&self.x, shifts, table, counts, self.f.scatter_add());
        self.space.parallel_for("forces", 0..self.x.len(), args, move |i, args| {
            interact(i, axis, on_gpu, args);
        })
    }

    /// Adds the pair forces to `f`, and returns the potential energy and the virial.
    fn forces_and_sums(&mut self) -> einkorn::Result<[f64; 2]> {
        let Neighbours { ref table, axis, ref counts, ref shifts, .. } = self.neighbours;
        let on_gpu = self.space.is_gpu();
        let args = (&self.x, shifts, table, counts, self.f.scatter_add());
        self.space.parallel_reduce("forces", 0..self.x.len(), args, Sum, move |i, args| {
            interact(i, axis, on_gpu, args)
        })
    }

    fn measure(&self, [potential, virial]: [f64; 2]) -> Result<Thermo> {
        let (atoms, mass) = (self.x.len(), self.mass);
        let kinetic: f64 = self.space.parallel_reduce("kinetic", 0..atoms, &self.v, Sum, move |i, v| {
            0.5 * mass * v[i].length_squared()
        })?;
        let thermo = Thermo {
            temperature: temperature(kinetic, atoms),
            pair_energy: potential / atoms as f64,
            total_energy: (potential + kinetic) / atoms as f64,
            pressure: (2.0 * kinetic + virial) / (3.0 * self.domain.sides().element_product()),
        };
        ensure!(virial.is_finite(), "atoms overlap: their energy is not finite");
        ensure!(thermo.columns().iter().all(|value| value.is_finite()), "the kinetic energy is not finite");
        Ok(thermo)
    }
}
