//! A transpose, tile by tile through a team's scratch. The size is the extents of the source, in multiples of a tile.

use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

pub const CASE: Case = Case {
    name: "transpose",
    prepare,
    bytes: Some(|size| 16 * size[0] * size[1] * TILE * TILE),
    baselines: &[Baseline::cuda(include_str!("transpose.cu"), &[&[256, 512]])],
};

const TILE: usize = 32;

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, m) = (size[0] * TILE, size[1] * TILE);
    let a = noise(space, n * m, 0)?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, [m, n])?, move |space, b| {
        // The spare column puts the elements of a column into different banks of shared memory.
        let teams = Teams::new([0..m / TILE, 0..n / TILE].block_size::<256>())
            .scratch(Scratch::new([TILE, TILE + 1]));
        let args = (a.view().reshape([n, m])?, b.chunks_mut([TILE, TILE]));
        space.team_for("transpose", teams, args, |team, [row, column], (a, mut b), mut tile| {
            let a = a.window([column * TILE, row * TILE], [TILE, TILE]);
            team.for_each([0..TILE, 0..TILE], &mut tile, |[i, j], tile| *tile = a[[i, j]]);
            team.for_each([0..TILE, 0..TILE], &mut b, |[i, j], b| *b = tile[[j, i]]);
        })
    }))
}
