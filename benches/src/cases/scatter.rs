//! A histogram by `scatter_add`, with the strategy left to einkorn.
//!
//! The size is the number of additions, and the number of bins, which is a power of two.

use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Scalars, cell};

macro_rules! sizes {
    ($($bits:literal)*) => { &[$(&[1 << 24, 1 << $bits]),*] };
}

const BASELINES: &[Baseline] = &[
    Baseline::cuda(include_str!("scatter.cu"), sizes!(0 4 8 10 12 13 16 20 24)),
    Baseline::openmp(include_str!("scatter.cpp"), sizes!(0 8 12 16 18 20 22 24)),
];

const fn case<T: Scalars + From<u8>, const SKEWED: bool>(name: &'static str) -> Case
where
    Sum: Reducer<T>,
{
    Case { name, prepare: prepare::<T, SKEWED>, bytes: None, baselines: BASELINES }
}

pub const F64_UNIFORM: Case = case::<f64, false>("scatter_f64_uniform");
pub const F64_SKEWED: Case = case::<f64, true>("scatter_f64_skewed");
pub const U32_UNIFORM: Case = case::<u32, false>("scatter_u32_uniform");
pub const U32_SKEWED: Case = case::<u32, true>("scatter_u32_skewed");

fn prepare<T: Scalars + From<u8>, const SKEWED: bool>(space: &ExecutionSpace, size: Size) -> Result<Workload>
where
    Sum: Reducer<T>,
{
    let (n, bits) = (size[0], size[1].ilog2());
    Ok(Workload::new(View::from_slice(space, [size[1]], &vec![T::from(0); size[1]])?, move |space, bins| {
        space.parallel_for("scatter", (0..n).fused(), bins.scatter_add(), move |i, bins| {
            bins.add(cell(i, bits, SKEWED), T::from(1));
        })
    }))
}
