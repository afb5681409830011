use std::arch::asm;
use std::arch::x86_64::{_mm_cvtss_f32, _mm_rsqrt_ps, _mm_set1_ps};

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut x = View::<u64, 1>::zeros(&space, [8])?;
    space.parallel_for("assembly", 0..8, &mut x, |_, x| unsafe { asm!("bswap {}", inout(reg) * x) })?;
    space.parallel_for("estimate", 0..8, &mut x, |_, x| {
        *x = unsafe { _mm_cvtss_f32(_mm_rsqrt_ps(_mm_set1_ps(*x as f32))) } as u64;
    })
}
