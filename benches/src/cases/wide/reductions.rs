//! Reductions whose result reaches the host: the sum, minimum and maximum of a grid's interior, and the least
//! element of a vector with its index. The size is the extents.

use einkorn::prelude::*;
use einkorn::{MinLoc, Result};

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;

pub const STATISTICS: Case =
    wide_case!("wide_sum_min_max", statistics, "reductions.cu", gpu: [320; 3], cpu: [200; 3]);
pub const MIN_LOC: Case =
    wide_case!("wide_min_loc", min_loc, "reductions.cu", gpu: [1 << 25], cpu: [1 << 23]);

fn statistics(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let extents @ [nx, ny, nz] = [size[0], size[1], size[2]];
    let u = random(space, extents, 0, -1.0..1.0)?;
    Ok(Workload::new((0.0, (0.0, 0.0)), move |space, result| {
        let interior = [1..nx - 1, 1..ny - 1, 1..nz - 1];
        let (sum, least, greatest) =
            space.parallel_reduce("statistics", interior.fused(), &u, (Sum, Min, Max), |at, u| {
                (u[at], u[at], u[at])
            })?;
        *result = (sum, (least, greatest));
        Ok(())
    }))
}

fn min_loc(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let x = random(space, [n], 0, 1.0..2.0)?;
    Ok(Workload::new((0.0, 0.0), move |space, result| {
        let (least, index) = space.parallel_reduce("least", (0..n).fused(), &x, MinLoc, |i, x| (x[i], i))?;
        *result = (least, index as f64);
        Ok(())
    }))
}
