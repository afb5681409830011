//! A stable merge sort.
//!
//! It sorts short pieces, and then doubles the sorted runs in each pass. A pass first finds, by a binary search, how much
//! of each run lies before each piece of the output. The pieces are then merged apart from each other. They take every
//! element once, whatever the comparison says, unless two searches contradict each other, which is a panic.

use std::cmp::Ordering;
use std::collections::TryReserveError;

use einkorn_atomics::Data;
use einkorn_primitives::tuning::cpu::MIN_MERGE_PIECE;
use einkorn_primitives::tuning::gpu::MERGE_PIECE;
use einkorn_runtime::{Backend, ErrorKind, ExecutionSpace, Result, backend, error, is_recording};
use einkorn_views::{Span, deep_copy_on};

use crate::algorithms::{temporary, zeros};
use crate::{Patterns, Plain, Policy};

/// Two neighbouring runs, and a piece of their merge.
#[derive(Clone, Copy)]
struct Pass {
    len: usize,
    piece: usize,
    /// A run has two to this power of pieces.
    bits: u32,
}

impl Pass {
    /// Where the first run of a piece starts, where the second does, and where that ends.
    #[inline(always)]
    fn runs(self, number: usize) -> [usize; 3] {
        let (start, run) =
            ((number >> self.bits >> 1 << 1 << self.bits) * self.piece, self.piece << self.bits);
        [start, self.len.min(start + run), self.len.min(start + 2 * run)]
    }
}

pub(super) fn sort<T: Data, V: Data>(
    space: &ExecutionSpace,
    keys: &mut Span<T, 1>,
    values: &mut Span<V, 1>,
    order: impl Fn(&T, &T) -> Ordering + Plain + 'static,
) -> Result<()> {
    let len = keys.len();
    let piece = match backend(space) {
        Backend::Host(host) => len.div_ceil(host.partitions(usize::MAX)).max(MIN_MERGE_PIECE),
        Backend::Device(_) => MERGE_PIECE,
    };
    let pieces = len.div_ceil(piece);
    // SAFETY: a pass writes all of its target, and the first all of `from`.
    let [mut from, mut to] = unsafe {
        [
            (temporary(space, [len])?, temporary(space, [len])?),
            (temporary(space, [len])?, temporary(space, [len])?),
        ]
    };
    sort_pieces(space, piece, (&mut from.0, &mut from.1), (keys, values), order)?;

    let mut splits = zeros::<usize, 1>(space, [pieces])?;
    for bits in 0..pieces.next_power_of_two().ilog2() {
        let pass = Pass { len, piece, bits };
        space.parallel_for("sort", 0..pieces, (&mut splits, &from.0), move |number, (split, keys)| {
            let ([start, middle, end], out) = (pass.runs(number), number * piece);
            // The first run's next element is at `i` if the second's is at `middle + out - i`.
            let (mut low, mut high) = (start.max((middle + out).saturating_sub(end)), middle.min(out));
            while low < high {
                let i = low.midpoint(high);
                if order(&keys[middle + out - i - 1], &keys[i]).is_lt() { high = i } else { low = i + 1 }
            }
            *split = low;
        })?;
        let args = (to.0.chunks_mut(piece), to.1.chunks_mut(piece), &from.0, &from.1, &splits);
        space.parallel_for(
            "sort",
            0..pieces,
            args,
            move |number, (mut to_keys, mut to_values, keys, values, splits)| {
                let ([_, middle, end], out) = (pass.runs(number), number * piece);
                let (mut i, out_end) = (splits[number], out + to_keys.len());
                let i_end = if out_end == end { middle } else { splits[number + 1] };
                let (mut j, j_end) = (middle + out - i, middle + out_end - i_end);
                assert!(i <= i_end && j <= j_end, "the comparison of a sort is not a total order");
                for k in 0..to_keys.len() {
                    let is_second = i == i_end || j < j_end && order(&keys[j], &keys[i]).is_lt();
                    let next = if is_second { j } else { i };
                    to_keys.put(k, keys[next]);
                    if const { size_of::<V>() > 0 } {
                        to_values.put(k, values[next]);
                    }
                    (i, j) = (i + usize::from(!is_second), j + usize::from(is_second));
                }
            },
        )?;
        std::mem::swap(&mut from, &mut to);
    }
    // After a panic, the copies would poison the views. A replay does that anyway.
    if !is_recording() {
        einkorn_runtime::wait(space)?;
    }
    deep_copy_on(space, keys, &from.0)?;
    deep_copy_on(space, values, &from.1)
}

/// Writes each piece of the source to the target, sorted.
fn sort_pieces<T: Data, V: Data>(
    space: &ExecutionSpace,
    piece: usize,
    (to_keys, to_values): (&mut Span<T, 1>, &mut Span<V, 1>),
    (keys, values): (&Span<T, 1>, &Span<V, 1>),
    order: impl Fn(&T, &T) -> Ordering + Plain + 'static,
) -> Result<()> {
    let (pieces, args) = (
        0..keys.len().div_ceil(piece),
        (to_keys.chunks_mut(piece), to_values.chunks_mut(piece), keys, values),
    );
    if space.is_gpu() {
        return space.parallel_for(
            "sort",
            pieces,
            args,
            move |number, (mut to_keys, mut to_values, keys, values)| {
                for k in 0..to_keys.len() {
                    let (key, mut place) = (keys[number * piece + k], k);
                    while place > 0 && order(&key, &to_keys[place - 1]).is_lt() {
                        to_keys.put(place, to_keys[place - 1]);
                        to_values.put(place, to_values[place - 1]);
                        place -= 1;
                    }
                    to_keys.put(place, key);
                    to_values.put(place, values[number * piece + k]);
                }
            },
        );
    }
    let (mut lacks_memory, is_recorded) = (zeros::<u8, 0>(space, [])?, is_recording());
    space.parallel_for(
        "sort",
        pieces.host_only(),
        (args, lacks_memory.relaxed()),
        move |number, ((mut to_keys, mut to_values, keys, values), lacks_memory)| {
            let own = (number * piece..).take(to_keys.len());
            let mut sort = || {
                if const { size_of::<V>() == 0 } {
                    own.clone().enumerate().for_each(|(k, i)| to_keys.put(k, keys[i]));
                    return try_sort(to_keys.as_mut_slice().expect("a piece has no gaps"), order);
                }
                let mut pairs = Vec::new();
                pairs.try_reserve_exact(to_keys.len())?;
                pairs.extend(own.clone().map(|i| (keys[i], values[i])));
                try_sort(&mut pairs, |a, b| order(&a.0, &b.0))?;
                for (k, (key, value)) in pairs.into_iter().enumerate() {
                    to_keys.put(k, key);
                    to_values.put(k, value);
                }
                Ok(())
            };
            if sort().is_err() {
                assert!(!is_recorded, "the host is out of memory for a sort");
                lacks_memory.set([], 1);
            }
        },
    )?;
    if !is_recorded && lacks_memory.value()? != 0 {
        return Err(error(
            ErrorKind::OutOfMemory,
            format_args!("the host is out of memory for a sort of {keys:?}"),
        ));
    }
    Ok(())
}

/// A stable sort. That of `std` would abort the process if it had no memory for its buffer.
fn try_sort<T>(
    elements: &mut [T],
    order: impl Fn(&T, &T) -> Ordering,
) -> std::result::Result<(), TryReserveError> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(elements.len() / 2)?;
    glidesort::sort_with_buffer_by(elements, buffer.spare_capacity_mut(), order);
    Ok(())
}
