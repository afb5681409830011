//! One replay of a recording of tiny kernels. The size is their number.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};

pub const CASE: Case = Case {
    name: "replay",
    prepare,
    bytes: None,
    baselines: &[Baseline::cuda(include_str!("launch.cu"), &[&[100]])],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let mut counters = View::<f64, 1>::zeros(space, [256])?;
    let mut count =
        |_| space.parallel_for("count", (0..256).fused(), &mut counters, |_, counter| *counter += 1.0);
    let mut graph = space.record(|| (0..size[0]).try_for_each(&mut count))?;
    Ok(Workload::new(counters, move |_, counters| graph.replay(counters)))
}
