//! Softened gravity: a long inner loop, bound by arithmetic.
//!
//! The size is the number of bodies, and how many of the first of them attract the others.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::uniform;

pub const CASE: Case = Case {
    name: "nbody",
    prepare,
    bytes: None,
    baselines: &[
        Baseline::cuda(include_str!("nbody.cu"), &[&[132 * 1024, 4096]]),
        Baseline::openmp(include_str!("nbody.cpp"), &[&[16384, 1024]]),
        Baseline::opencl(&[&[132 * 1024, 256]]),
    ],
};

fn prepare(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const SOFTENING: f64 = 1e-3;
    let (n, sources) = (size[0], size[1]);
    let mut x = View::<[f64; 3], 1>::zeros(space, [n])?;
    space.parallel_for("positions", 0..n, &mut x, |i, x| *x = [0, 1, 2].map(|k| uniform(0, 3 * i + k)))?;
    Ok(Workload::new(View::<[f64; 3], 1>::zeros(space, [n])?, move |space, a| {
        space.parallel_for("nbody", (0..n).fused().regrouped(), (a, &x), move |i, (a, x)| {
            let p = x[i];
            let mut sum = [0.0; 3];
            for j in 0..sources {
                let q = x[j];
                let d = [q[0] - p[0], q[1] - p[1], q[2] - p[2]];
                let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING;
                let pull = 1.0 / (r2 * r2.sqrt());
                for k in 0..3 {
                    sum[k] += d[k] * pull;
                }
            }
            *a = sum;
        })
    }))
}
