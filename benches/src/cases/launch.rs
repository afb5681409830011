//! The cost of a launch, from a kernel that only counts its calls. The size is the number of counters.
//!
//! On the CPU there are enough of them that every thread takes part.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};

pub const CASE: Case = Case {
    name: "launch",
    prepare,
    bytes: None,
    baselines: &[
        Baseline::cuda(include_str!("launch.cu"), &[&[1]]),
        Baseline::openmp(include_str!("launch.cpp"), &[&[1024]]),
    ],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, counters| {
        space.parallel_for("launch", (0..n).fused(), counters, |_, counter| *counter += 1.0)
    }))
}
