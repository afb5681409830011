//! One step of Maxwell's equations on Yee's staggered grid, in a conducting box. The size is the grid's extents.

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const CASE: Case = wide_case!("wide_fdtd", prepare, "fdtd.cu", gpu: [192; 3], cpu: [100; 3]);

/// Below the limit of stability, which is 1/√3.
const COURANT: f64 = 0.5;

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let e = || View::<f64, 3>::zeros(space, extents);
    let h = |seed| random(space, extents, seed, -1.0..1.0);
    let (mut hx, mut hy, mut hz) = (h(0)?, h(1)?, h(2)?);
    Ok(Workload::new((e()?, (e()?, e()?)), move |space, (ex, (ey, ez))| {
        let (faces, args) =
            ([0..nx - 1, 0..ny - 1, 0..nz - 1], (&mut hx, &mut hy, &mut hz, &*ex, &*ey, &*ez));
        space.parallel_for("magnetic", faces.fused(), args, |at @ [i, j, k], (hx, hy, hz, ex, ey, ez)| {
            *hx -= COURANT * ((ez[[i, j + 1, k]] - ez[at]) - (ey[[i, j, k + 1]] - ey[at]));
            *hy -= COURANT * ((ex[[i, j, k + 1]] - ex[at]) - (ez[[i + 1, j, k]] - ez[at]));
            *hz -= COURANT * ((ey[[i + 1, j, k]] - ey[at]) - (ex[[i, j + 1, k]] - ex[at]));
        })?;
        let (edges, args) = ([1..nx - 1, 1..ny - 1, 1..nz - 1], (ex, ey, ez, &hx, &hy, &hz));
        space.parallel_for("electric", edges.fused(), args, |at @ [i, j, k], (ex, ey, ez, hx, hy, hz)| {
            *ex += COURANT * ((hz[at] - hz[[i, j - 1, k]]) - (hy[at] - hy[[i, j, k - 1]]));
            *ey += COURANT * ((hx[at] - hx[[i, j, k - 1]]) - (hz[at] - hz[[i - 1, j, k]]));
            *ez += COURANT * ((hy[at] - hy[[i - 1, j, k]]) - (hx[at] - hx[[i, j - 1, k]]));
        })
    }))
}
