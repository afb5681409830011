//! Many blocks in a pack, beside one view of the same size. The size is the number of blocks, and the cells along a side of each.

use einkorn::prelude::*;
use einkorn::{Boxes, Pack, Read, Result};

use crate::case::{Baseline, Case, Size, Source, Workload};
use crate::data::{noise, uniform};
use crate::group::Group;

const fn one_view(prepare: fn(&ExecutionSpace, Size) -> Result<Workload>) -> [Baseline; 2] {
    let (source, sizes): (_, &[Size]) = (Source::Rust(prepare), &[&[4096, 16]]);
    [Baseline { group: Group::Cuda, source, sizes }, Baseline { group: Group::Cpu, source, sizes }]
}

/// The view is flat, which is the fastest that it can be.
pub const TRIAD: Case = Case {
    name: "pack_triad",
    prepare: triad_of_packs,
    bytes: Some(|size| 24 * size[0] * size[1].pow(3)),
    baselines: &one_view(triad_of_views),
};

/// Each block has one layer of ghost cells. The view has the same, and the blocks along its first axis.
pub const STENCIL: Case = Case {
    name: "pack_stencil",
    prepare: stencil_of_packs,
    bytes: Some(|size| 16 * size[0] * size[1].pow(3)),
    baselines: &one_view(stencil_of_views),
};

fn zeros(space: &ExecutionSpace, blocks: usize, side: usize) -> Result<Pack<f64, 3>> {
    Pack::zeros(space, vec![[side; 3]; blocks])
}

fn noisy(space: &ExecutionSpace, blocks: usize, side: usize, seed: usize) -> Result<Pack<f64, 3>> {
    let mut pack = zeros(space, blocks, side)?;
    let cells = 0..blocks * side.pow(3);
    space.parallel_for("noise", cells, pack.flat_mut(), move |i, x| *x = uniform(seed, i)).map(|()| pack)
}

fn triad_of_packs(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (x, y) = (noisy(space, size[0], size[1], 0)?, noisy(space, size[0], size[1], 1)?);
    let cells = Boxes::of(&x)?;
    Ok(Workload::new(zeros(space, size[0], size[1])?, move |space, z| {
        space.pack_for("triad", cells.fused(), (&x, &y, z), |[b, at @ ..], (x, y, z)| {
            *z = x[b][at] + 0.4 * y[b][at];
        })
    }))
}

fn triad_of_views(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0] * size[1].pow(3);
    let (x, y) = (noise(space, n, 0)?, noise(space, n, 1)?);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, z| {
        space.parallel_for("triad", (0..n).fused(), (&x, &y, z), |i, (x, y, z)| *z = x[i] + 0.4 * y[i])
    }))
}

#[inline]
fn laplacian(u: Read<'_, f64, 3>, [k, j, i]: [usize; 3]) -> f64 {
    u[[k - 1, j, i]]
        + u[[k + 1, j, i]]
        + u[[k, j - 1, i]]
        + u[[k, j + 1, i]]
        + u[[k, j, i - 1]]
        + u[[k, j, i + 1]]
        - 6.0 * u[[k, j, i]]
}

fn stencil_of_packs(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let u = noisy(space, size[0], size[1] + 2, 0)?;
    let inner = Boxes::new(space, u.extents().map(|extents| extents.map(|n| 1..n - 1)))?;
    Ok(Workload::new(zeros(space, size[0], size[1] + 2)?, move |space, v| {
        space.pack_for("stencil", inner.fused(), (&u, v), |[b, at @ ..], (u, v)| {
            *v = laplacian(u.block(b), at)
        })
    }))
}

fn stencil_of_views(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let [blocks, n] = [size[0], size[1] + 2];
    let u = noise(space, blocks * n.pow(3), 0)?;
    let u =
        View::<f64, 4>::uninit(space, [blocks, n, n, n])?.copy_from(&u.view().reshape([blocks, n, n, n])?)?;
    Ok(Workload::new(View::<f64, 4>::zeros(space, u.extents())?, move |space, v| {
        let inner = [0..blocks, 1..n - 1, 1..n - 1, 1..n - 1];
        space.parallel_for("stencil", inner.fused(), (&u, v), |[b, at @ ..], (u, v)| {
            *v = laplacian(u.slice((b, .., .., ..)), at);
        })
    }))
}
