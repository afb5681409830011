//! Atomic `f64` additions to pseudo-random cells.
//!
//! The size is the number of additions, and the number of cells, which is a power of two.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::hash;
use crate::group::Group;

pub const CASE: Case = Case {
    name: "histogram",
    prepare,
    bytes: None,
    baselines: &[Baseline {
        group: Group::Cuda,
        source: include_str!("histogram.cu"),
        sizes: &[&[1 << 24, 1 << 20]],
    }],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, cells) = (size[0], size[1]);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [cells])?, move |space, bins| {
        space.parallel_for("histogram", (0..n).fused(), bins.atomic(), move |i, bins| {
            bins.at(hash(i) as usize & (cells - 1)).fetch_add(1.0);
        })
    }))
}
