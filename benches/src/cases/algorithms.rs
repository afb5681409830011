//! Scans, selection and sorts against CUB, and `ExactSum` against its plain sum. The size is the length.

use std::cmp::Ordering;

use einkorn::prelude::*;
use einkorn::{Element, ExactSum, Mirror, Plain, Result, algorithms};
use rayon::prelude::*;

use crate::case::Source::Rust;
use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Scalars, hash, uniform};
use crate::group::Group;

const CUB: Baseline = Baseline::cuda(include_str!("algorithms.cu"), &[&[1 << 27]]);

const fn rayon(prepare: fn(&ExecutionSpace, Size) -> Result<Workload>) -> Baseline {
    Baseline { group: Group::Cpu, source: Rust(prepare), sizes: &[&[1 << 16], &[1 << 20], &[1 << 26]] }
}

const fn case(
    name: &'static str,
    prepare: fn(&ExecutionSpace, Size) -> Result<Workload>,
    bytes: Option<fn(Size) -> usize>,
) -> Case {
    Case { name, prepare, bytes, baselines: &[CUB] }
}

/// Exclusive sums. The floats are small whole numbers, so that both sides' sums are exact.
pub const SCAN_U32: Case = Case {
    baselines: &[CUB, Baseline::opencl(&[&[1 << 25]])],
    ..case("scan_u32", |space, size| scan(space, size, |i| hash(i) >> 28), Some(|size| 8 * size[0]))
};
pub const SCAN_U64: Case =
    case("scan_u64", |space, size| scan(space, size, |i| u64::from(hash(i))), Some(|size| 16 * size[0]));
pub const SCAN_F32: Case = case(
    "scan_f32",
    |space, size| scan(space, size, |i| f32::from(i == 0 || hash(i) >> 28 == 0)),
    Some(|size| 8 * size[0]),
);
pub const SCAN_F64: Case =
    case("scan_f64", |space, size| scan(space, size, |i| uniform(0, i)), Some(|size| 16 * size[0]));

/// Keeps about half, and returns their number to the host.
pub const COPY_IF_U32: Case =
    case("copy_if_u32", |space, size| copy_if(space, size, hash, |&x| x < 1 << 31), Some(|size| 6 * size[0]));
pub const COPY_IF_F64: Case = case(
    "copy_if_f64",
    |space, size| copy_if(space, size, |i| uniform(0, i), |&x| x < 0.5),
    Some(|size| 12 * size[0]),
);

/// A sort in place. On both sides, each call first copies the unsorted data.
pub const SORT_U32: Case = Case {
    baselines: &[CUB, rayon(|space, size| rayon_sort(space, size, hash, u32::cmp))],
    ..case("sort_u32", |space, size| sort(space, size, hash), None)
};
pub const SORT_F64: Case = Case {
    baselines: &[CUB, rayon(|space, size| rayon_sort(space, size, dense, f64::total_cmp))],
    ..case("sort_f64", |space, size| sort(space, size, dense), None)
};

pub const SORT_PAIRS: Case = case(
    "sort_pairs",
    |space, size| {
        let (keys, values) = (made(space, size, hash)?, made(space, size, |i| i as u32)?);
        let mut sorted = View::<u32, 1>::zeros(space, [size[0]])?;
        Ok(Workload::new(View::<u32, 1>::zeros(space, [size[0]])?, move |space, order| {
            deep_copy(&mut sorted, &keys)?;
            deep_copy(order, &values)?;
            algorithms::sort_by_key(space, &mut sorted, order)
        }))
    },
    None,
);

/// The second size is the span of the terms' binary exponents.
pub const EXACT_SUM: Case = Case {
    name: "exact_sum",
    prepare: |space, size| {
        let (n, span) = (size[0], size[1] as u32);
        let x = made(space, size, move |i| {
            dense(i) * f64::from_bits(u64::from(1023 - hash(i + (2 << 28)) % span) << 52)
        })?;
        Ok(Workload::new(0.0, move |space, total| {
            *total = space.parallel_reduce("sum", 0..n, &x, ExactSum, |i, x| x[i])?;
            Ok(())
        }))
    },
    bytes: Some(|size| 8 * size[0]),
    baselines: &[Baseline::cuda(
        include_str!("algorithms.cu"),
        &[&[1 << 27, 1], &[1 << 27, 60], &[1 << 27, 900]],
    )],
};

/// Uniform in [0, 1), with all bits of the fraction in use.
pub fn dense(i: usize) -> f64 {
    uniform(0, i) + uniform(1, i) / 4_294_967_296.0
}

fn made<T: Element>(
    space: &ExecutionSpace,
    size: Size,
    of: impl Fn(usize) -> T + Plain + 'static,
) -> Result<View<T, 1>> {
    space.parallel_init("input", 0..size[0], View::uninit(space, [size[0]])?, (), move |i, ()| of(i))
}

fn scan<T: Scalars + bytemuck::Zeroable>(
    space: &ExecutionSpace,
    size: Size,
    of: impl Fn(usize) -> T + Plain + 'static,
) -> Result<Workload>
where
    Sum: Reducer<T>,
{
    let (n, x) = (size[0], made(space, size, of)?);
    Ok(Workload::new(View::<T, 1>::zeros(space, [n])?, move |space, sums| {
        space.parallel_scan_into(
            "scan",
            0..n,
            (&x, sums),
            Sum,
            T::zeroed(),
            (),
            |i, (x, _)| x[i],
            |_, sum, (_, out)| *out = sum.exclusive,
        )
    }))
}

fn copy_if<T: Scalars + bytemuck::Zeroable>(
    space: &ExecutionSpace,
    size: Size,
    of: impl Fn(usize) -> T + Plain + 'static,
    keep: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<Workload> {
    let x = made(space, size, of)?;
    Ok(Workload::new(View::<T, 1>::zeros(space, [size[0]])?, move |space, kept| {
        algorithms::copy_if(space, kept, &x, keep).map(|_| ())
    }))
}

fn sort<T: Scalars + bytemuck::Zeroable + PartialOrd>(
    space: &ExecutionSpace,
    size: Size,
    of: impl Fn(usize) -> T + Plain + 'static,
) -> Result<Workload> {
    let x = made(space, size, of)?;
    Ok(Workload::new(View::<T, 1>::zeros(space, [size[0]])?, move |space, sorted| {
        deep_copy(sorted, &x)?;
        algorithms::sort(space, sorted)
    }))
}

fn rayon_sort<T: Scalars + bytemuck::Zeroable>(
    space: &ExecutionSpace,
    size: Size,
    of: impl Fn(usize) -> T + Plain + 'static,
    order: impl Fn(&T, &T) -> Ordering + Plain + 'static,
) -> Result<Workload> {
    let x = (0..size[0]).map(of).collect::<Vec<_>>();
    Ok(Workload::new(View::<T, 1>::zeros(space, [size[0]])?, move |_, sorted| {
        Mirror::new().modify(sorted, |mut sorted| {
            let sorted = sorted.as_mut_slice().expect("a whole view is contiguous");
            sorted
                .par_chunks_mut(1 << 14)
                .zip(x.par_chunks(1 << 14))
                .for_each(|(to, from)| to.copy_from_slice(from));
            sorted.par_sort_unstable_by(order);
        })
    }))
}
