//! Stable sorts, and the choice of their method.

mod cpu;
mod gpu;
mod merge;
pub(super) mod radix;

use std::cmp::Ordering;

use einkorn_atomics::Element;
use einkorn_atomics::internal::is_number;
use einkorn_runtime::{ExecutionSpace, Result, refuse_while_recording};
use einkorn_views::{Layout, LayoutRight, Span, View, deep_copy_on};

use super::{check_lengths, compare};
use crate::{Patterns, Plain};

/// Larger values stay where they are until the order is known, and then move once.
const MAX_CARRIED_BYTES: usize = 16;

/// Sorts the elements, ascending and stably.
///
/// Primitive numbers of up to eight bytes take a radix sort. −0.0 and 0.0 are equal, and NaNs go to the end of their sign.
/// Other types take [`sort_by`], and two elements without an order are a panic.
///
/// `half::f16` and `half::bf16` are primitive numbers only with the feature `half`, which any crate of a program may turn
/// on. Without it, a NaN among them is a panic.
pub fn sort<T: Element + PartialOrd, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
) -> Result<()> {
    refuse_while_recording("a sort")?;
    packed(space, view, |keys| sort_pairs(space, keys, &mut nothing(space, keys.len())?))
}

/// Sorts the elements stably, with a merge sort, and waits.
///
/// If `order` is not a total order, the result is some permutation, or a panic.
pub fn sort_by<T: Element, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    order: impl Fn(&T, &T) -> Ordering + Plain + 'static,
) -> Result<()> {
    refuse_while_recording("a sort")?;
    packed(space, view, |keys| merge::sort(space, keys, &mut nothing(space, keys.len())?, order))
}

/// Like [`sort`] of `keys`, and rearranges `values` in the same way.
///
/// # Errors
///
/// Unless there are as many values as keys.
pub fn sort_by_key<T: Element + PartialOrd, V: Element, L: Layout, M: Layout>(
    space: &ExecutionSpace,
    keys: &mut Span<T, 1, L>,
    values: &mut Span<V, 1, M>,
) -> Result<()> {
    refuse_while_recording("a sort")?;
    let len = keys.len();
    check_lengths("sort_by_key", [(len, "keys"), (values.len(), "values")])?;
    if const { size_of::<V>() <= MAX_CARRIED_BYTES } {
        return packed(space, keys, |keys| packed(space, values, |values| sort_pairs(space, keys, values)));
    }
    let old = View::<V, 1>::uninit(space, [len])?.copy_from(values)?;
    let mut order = space.parallel_init("sort", 0..len, View::uninit(space, [len])?, &*values, |i, _| i)?;
    packed(space, keys, |keys| sort_pairs(space, keys, &mut order))?;
    space
        .parallel_for("sort", 0..len, (values, &old, &order), |i, (value, old, order)| *value = old[order[i]])
}

/// The values of a sort that has none.
#[inline]
fn nothing(space: &ExecutionSpace, len: usize) -> Result<View<(), 1>> {
    // SAFETY: there is nothing to initialise.
    unsafe { super::temporary(space, len) }
}

/// Calls `work` on the elements without gaps: on the view, or else on a copy that then replaces it.
fn packed<T: Element, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    work: impl FnOnce(&mut Span<T, 1>) -> Result<()>,
) -> Result<()> {
    if let Ok(mut packed) = view.view_mut().into_layout::<LayoutRight>() {
        return work(&mut packed);
    }
    let mut copy = View::<T, 1>::uninit(space, view.extents())?.copy_from(view)?;
    work(&mut copy)?;
    deep_copy_on(space, view, &copy)
}

#[inline]
fn sort_pairs<T: Element + PartialOrd, V: Element>(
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
