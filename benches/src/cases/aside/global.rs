//! Results that depend on all of the input: the mass, centre and second moments of a set of bodies (their number), and
//! the cheapest paths down a grid, with one short launch for each row (rows and columns).

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const INERTIA: Case =
    wide_case!("aside_inertia", inertia, "global.cu", gpu: [11_000_000], cpu: [1 << 22]);
pub const PATHFINDER: Case =
    wide_case!("aside_pathfinder", pathfinder, "global.cu", gpu: [128, 250_000], cpu: [128, 100_000]);

/// The output is a weighted sum of the ten moments.
fn inertia(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let position = filled(space, [n], |i| [0, 1, 2].map(|c| uniform(0, 3 * i + c)))?;
    let mass = filled(space, [n], |i| uniform(1, i))?;
    Ok(Workload::new(0.0, move |space, output: &mut f64| {
        let moments = space.parallel_reduce(
            "inertia",
            (0..n).fused(),
            (&position, &mass),
            Sum,
            |i, (position, mass)| {
                let ([x, y, z], m) = (position[i], mass[i]);
                [m, m * x, m * y, m * z, m * x * x, m * y * y, m * z * z, m * x * y, m * x * z, m * y * z]
            },
        )?;
        *output = moments.iter().zip(1..).map(|(moment, weight)| moment * f64::from(weight)).sum();
        Ok(())
    }))
}

fn pathfinder(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [rows, columns] = [size[0], size[1]];
    let wall = filled(space, extents, |i| (10.0 * uniform(0, i)) as i32)?;
    let mut next = View::<i32, 1>::zeros(space, [columns])?;
    Ok(Workload::new(View::<i32, 1>::zeros(space, [columns])?, move |space, cost| {
        cost.fill(0)?;
        for row in 0..rows {
            space.parallel_for(
                "pathfinder",
                (0..columns).fused(),
                (&mut next, &*cost, &wall),
                move |j, (next, cost, wall)| {
                    let (left, right) = (j.saturating_sub(1), (j + 1).min(columns - 1));
                    *next = wall[[row, j]] + cost[left].min(cost[j]).min(cost[right]);
                },
            )?;
            std::mem::swap(cost, &mut next);
        }
        Ok(())
    }))
}
