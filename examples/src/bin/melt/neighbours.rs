//! The half neighbour list: each pair of atoms within reach, once.

use anyhow::{Result, ensure};
use einkorn::prelude::*;
use glam::{DVec3, ivec3};

use crate::bins::Bins;
use crate::pairs::{CUTOFF, Neighbour};
use crate::system::Domain;

/// The margin beyond the cut-off. A list stays complete until some atom has moved by half of it.
pub const SKIN: f64 = 0.3;

/// The distance within which pairs are listed.
pub const REACH: f64 = CUTOFF + SKIN;

/// A [`Neighbour`] keeps five of its 32 bits for the image.
pub const MAX_ATOMS: usize = 1 << 27;

/// A liquid has 40 neighbours an atom. This many mean overlapping atoms, and memory that grows as N².
const MAX_NEIGHBOURS: usize = 1024;

/// The neighbours of atom `i` are the first `counts[i]` elements of `table.lane(axis, i)`.
pub struct Neighbours {
    pub table: View<Neighbour, 2>,
    /// 0 on a GPU, so that adjacent threads read adjacent entries. 1 on a CPU, where a thread reads a row.
    pub axis: usize,
    pub counts: View<u32, 1>,
    /// Where each image lies, relative to the box.
    pub shifts: View<DVec3, 1>,
    /// Where the atoms were when the list was built.
    pub origins: View<DVec3, 1>,
    sides: DVec3,
    bins: Bins,
}

impl Neighbours {
    /// A list with no pairs and no room, until it is [rebuilt](Self::rebuild).
    pub fn new(space: &ExecutionSpace, domain: Domain, atoms: usize) -> Result<Self> {
        let (axis, sides) = (if space.is_gpu() { 0 } else { 1 }, domain.sides());
        let shifts: Vec<_> =
            (0..27).map(|n| (ivec3(n % 3, n / 3 % 3, n / 9) - 1).as_dvec3() * sides).collect();
        Ok(Self {
            table: table(space, axis, atoms, 0)?,
            axis,
            counts: View::zeros(space, [atoms])?,
            shifts: View::from_slice(space, [shifts.len()], &shifts)?,
            origins: View::zeros(space, [atoms])?,
            sides,
            bins: Bins::new(space, domain, REACH, atoms)?,
        })
    }

    /// Sorts the positions `x` and the velocities `v` in space, and lists the pairs.
    pub fn rebuild(&mut self, x: &mut View<DVec3, 1>, v: &mut View<DVec3, 1>) -> Result<()> {
        self.bins.sort(x, v)?;
        loop {
            let longest = self.search(x)?;
            ensure!(longest <= MAX_NEIGHBOURS, "atoms overlap: one has over {MAX_NEIGHBOURS} neighbours");
            if longest < self.table.extents()[self.axis] {
                return Ok(());
            }
            // The table takes most of the memory, so the old one is freed before the new one is allocated.
            self.table = table(x.space(), self.axis, 0, 0)?;
            // The longest list varies from run to run, and a GPU compiles its kernels for each new size.
            let capacity = (longest + longest / 8).next_multiple_of(16);
            self.table = table(x.space(), self.axis, x.len(), capacity)?;
        }
    }

    /// Fills the table as far as it has room, and returns the most neighbours that any atom has.
    fn search(&mut self, x: &View<DVec3, 1>) -> einkorn::Result<usize> {
        let (grid, sides) = (self.bins.grid, self.sides);
        let args =
            (x, &self.bins.starts, self.table.lanes_mut(self.axis), &mut self.counts, &mut self.origins);
        x.space().parallel_reduce(
            "search",
            0..x.len(),
            args,
            Max,
            move |i, (x, starts, mut list, count, origin)| {
                let (spare, mut found) = (list.len() - 1, 0);
                grid.each_run_ahead(starts, i, x[i], |run, image| {
                    let centre = x[i] - image.as_dvec3() * sides;
                    // Every candidate is written, and the next overwrites it unless it is a neighbour. A branch
                    // on the distance would be mispredicted too often.
                    for j in run {
                        list[found.min(spare)] = Neighbour::new(j, image);
                        found += usize::from(centre.distance_squared(x[j]) < REACH * REACH);
                        if found > MAX_NEIGHBOURS {
                            break;
                        }
                    }
                });
                (*count, *origin) = (found as u32, x[i]);
                found
            },
        )
    }
}

/// Room for `capacity` neighbours of each atom along `axis`, and one spare entry.
fn table(space: &ExecutionSpace, axis: usize, atoms: usize, capacity: usize) -> Result<View<Neighbour, 2>> {
    let mut extents = [atoms; 2];
    extents[axis] = capacity + 1;
    Ok(View::zeros(space, extents)?)
}
