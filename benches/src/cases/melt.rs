//! The force kernel of the example `melt`, on a jittered cubic lattice at its density. The size is the atoms along a
//! side.

#[path = "../../../examples/src/bin/melt/pairs.rs"]
mod pairs;

use einkorn::Result;
use einkorn::prelude::*;
use glam::{DVec3, IVec3, ivec3};

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::uniform;
use pairs::{Neighbour, interact};

pub const CASE: Case = Case {
    name: "melt_forces",
    prepare,
    bytes: None,
    baselines: &[Baseline::cuda(include_str!("melt.cu"), &[&[128]])],
};

const SPACING: f64 = 1.058;

/// Each atom lists the sites within √6 spacings that come after it: 40, as in the liquid.
const LISTED: usize = 40;

fn point(number: usize, side: usize) -> IVec3 {
    ivec3((number % side) as i32, (number / side % side) as i32, (number / side / side) as i32)
}

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (side, n) = (size[0], size[0].pow(3));
    let jitter = |i: usize| DVec3::from([0, 1, 2].map(|k| 0.2 * uniform(0, 3 * i + k)));
    let x = space.parallel_init("x", 0..n, View::uninit(space, [n])?, (), move |i, ()| {
        SPACING * point(i, side).as_dvec3() + jitter(i)
    })?;
    let steps: Vec<_> =
        (63..125).map(|k| point(k, 5) - 2).filter(|step| step.length_squared() <= 6).collect();
    let steps = View::from_slice(space, [LISTED], &steps)?;
    let table = View::<_, 2>::uninit(space, [LISTED, n])?;
    let table = space.parallel_init("table", [0..LISTED, 0..n], table, &steps, move |[k, i], steps| {
        let (site, sides) = (point(i, side) + steps[k], IVec3::splat(side as i32));
        Neighbour::new(
            site.rem_euclid(sides).dot(ivec3(1, sides.x, sides.x * sides.x)) as usize,
            site.div_euclid(sides),
        )
    })?;
    let shifts: Vec<_> = (0..27).map(|k| SPACING * side as f64 * (point(k, 3) - 1).as_dvec3()).collect();
    let (shifts, counts) =
        (View::from_slice(space, [27], &shifts)?, View::<u32, 1>::uninit(space, [n])?.fill(LISTED as u32)?);
    Ok(Workload::new(View::<[f64; 3], 1>::zeros(space, [n])?, move |space, f| {
        let (args, on_gpu) = ((&x, &shifts, &table, &counts, f.scatter_add()), space.is_gpu());
        space.parallel_for("forces", 0..n, args, move |i, args| _ = interact(i, 0, on_gpu, args))
    }))
}
