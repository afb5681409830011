//! The state that a run starts from, on the host.

use anyhow::{Result, ensure};
use glam::DVec3;

use crate::neighbours::REACH;

/// The largest coordinate of a wall. Doubles still resolve 10⁻⁸ there, and cells fit an `i32`.
const FARTHEST_WALL: f64 = 1e8;

/// Atoms of one kind, all inside a periodic box.
pub struct System {
    pub domain: Domain,
    pub mass: f64,
    pub positions: Vec<DVec3>,
    pub velocities: Vec<DVec3>,
}

/// A periodic orthogonal box, whose walls pass [`Domain::check_walls`].
#[derive(Clone, Copy)]
pub struct Domain {
    pub lo: DVec3,
    pub hi: DVec3,
}

impl Domain {
    /// Checks the two walls of one axis. Only the 26 adjacent images of a box are searched for
    /// neighbours, which sets the least distance between them.
    pub fn check_walls(lo: f64, hi: f64) -> Result<()> {
        ensure!(lo < hi, "the lower bound of the box is not below the upper bound");
        ensure!(-FARTHEST_WALL <= lo && hi <= FARTHEST_WALL, "the box must lie within ±{FARTHEST_WALL:e}");
        let side = hi - lo;
        ensure!(side >= REACH, "the box is {side:.3} wide, but must be at least {REACH} (cut-off plus skin)");
        Ok(())
    }

    /// The length of each side.
    pub fn sides(&self) -> DVec3 {
        self.hi - self.lo
    }

    /// The image of `x` in the box. A coordinate that is inside keeps its bits.
    #[inline]
    pub fn wrap(&self, x: DVec3) -> DVec3 {
        x - ((x - self.lo) / self.sides()).floor() * self.sides()
    }
}

/// The temperature of `atoms` atoms that share the energy `kinetic`, with 3N − 3 degrees of freedom.
pub fn temperature(kinetic: f64, atoms: usize) -> f64 {
    2.0 * kinetic / (3 * atoms - 3) as f64
}
