//! Stable sorts, and the choice of their method.

mod cpu;
mod gpu;
mod merge;
pub(super) mod radix;

use std::cmp::Ordering;

use einkorn_atomics::Data;
use einkorn_atomics::internal::is_number;
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::{Layout, LayoutRight, Span, View, deep_copy_on};

use super::{check_lengths, compare, copy_of, zeros};
use crate::{Patterns, Plain};

/// The largest values that move with their keys in each pass. For larger ones, indices are sorted instead, and the
/// values move once at the end.
const MAX_CARRIED_BYTES: usize = 16;

/// Sorts the elements, ascending and stably.
///
/// Primitive numbers of up to eight bytes get a radix sort. −0.0 and 0.0 count as equal, and a NaN goes to the front or
/// the back according to its sign bit. Other types get the merge sort of [`sort_by`], which panics if two elements have
/// no order.
///
/// `half::f16` and `half::bf16` count as primitive numbers only with the feature `half`, which any crate of a program
/// may turn on. Without the feature, a NaN among them causes a panic.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::sort;
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [4], &[2.5, -1.0, 7.0, 0.5])?;
/// sort(&space, &mut x)?;
/// assert_eq!(x.to_vec()?, [-1.0, 0.5, 2.5, 7.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("stable_sort", "DeviceRadixSort", "SortKeys"))]
pub fn sort<T: Data + PartialOrd, L: Layout>(space: &ExecutionSpace, view: &mut Span<T, 1, L>) -> Result<()> {
    packed(space, view, |keys| sort_pairs(space, keys, &mut nothing(space, keys.len())?))
}

/// Sorts the elements stably by `order`, with a merge sort, and waits for the result.
///
/// If `order` is not a total order, the result is some permutation, or a panic.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::sort_by;
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [4], &[-3_i32, 2, -1, 4])?;
/// sort_by(&space, &mut x, |a, b| a.abs().cmp(&b.abs()))?;
/// assert_eq!(x.to_vec()?, [-1, 2, -3, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "DeviceMergeSort")]
pub fn sort_by<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    order: impl Fn(&T, &T) -> Ordering + Plain + 'static,
) -> Result<()> {
    packed(space, view, |keys| merge::sort(space, keys, &mut nothing(space, keys.len())?, order))
}

/// Sorts `keys` as [`sort`] does, and rearranges `values` in the same way.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::sort_by_key;
/// # let space = ExecutionSpace::from_env()?;
/// let mut keys = View::from_slice(&space, [3], &[0.7, 0.2, 0.5])?;
/// let mut ids = View::from_slice(&space, [3], &[0, 1, 2])?;
/// sort_by_key(&space, &mut keys, &mut ids)?;
/// assert_eq!(ids.to_vec()?, [1, 2, 0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// Unless there are as many values as keys.
#[doc(alias("stable_sort_by_key", "SortPairs", "argsort"))]
pub fn sort_by_key<T: Data + PartialOrd, V: Data, L: Layout, M: Layout>(
    space: &ExecutionSpace,
    keys: &mut Span<T, 1, L>,
    values: &mut Span<V, 1, M>,
) -> Result<()> {
    let len = keys.len();
    check_lengths("sort_by_key", [(len, "keys"), (values.len(), "values")])?;
    if const { size_of::<V>() <= MAX_CARRIED_BYTES } {
        return packed(space, keys, |keys| packed(space, values, |values| sort_pairs(space, keys, values)));
    }
    let (old, mut order) = (copy_of(space, values)?, zeros::<usize, 1>(space, [len])?);
    space.parallel_for("sort", 0..len, &mut order, |i, number| *number = i)?;
    packed(space, keys, |keys| sort_pairs(space, keys, &mut order))?;
    space
        .parallel_for("sort", 0..len, (values, &old, &order), |i, (value, old, order)| *value = old[order[i]])
}

/// Zero-sized values, for a sort of keys alone.
#[inline]
fn nothing(space: &ExecutionSpace, len: usize) -> Result<View<(), 1>> {
    // SAFETY: there is nothing to initialise.
    unsafe { super::temporary(space, [len]) }
}

/// Calls `work` on a contiguous form of `view`: the view itself, or else a copy that is then copied back.
fn packed<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    work: impl FnOnce(&mut Span<T, 1>) -> Result<()>,
) -> Result<()> {
    if let Ok(mut packed) = view.view_mut().into_layout::<LayoutRight>() {
        return work(&mut packed);
    }
    let mut copy = copy_of(space, view)?;
    work(&mut copy)?;
    deep_copy_on(space, view, &copy)
}

#[inline]
fn sort_pairs<T: Data + PartialOrd, V: Data>(
    space: &ExecutionSpace,
    keys: &mut Span<T, 1>,
    values: &mut Span<V, 1>,
) -> Result<()> {
    if const { matches!(size_of::<T>(), 1 | 2 | 4 | 8) && align_of::<T>() == size_of::<T>() }
        && is_number::<T>()
    {
        radix::sort(space, keys, values, size_of::<T>())
    } else {
        merge::sort(space, keys, values, compare)
    }
}
