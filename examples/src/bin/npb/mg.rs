//! MG: V-cycles for Poisson's equation Au = v on a periodic cube.

use std::time::{Duration, Instant};

use einkorn::prelude::*;
use einkorn::{Read, Result};

use crate::Class;
use crate::generator::Generator;
use crate::report::{Report, Value};

const SEED: u64 = 314_159_265;

/// The number of points at which v is 1, and of those at which it is −1.
const CHARGES: usize = 10;

/// The floating-point operations that the benchmark counts for each point of the finest grid in a cycle.
const OPERATIONS: usize = 58;

/// A cube whose side is a power of two.
type Grid = View<f64, 3>;

/// The weights of a point, of its neighbours across faces, and of those across edges.
type Smoother = [f64; 3];

/// The solution and its residual on the finest grid, and a correction and its residual on the others.
struct Level {
    u: Grid,
    r: Grid,
}

/// Runs and times one class.
pub fn run(space: &ExecutionSpace, class: Class) -> Result<Report> {
    let (side, cycles, smoother, published) = match class {
        Class::S => (32, 4, [-3.0 / 8.0, 1.0 / 32.0, -1.0 / 64.0], 0.530_770_700_573_4e-4),
        Class::A => (256, 4, [-3.0 / 8.0, 1.0 / 32.0, -1.0 / 64.0], 0.243_336_530_906_9e-5),
        Class::C => (512, 20, [-3.0 / 17.0, 1.0 / 33.0, -1.0 / 61.0], 0.570_673_228_574_0e-6),
    };
    // A GPU loads a kernel at its first launch.
    solve(space, &Grid::zeros(space, [4; 3])?, 1, smoother)?;
    let v = charges(space, side)?;
    let (found, time) = solve(space, &v, cycles, smoother)?;
    let values = vec![("L2 norm".into(), Value::Real { found, published })];
    Ok(Report { values, time, operations: (OPERATIONS * cycles * v.len()) as f64 })
}

/// The right-hand side: 1 where a grid of random numbers has its ten largest, and −1 at its ten smallest.
fn charges(space: &ExecutionSpace, side: usize) -> Result<Grid> {
    let mut v = Grid::zeros(space, [side; 3])?;
    space.parallel_for("draw", [0..side, 0..side], v.lanes_mut(2), move |[i, j], mut row| {
        let mut random = Generator::after(SEED, (i * side + j) * side);
        row.iter_mut().for_each(|v| *v = random.draw());
    })?;
    // No number occurs twice, so each round finds the next smallest and the next largest.
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..CHARGES {
        (low, high) = space.parallel_reduce("extremes", v.indices(), &v, (Min, Max), move |at, v| {
            if low < v[at] && v[at] < high { (v[at], v[at]) } else { (high, low) }
        })?;
    }
    space.parallel_for("charges", v.indices(), &mut v, move |_, v| {
        *v = f64::from(*v >= high) - f64::from(*v <= low);
    })?;
    Ok(v)
}

/// The root mean square of the residual after some cycles from u = 0, and the time that they take.
fn solve(space: &ExecutionSpace, v: &Grid, cycles: usize, smoother: Smoother) -> Result<(f64, Duration)> {
    let level = |side| Ok(Level { u: Grid::zeros(space, [side; 3])?, r: Grid::zeros(space, [side; 3])? });
    let side = v.extents()[0];
    let mut finest = level(side)?;
    let mut coarser = (1..side.ilog2()).map(|depth| level(side >> depth)).collect::<Result<Vec<_>>>()?;

    space.fence()?;
    let start = Instant::now();
    finest.residual(space, Some(v))?;
    for _ in 0..cycles {
        finest.cycle(space, Some(v), &mut coarser, smoother)?;
        finest.residual(space, Some(v))?;
    }
    let squares = space.parallel_reduce("norm", v.indices(), &finest.r, Sum, |at, r| r[at] * r[at])?;
    Ok(((squares / v.len() as f64).sqrt(), start.elapsed()))
}

impl Level {
    /// Improves u by one V-cycle. Without `v`, u is zero and the right-hand side is r.
    fn cycle(
        &mut self,
        space: &ExecutionSpace,
        v: Option<&Grid>,
        coarser: &mut [Self],
        smoother: Smoother,
    ) -> Result<()> {
        if let [next, rest @ ..] = coarser {
            next.restrict(space, &self.r)?;
            next.cycle(space, None, rest, smoother)?;
            self.prolong(space, &next.u)?;
            self.residual(space, v)?;
        }
        self.smooth(space, smoother)
    }

    /// r ← v − Au, or r ← r − Au without `v`.
    fn residual(&mut self, space: &ExecutionSpace, v: Option<&Grid>) -> Result<()> {
        space.parallel_for("residual", self.r.indices(), (&mut self.r, v, &self.u), |at, (r, v, u)| {
            let [centre, _, edges, corners] = shells(u, at);
            *r = v.map_or(*r, |v| v[at]) - (-8.0 / 3.0 * centre + 1.0 / 6.0 * edges + 1.0 / 12.0 * corners);
        })
    }

    /// u ← u + Sr.
    fn smooth(&mut self, space: &ExecutionSpace, weights: Smoother) -> Result<()> {
        space.parallel_for("smooth", self.u.indices(), (&mut self.u, &self.r), move |at, (u, r)| {
            let [centre, faces, edges, _] = shells(r, at);
            *u += weights[0] * centre + weights[1] * faces + weights[2] * edges;
        })
    }

    /// r ← P `fine`, and u ← 0. Point i of a grid lies on point 2i + 1 of the finer one.
    fn restrict(&mut self, space: &ExecutionSpace, fine: &Grid) -> Result<()> {
        let Self { u, r } = self;
        space.parallel_for("restrict", r.indices(), (r, u, fine), |[i, j, k], (r, u, fine)| {
            let [centre, faces, edges, corners] = shells(fine, [2 * i + 1, 2 * j + 1, 2 * k + 1]);
            (*r, *u) = (centre / 2.0 + faces / 4.0 + edges / 8.0 + corners / 16.0, 0.0);
        })
    }

    /// u ← u + Q `coarse`, which is trilinear interpolation.
    fn prolong(&mut self, space: &ExecutionSpace, coarse: &Grid) -> Result<()> {
        let side = self.u.extents()[0];
        space.parallel_for(
            "prolong",
            self.u.indices(),
            (&mut self.u, coarse),
            move |[i, j, k], (u, coarse)| {
                // The coarse points on either side, which are the same for an odd index.
                let between = |index| [beside(index, side)[0] / 2, index / 2];
                let (is, js, ks) = (between(i), between(j), between(k));
                let line = |i, j| coarse[[i, j, ks[0]]] + coarse[[i, j, ks[1]]];
                let plane = |i| line(i, js[0]) + line(i, js[1]);
                *u += (plane(is[0]) + plane(is[1])) / 8.0;
            },
        )
    }
}

/// The indices before and after one, on a ring whose length is a power of two.
#[inline(always)]
fn beside(index: usize, side: usize) -> [usize; 2] {
    [(index + side - 1) & (side - 1), (index + 1) & (side - 1)]
}

/// The value at a point, and the sums over its 6 neighbours across faces, 12 across edges and 8 across corners.
#[inline(always)]
fn shells(u: Read<'_, f64, 3>, [i, j, k]: [usize; 3]) -> [f64; 4] {
    let side = u.extents()[0];
    let ([up, down], [north, south], [west, east]) = (beside(i, side), beside(j, side), beside(k, side));
    let line = |i, j| [u[[i, j, k]], u[[i, j, west]] + u[[i, j, east]]];
    let plane = |i| {
        let (own, before, after) = (line(i, j), line(i, north), line(i, south));
        [own[0], own[1] + before[0] + after[0], before[1] + after[1]]
    };
    let (own, before, after) = (plane(i), plane(up), plane(down));
    [own[0], own[1] + before[0] + after[0], own[2] + before[1] + after[1], before[2] + after[2]]
}
