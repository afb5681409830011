//! A radix sort of primitive numbers. A GPU makes one stable pass for each byte of their
//! [`sort_rank`], from the lowest.

use einkorn_atomics::Data;
use einkorn_atomics::internal::sort_rank;
use einkorn_primitives::each_axis;
use einkorn_primitives::tuning::gpu::{HISTOGRAM_BLOCK_KEYS, HISTOGRAM_THREAD_KEYS};
use einkorn_runtime::profile::{self, Kind};
use einkorn_runtime::{Backend, ExecutionSpace, Relocation, Result, UseList, backend, run_or_record};
use einkorn_views::{Arg, Atomic, Scratch, Span, UsesOf, View, deep_copy_on};

use super::gpu::{self, DIGITS, Pairs, digit};
use super::{cpu, merge};
use crate::algorithms::{temporary, zeros};
use crate::{Policy, Sum, TeamPatterns, Teams};

/// The ranks differ only in their lowest `bytes`. `V` has at most 16 bytes.
pub(crate) fn sort<T: Data, V: Data>(
    space: &ExecutionSpace,
    keys: &mut Span<T, 1>,
    values: &mut Span<V, 1>,
    bytes: usize,
) -> Result<()> {
    // A GPU's pass ranks its keys by the votes of a warp.
    if matches!(backend(space), Backend::Device(queue) if queue.limits().warp == 1) {
        return merge::sort(space, keys, values, |a, b| sort_rank(*a).cmp(&sort_rank(*b)));
    }
    let len = keys.len();
    // SAFETY: a pass writes all of its target.
    let mut spare = unsafe { (temporary(space, [len])?, temporary(space, [len])?) };
    let sides = [(&mut *keys, &mut *values), (&mut *spare.0, &mut *spare.1)]
        .map(|(keys, values)| Pairs { keys: keys.as_mut_ptr(), values: values.as_mut_ptr() });
    let mut starts =
        if space.is_gpu() { Some(starts(space, keys, gpu::portions::<T, V>(len))?) } else { None };
    let (start, stride) = starts
        .as_mut()
        .map_or((std::ptr::null_mut(), 0), |all| (all.as_mut_ptr(), all.strides()[0] as usize));
    let relocate = |sides: [Pairs<T, V>; 2], to: &Relocation| {
        sides.map(|Pairs { keys, values }| Pairs { keys: to.apply(keys), values: to.apply(values) })
    };
    // SAFETY: the sides and the starts are these views, which the launch or its replay borrows until the passes have run or are
    // queued. The starts are a temporary, which a replay does not move.
    unsafe {
        let passes = move |backend: &Backend, label: &str, uses: &dyn UseList, sides: [Pairs<T, V>; 2]| {
            match backend {
                Backend::Host(host) => {
                    crate::launch::on_host(host, label, uses, || cpu::sort(host, sides, len))
                }
                Backend::Device(queue) => (0..bytes).try_for_each(|byte| {
                    gpu::pass(
                        queue,
                        uses,
                        [sides[byte % 2], sides[1 - byte % 2]],
                        len,
                        byte,
                        start.wrapping_add(byte * stride),
                    )
                }),
            }
        };
        let borrowed =
            (&mut *keys, &mut *values, &mut spare.0, &mut spare.1, starts.as_mut()).borrow_views()?;
        let _scope = profile::enter(space, Kind::For, "sort", &UsesOf(&borrowed));
        run_or_record(space, "sort", &UsesOf(&borrowed), (sides, relocate), passes)?;
    }
    if space.is_gpu() && bytes % 2 == 1 {
        deep_copy_on(space, keys, &spare.0)?;
        deep_copy_on(space, values, &spare.1)?;
    }
    Ok(())
}

/// For each byte, where the keys of each digit start, and then room for the same behind each portion of a pass.
fn starts<T: Data>(space: &ExecutionSpace, keys: &Span<T, 1>, portions: usize) -> Result<View<usize, 2>> {
    let mut starts = zeros(space, [size_of::<T>(), (portions + 1) * DIGITS])?;
    let teams = Teams::new((0..keys.len().div_ceil(HISTOGRAM_BLOCK_KEYS)).block_size::<512>());
    let teams = teams.scratch(Scratch::<u32, 1>::new([size_of::<T>() * DIGITS]));
    space.team_for("sort", teams, (keys, starts.atomic()), |team, number, (keys, totals), mut counts| {
        let keys = keys.window(
            number * HISTOGRAM_BLOCK_KEYS,
            HISTOGRAM_BLOCK_KEYS.min(keys.len() - number * HISTOGRAM_BLOCK_KEYS),
        );
        let (step, mut counts) =
            (keys.len() / HISTOGRAM_THREAD_KEYS, counts.window_mut(0, size_of::<T>() * DIGITS));
        let count = |counts: Atomic<'_, u32, 1>, key: T| {
            each_axis!(byte < size_of::<T>(), { counts.at(byte * DIGITS + digit(key, byte)).inc() });
        };
        team.for_each(0..step, counts.atomic(), |i, counts| {
            let mut own = [keys[i]; HISTOGRAM_THREAD_KEYS];
            each_axis!(k < HISTOGRAM_THREAD_KEYS, { own[k] = keys[i + k * step] });
            each_axis!(k < HISTOGRAM_THREAD_KEYS, { count(counts, own[k]) });
        });
        team.for_each(step * HISTOGRAM_THREAD_KEYS..keys.len(), counts.atomic(), |i, counts| {
            count(counts, keys[i])
        });
        team.for_each([0..size_of::<T>(), 0..DIGITS], totals, |[byte, digit], totals| {
            totals.at([byte, digit]).add(counts[byte * DIGITS + digit] as usize);
        });
    })?;
    accumulate(space, &mut starts)?;
    Ok(starts)
}

/// Scans each row of counts. It is inline so that only the programs that sort get its kernel.
#[inline]
fn accumulate(space: &ExecutionSpace, counts: &mut Span<usize, 2>) -> Result<()> {
    let teams = Teams::new((0..counts.extents()[0]).block_size::<256>());
    space.team_for("sort", teams, counts.lanes_mut(1), |team, _, mut counts, ()| {
        team.scan(0..DIGITS, &mut counts, Sum, 0, |_, count| *count, |_, sum, start| *start = sum.exclusive);
    })
}
