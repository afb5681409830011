//! A small sum, delivered to the host by every call: the time of a round trip. The size is the length.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::noise;

pub const CASE: Case = Case {
    name: "sum",
    prepare,
    bytes: None,
    baselines: &[Baseline::cuda(include_str!("sum.cu"), &[&[1024]])],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let x = noise(space, n, 0)?;
    Ok(Workload::new(0.0, move |space, total| {
        *total = space.parallel_reduce("sum", (0..n).fused(), &x, Sum, |i, x| x[i])?;
        Ok(())
    }))
}
