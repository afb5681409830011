//! The five kernels of BabelStream, in both precisions. The size is the length. `dot` delivers its result to the host.

use std::ops::{Add, Mul};

use bytemuck::Zeroable;
use einkorn::Result;
use einkorn::prelude::*;

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Scalars, uniform};

const fn cuda(sizes: &'static [Size]) -> Baseline {
    Baseline::cuda(include_str!("stream.cu"), sizes)
}

const GPU: Baseline = cuda(&[&[1 << 27]]);
const SWEEP: Baseline =
    cuda(&[&[1 << 27], &[1 << 10], &[1 << 15], &[1 << 20], &[1 << 21], &[1 << 22], &[1 << 24], &[1 << 30]]);
const CPU: Baseline = Baseline::openmp(include_str!("stream.cpp"), &[&[1 << 18], &[1 << 26]]);

const OPENCL: Baseline = Baseline::opencl(&[&[1 << 25]]);

/// Defines cases. Each row gives the bytes that one iteration moves.
macro_rules! cases {
    ($($CASE:ident $name:literal $prepare:expr, $bytes:literal, $baselines:expr;)*) => {$(
        pub const $CASE: Case =
            Case { name: $name, prepare: $prepare, bytes: Some(|size| $bytes * size[0]), baselines: &$baselines };
    )*};
}

cases! {
    COPY "stream_copy" copy::<f64>, 16, [GPU, CPU];
    MUL "stream_mul" mul::<f64>, 16, [GPU, CPU];
    ADD "stream_add" add::<f64>, 24, [GPU, CPU];
    TRIAD "stream_triad" triad::<f64>, 24, [SWEEP, CPU, OPENCL];
    DOT "stream_dot" dot::<f64>, 16, [SWEEP, CPU, OPENCL];
    COPY_F32 "stream_copy_f32" copy::<f32>, 8, [GPU];
    MUL_F32 "stream_mul_f32" mul::<f32>, 8, [GPU];
    ADD_F32 "stream_add_f32" add::<f32>, 12, [GPU];
    TRIAD_F32 "stream_triad_f32" triad::<f32>, 12, [SWEEP];
    DOT_F32 "stream_dot_f32" dot::<f32>, 8, [SWEEP];
}

trait Real:
    Scalars + Zeroable + From<f32> + Into<f64> + Add<Output = Self> + Mul<Output = Self> + num_traits::Zero
{
}

impl Real for f32 {}
impl Real for f64 {}

/// Input data. If `sparsity` is zero, it is noise. Otherwise the first number and about one in `sparsity` are one and
/// the rest zero, so that a sum is exact in any order.
fn input<T: Real>(space: &ExecutionSpace, n: usize, seed: usize, sparsity: f64) -> Result<View<T, 1>> {
    space.parallel_init("input", 0..n, View::uninit(space, [n])?, (), move |i, ()| {
        let noise = uniform(seed, i);
        T::from(if sparsity == 0.0 { noise as f32 } else { f32::from(i == 0 || noise * sparsity < 1.0) })
    })
}

macro_rules! loops {
    ($($name:ident |$b:ident, $c:pat_param, $s:pat_param, $i:ident| $value:expr;)*) => {$(
        fn $name<T: Real>(space: &ExecutionSpace, size: Size) -> Result<Workload> {
            // A product with 0.5 is exact, so the result is the same whether the kernel fuses or not.
            let (n, $s) = (size[0], T::from(0.5));
            let (b, c) = (input::<T>(space, n, 0, 0.0)?, input::<T>(space, n, 1, 0.0)?);
            Ok(Workload::new(View::<T, 1>::zeros(space, [n])?, move |space, a| {
                space.parallel_for(stringify!($name), (0..n).fused(), (a, &b, &c), move |$i, (a, $b, $c)| *a = $value)
            }))
        }
    )*};
}

loops! {
    copy |b, _, _, i| b[i];
    mul |b, _, s, i| s * b[i];
    add |b, c, _, i| b[i] + c[i];
    triad |b, c, s, i| b[i] + s * c[i];
}

fn dot<T: Real>(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let (x, y) = (input::<T>(space, n, 0, 16.0)?, input::<T>(space, n, 1, 16.0)?);
    Ok(Workload::new(0.0, move |space, total| {
        let sum: T = space.parallel_reduce("dot", (0..n).fused(), (&x, &y), Sum, |i, (x, y)| x[i] * y[i])?;
        *total = sum.into();
        Ok(())
    }))
}
