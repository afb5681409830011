//! The numerical library on a CPU, beside the crates that it calls, and `Simd` beside scalar code.

use einkorn::Result;
use einkorn::prelude::*;
use einkorn_numerics::dense::{Op, gemm};
use einkorn_numerics::fft::Fft;
use einkorn_numerics::simd::Simd;
use einkorn_numerics::{Complex, without_vendor_libraries};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::libraries::vendor;
use crate::case::{Baseline, Case, Size, Source, Workload};
use crate::data::noise;
use crate::group::Group;

const fn on_cpu(prepare: fn(&ExecutionSpace, Size) -> Result<Workload>, sizes: &'static [Size]) -> Baseline {
    Baseline { group: Group::Cpu, source: Source::Rust(prepare), sizes }
}

/// The size is the order of the matrices.
pub const GEMM: Case = Case {
    name: "gemm",
    prepare: product::<false>,
    bytes: None,
    baselines: &[on_cpu(product_by_faer, &[&[256], &[2048]]), vendor(&[&[256], &[4096]])],
};

/// The size is the number of contiguous lines, and their length.
pub const FFT: Case = Case {
    name: "fft",
    prepare: lines,
    bytes: None,
    baselines: &[on_cpu(lines_by_rustfft, &[&[1024, 256], &[512, 3000]])],
};

/// A rate that is an exponential above a threshold, and a polynomial below it. The size is the number of vectors.
pub const SIMD: Case =
    Case { name: "simd", prepare: rates, bytes: None, baselines: &[on_cpu(scalar_rates, &[&[1 << 16]])] };

pub fn product<const IS_PORTABLE: bool>(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let (a, b) = (noise(space, n * n, 0)?, noise(space, n * n, 1)?);
    Ok(Workload::new(View::<f64, 2>::zeros(space, [n, n])?, move |space, c| {
        let (a, b) = (a.view().reshape([n, n])?, b.view().reshape([n, n])?);
        let mut multiply = || gemm(space, [Op::Plain; 2], 1.0, &a, &b, 0.0, c);
        if IS_PORTABLE { without_vendor_libraries(multiply) } else { multiply() }
    }))
}

fn product_by_faer(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let (a, b) = (noise(space, n * n, 0)?.to_vec()?, noise(space, n * n, 1)?.to_vec()?);
    Ok(Workload::new(View::<f64, 2>::zeros(space, [n, n])?, move |_, c| {
        let ([a, b], mut c) = ([&a, &b].map(|all| MatRef::from_row_major_slice(all, n, n)), c.host_mut()?);
        let c = MatMut::from_row_major_slice_mut(c.as_mut_slice().expect("it has no gaps"), n, n);
        faer::linalg::matmul::matmul(c, Accum::Replace, a, b, 1.0, Par::rayon(0));
        Ok(())
    }))
}

/// The input of the transforms, and room for their output.
fn signals(space: &ExecutionSpace, size: Size) -> Result<[View<Complex<f64>, 2>; 2]> {
    let all = noise(space, 2 * size[0] * size[1], 0)?.to_vec()?;
    Ok([
        View::from_slice(space, [size[0], size[1]], bytemuck::cast_slice(&all))?,
        View::zeros(space, [size[0], size[1]])?,
    ])
}

fn lines(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let [x, y] = signals(space, size)?;
    let mut plan = Fft::new(space, x.extents(), &[1])?;
    Ok(Workload::new(y, move |_, y| plan.forward(&x, y)))
}

fn lines_by_rustfft(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let [x, y] = signals(space, size)?;
    let (x, plan) = (x.to_vec()?, rustfft::FftPlanner::new().plan_fft_forward(size[1]));
    Ok(Workload::new(y, move |_, y| {
        let (mut y, len) = (y.host_mut()?, size[0].div_ceil(rayon::current_num_threads()) * size[1]);
        let parts = y.as_mut_slice().expect("it has no gaps").par_chunks_mut(len).zip(x.par_chunks(len));
        parts.for_each(|(y, x)| {
            plan.process_immutable_with_scratch(
                x,
                y,
                &mut vec![Complex::ZERO; plan.get_immutable_scratch_len()],
            )
        });
        Ok(())
    }))
}

fn rates(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (n, x) = (size[0], noise(space, 8 * size[0], 0)?);
    Ok(Workload::new(View::<f64, 1>::zeros(space, [8 * n])?, move |space, y| {
        let (x, y) = (
            x.view().reshape([n, 8])?.into_arrays::<8, 1>()?,
            y.view_mut().reshape([n, 8])?.into_arrays::<8, 1>()?,
        );
        space.parallel_for("rates", (0..n).fused(), (x, y), |i, (x, y)| {
            let t = Simd(x[i]) + 1.5;
            *y = t.simd_gt(Simd::splat(1.75)).select(t * (-3.0 / t).exp(), 0.1 * t * t).0;
        })
    }))
}

fn scalar_rates(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let x = noise(space, 8 * size[0], 0)?;
    Ok(Workload::new(View::<f64, 1>::zeros(space, [x.len()])?, move |space, y| {
        space.parallel_for("rates", (0..x.len()).fused(), (&x, y), |i, (x, y)| {
            let t = x[i] + 1.5;
            *y = if t > 1.75 { t * (-3.0 / t).exp() } else { 0.1 * t * t };
        })
    }))
}
