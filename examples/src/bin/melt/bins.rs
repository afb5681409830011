//! Sorts atoms by where they are, so that those near a point are a few runs of consecutive indices.

use std::mem::swap;
use std::ops::Range;

use einkorn::prelude::*;
use einkorn::{Read, Result};
use glam::{DVec3, IVec3, ivec3};

use crate::system::Domain;

/// The number of cells across the search radius. With two, the searched cells fit the sphere twice as tightly as with
/// one.
const SPAN: i32 = 2;

/// The box, cut into cells, and the bins that hold their atoms.
///
/// Usually each cell has a bin of its own. In a box that is mostly empty, a smaller block of bins
/// repeats instead, so that memory follows the number of atoms and not the volume. Cells that share a
/// bin are then too far apart for one search to visit both.
#[derive(Clone, Copy)]
pub struct Grid {
    domain: Domain,
    cells_per_length: DVec3,
    /// A multiple of `bins`.
    cells: IVec3,
    /// At least `SPAN`, so a search wraps around at most once.
    bins: IVec3,
}

impl Grid {
    fn new(domain: Domain, reach: f64, atoms: usize) -> Self {
        let budget = (4 * atoms).max(4096) as f64;
        let mut bins = (domain.sides() / reach * f64::from(SPAN)).as_ivec3();
        let mut repeats = IVec3::ONE;
        while bins.as_dvec3().element_product() > budget {
            let longest = bins.max_position();
            bins[longest] /= 2;
            repeats[longest] *= 2;
        }
        let cells = bins * repeats;
        Self { domain, cells_per_length: cells.as_dvec3() / domain.sides(), cells, bins }
    }

    /// The cell of a point in the box. Rounding may have left it on the wrong side of a wall.
    #[inline]
    fn cell(&self, x: DVec3) -> IVec3 {
        ((x - self.domain.lo) * self.cells_per_length).as_ivec3().max(IVec3::ZERO).min(self.cells - 1)
    }

    #[inline]
    fn bin(&self, x: DVec3) -> [usize; 3] {
        index(self.cell(x) % self.bins)
    }

    /// Calls `visit` with each run of atoms that lies near atom `i`, at `x`, and ahead of it in the order
    /// of z, y, x. So a pair is met from one of its ends only. `visit` also gets the periodic image that
    /// the run lies in, as −1, 0 or 1 on each axis.
    #[inline]
    pub fn each_run_ahead(
        &self,
        starts: Read<u32, 3>,
        i: usize,
        x: DVec3,
        mut visit: impl FnMut(Range<usize>, IVec3),
    ) {
        let cell = self.cell(x);
        let home = cell % self.bins;
        // Along x, the bins are consecutive except where they wrap around.
        for lap in -1..2 {
            let lap_start = lap * self.bins.x - home.x;
            let dx = lap_start.max(-SPAN)..(lap_start + self.bins.x).min(SPAN + 1);
            if dx.is_empty() {
                continue;
            }
            for dz in 0..SPAN + 1 {
                for dy in if dz == 0 { 0 } else { -SPAN }..SPAN + 1 {
                    let offset = ivec3(dx.start, dy, dz);
                    let [z, y, x] = index(home + offset - laps(home + offset, self.bins) * self.bins);
                    let end = starts[[z, y, x + dx.len()]] as usize;
                    let start = match (dz, dy, lap) {
                        (0, 0, -1) => continue,
                        (0, 0, 0) => i + 1,
                        _ => starts[[z, y, x]] as usize,
                    };
                    visit(start..end, laps(cell + offset, self.cells));
                }
            }
        }
    }
}

/// On each axis, −1, 0 or 1 as `point` is below, in or above `0..period`.
#[inline]
fn laps(point: IVec3, period: IVec3) -> IVec3 {
    IVec3::from(point.cmpge(period)) - IVec3::from(point.cmplt(IVec3::ZERO))
}

/// Views of bins have x as their last and fastest axis.
#[inline]
fn index(bin: IVec3) -> [usize; 3] {
    [bin.z as usize, bin.y as usize, bin.x as usize]
}

/// A counting sort of the atoms by bin. A bin holds any number of them.
pub struct Bins {
    pub grid: Grid,
    /// The atoms of bin `[z, y, x]` are `starts[[z, y, x]]..starts[[z, y, x + 1]]`.
    pub starts: View<u32, 3>,
    counts: View<u32, 3>,
    /// How many atoms have been given a place.
    placed: View<u32, 1>,
    /// Each atom's rank within its bin.
    tickets: View<u32, 1>,
    /// The old index of the atom at each new one.
    order: View<u32, 1>,
    spare: View<DVec3, 1>,
}

impl Bins {
    /// Bins for finding the pairs that are closer than `reach`. No side of the box may be shorter than `reach`.
    pub fn new(space: &ExecutionSpace, domain: Domain, reach: f64, atoms: usize) -> Result<Self> {
        let grid = Grid::new(domain, reach, atoms);
        Ok(Self {
            grid,
            starts: View::zeros(space, index(grid.bins + IVec3::X))?,
            counts: View::zeros(space, index(grid.bins))?,
            placed: View::zeros(space, [1])?,
            tickets: View::zeros(space, [atoms])?,
            order: View::zeros(space, [atoms])?,
            spare: View::zeros(space, [atoms])?,
        })
    }

    /// Wraps the positions `x` into the box, and reorders them and the velocities `v` by bin.
    pub fn sort(&mut self, x: &mut View<DVec3, 1>, v: &mut View<DVec3, 1>) -> Result<()> {
        let (space, grid, atoms) = (x.space().clone(), self.grid, x.len());

        self.counts.fill(0)?;
        let args = (&mut *x, self.counts.atomic(), &mut self.tickets);
        space.parallel_for("count", 0..atoms, args, move |_, (x, counts, ticket)| {
            *x = grid.domain.wrap(*x);
            *ticket = counts.at(grid.bin(*x)).fetch_add(1);
        })?;

        // Only the bins of one row need to be consecutive, so each row claims its places on its own.
        self.placed.fill(0)?;
        let [planes, rows, _] = self.counts.extents();
        let args = (&self.counts, self.placed.atomic(), self.starts.lanes_mut(2));
        space.parallel_for("claim", [0..planes, 0..rows], args, |row, (counts, placed, mut starts)| {
            let counts = counts.lane(2, row);
            starts[0] = placed.at(0).fetch_add(counts.iter().sum());
            for bin in 0..counts.len() {
                starts[bin + 1] = starts[bin] + counts[bin];
            }
        })?;

        let args = (&*x, &self.starts, &self.tickets, self.order.atomic());
        space.parallel_for("place", 0..atoms, args, move |i, (x, starts, tickets, order)| {
            order.at((starts[grid.bin(x[i])] + tickets[i]) as usize).store(i as u32);
        })?;

        for view in [x, v] {
            let args = (&self.order, &*view, &mut self.spare);
            space.parallel_for("permute", 0..atoms, args, |i, (order, old, new)| {
                *new = old[order[i] as usize];
            })?;
            swap(view, &mut self.spare);
        }
        Ok(())
    }
}
