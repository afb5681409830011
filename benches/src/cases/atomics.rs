//! Atomic updates of pseudo-random cells.
//!
//! The size is the number of updates, and the number of cells, which is a power of two.

use einkorn::prelude::*;
use einkorn::{AtomicRef, Result};

use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{Scalars, cell};

const SPREAD: Size = &[1 << 24, 1 << 20];
const CROWDED: Size = &[1 << 16, 64];

macro_rules! case {
    ($name:literal, $sizes:expr, $T:ty, $update:expr) => {
        Case {
            name: $name,
            prepare: |space, size| prepare::<$T>(space, size, $update),
            bytes: None,
            baselines: &[Baseline::cuda(include_str!("atomics.cu"), &$sizes)],
        }
    };
}

pub const HISTOGRAM: Case = Case {
    baselines: &[Baseline::cuda(include_str!("atomics.cu"), &[SPREAD]), Baseline::opencl(&[SPREAD])],
    ..case!("histogram", [], f64, |_, _, cell| cell.add(1.0))
};

/// The addend is not a constant, so the kernel must test for subnormals, which the hardware would flush to zero.
pub const ADD_F32: Case = case!("atomic_add_f32", [SPREAD], f32, |i, _, cell| cell.add((1 + i % 2) as f32));

pub const MAX: Case = case!("atomic_max_u64", [SPREAD], u64, |i, _, cell| cell.max(i as u64));

/// An increment whose old value is used.
pub const TICKET: Case = case!("atomic_ticket_u32", [SPREAD, CROWDED], u32, |_, _, cell| {
    if cell.fetch_inc() == u32::MAX {
        cell.store(0);
    }
});

/// One indivisible addition of 24 bytes, against three hardware additions that are not.
pub const LOCKED_ADD: Case =
    case!("atomic_locked_add", [SPREAD, CROWDED], [f64; 3], |_, _, cell| cell.add([1.0, 2.0, 3.0]));

/// An exchange of 16 bytes, against one under a hashed lock.
pub const WIDE_SWAP: Case = case!("atomic_wide_swap", [SPREAD, CROWDED], [u64; 2], |_, number, cell| {
    let [low, high] = cell.swap([number as u64 + 1; 2]);
    if low != high {
        cell.store([0; 2]);
    }
});

/// `update` gets the numbers of the iteration and of the cell.
fn prepare<T: Scalars + Default>(
    space: &ExecutionSpace,
    size: Size,
    update: impl Fn(usize, usize, AtomicRef<'_, T>) + Copy + Send + Sync + 'static,
) -> Result<Workload> {
    let (n, bits) = (size[0], size[1].ilog2());
    Ok(Workload::new(
        View::from_slice(space, [size[1]], &vec![T::default(); size[1]])?,
        move |space, cells| {
            space.parallel_for("update", (0..n).fused(), cells.atomic(), move |i, cells| {
                let number = cell(i, bits, false);
                update(i, number, cells.at(number));
            })
        },
    ))
}
