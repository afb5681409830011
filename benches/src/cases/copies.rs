//! Copies, against `cudaMemcpyAsync`. The size is the extents.

use einkorn::prelude::*;
use einkorn::{LayoutLeft, Result, deep_copy_on};

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Scalars, noise, uniform};

const fn on_gpu(sizes: &'static [Size]) -> Baseline {
    Baseline::cuda(include_str!("copies.cu"), sizes)
}

/// Within the device.
pub const CONTIGUOUS: Case = Case {
    name: "copy",
    prepare: |space, size| {
        let source = noise(space, size[0], 0)?;
        Ok(Workload::new(View::<f64, 1>::zeros(space, [size[0]])?, move |_, target| {
            deep_copy(target, &source)
        }))
    },
    bytes: Some(|size| 16 * size[0]),
    baselines: &[on_gpu(&[&[1 << 20], &[1 << 27]])],
};

/// To pinned host memory, and back.
pub const ROUND_TRIP: Case = Case {
    name: "copy_pinned",
    prepare: |space, size| {
        let (source, mut host) = (noise(space, size[0], 0)?, View::<f64, 1>::pinned(space, [size[0]])?);
        Ok(Workload::new(View::<f64, 1>::zeros(space, [size[0]])?, move |_, target| {
            deep_copy(&mut host, &source)?;
            deep_copy(target, &host)
        }))
    },
    bytes: Some(|size| 16 * size[0]),
    baselines: &[on_gpu(&[&[1 << 23]])],
};

/// From row-major to column-major. The native side copies as many bytes without rearranging them.
pub const TRANSPOSE: Case = Case {
    name: "copy_layout",
    prepare: |space, size| transpose(space, size, |x| x),
    bytes: Some(|size| 16 * size.iter().product::<usize>()),
    baselines: &[on_gpu(&[&[8192, 1, 8192], &[5001, 1, 7003], &[1 << 24, 1, 3], &[400, 400, 400]])],
};

pub const TRANSPOSE_F32: Case = Case {
    name: "copy_layout_f32",
    prepare: |space, size| transpose(space, size, |x| x as f32),
    bytes: Some(|size| 8 * size.iter().product::<usize>()),
    baselines: &[on_gpu(&[&[8192, 1, 8192]])],
};

fn transpose<T: Scalars + bytemuck::Zeroable>(
    space: &ExecutionSpace,
    size: Size,
    convert: impl Fn(f64) -> T + einkorn::Plain + 'static,
) -> Result<Workload> {
    let (extents, len) = ([size[0], size[1], size[2]], size.iter().product());
    let source = View::<T, 1>::uninit(space, [len])?;
    let source = space.parallel_init("noise", 0..len, source, (), move |i, ()| convert(uniform(0, i)))?;
    Ok(Workload::new(View::<T, 3, LayoutLeft>::zeros(space, extents)?, move |_, target| {
        deep_copy(target, &source.view().reshape(extents)?)
    }))
}

/// An upload on one instance, while a kernel of about the same duration works on the one before. The size is the
/// length, and the kernel's rounds. The native side has two streams and events.
pub const OVERLAP: Case = Case {
    name: "copy_overlap",
    prepare: |space, size| {
        let (n, rounds, uploads) = (size[0], size[1], space.instance()?);
        let mut host = View::<f64, 1>::pinned(space, [n])?;
        deep_copy(&mut host, &noise(space, n, 0)?)?;
        let mut buffers = [View::<f64, 1>::zeros(space, [n])?, View::zeros(space, [n])?];
        Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, out| {
            buffers.swap(0, 1);
            deep_copy_on(&uploads, &mut buffers[0], &host)?;
            space.parallel_for("work", (0..n).fused(), (out, &buffers[0]), move |i, (out, input)| {
                *out = (0..rounds as u32).fold(0.0, |x, _| 0.5 * x + input[i]);
            })
        }))
    },
    bytes: None,
    baselines: &[on_gpu(&[&[1 << 22, 2000]])],
};
