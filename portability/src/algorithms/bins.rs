//! Grouping indices by a small number.

use einkorn_primitives::panics::out_of_bounds;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Arg, Bind, Item, View};

use super::sort::radix;
use crate::{Offsets, Patterns, Plain, UniqueIndices};

/// The result of [`bin`], which has an example. Bin `k` has the indices `order[offsets[k]..offsets[k + 1]]`, in
/// ascending order.
#[derive(Debug)]
#[non_exhaustive]
pub struct Bins {
    /// The bounds of the bins.
    pub offsets: Offsets,
    /// All indices, bin by bin.
    pub order: UniqueIndices,
}

/// Groups the indices `0..len` into `bins` bins, such as particles into cells. `bin_of` is a kernel over `args`.
///
/// ```
/// # use einkorn::{algorithms, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [4], &[2.5, 0.1, 2.0, 0.7])?;
/// let cells = algorithms::bin(&space, 4, &x, 3, |i, x| x[i] as usize)?;
/// assert_eq!((cells.offsets.to_vec()?, cells.order.to_vec()?), (vec![0, 2, 2, 4], vec![1, 3, 0, 2]));
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If there are more than 2^32 bins. A result of `bin_of` that is not below `bins` panics, like an index out of bounds.
#[doc(alias("BinSort", "counting_sort"))]
pub fn bin<A: Arg<Raw: Bind<usize>>>(
    space: &ExecutionSpace,
    len: usize,
    args: A,
    bins: usize,
    bin_of: impl for<'k> Fn(usize, Item<'k, A>) -> usize + Plain + 'static,
) -> Result<Bins> {
    let highest = u32::try_from(bins.saturating_sub(1)).map_err(|_| {
        error(ErrorKind::TooLarge, format_args!("`bin` is asked for {bins} bins, and allows {}", 1_u64 << 32))
    })?;
    let keys = View::uninit(space, [len])?;
    let mut keys = space.parallel_init("bin", 0..len, keys, args, move |i, args| match bin_of(i, args) {
        bin if bin < bins => bin as u32,
        bin => out_of_bounds(bin, bins),
    })?;
    group(space, &mut keys, bins, highest)
}

/// Sorts the indices by their `keys`, and finds the bounds of the bins.
///
/// The function is not generic, so it needs `#[inline]` to keep its kernels out of programs that do not call it.
#[inline]
fn group(space: &ExecutionSpace, keys: &mut View<u32, 1>, bins: usize, highest: u32) -> Result<Bins> {
    let len = keys.len();
    let mut order = space.parallel_init("bin", 0..len, View::uninit(space, [len])?, (), |i, ()| i)?;
    radix::sort(space, keys, &mut order, (u32::BITS - highest.leading_zeros()).div_ceil(8) as usize)?;
    let offsets =
        space.parallel_init("bin", 0..bins + 1, View::uninit(space, [bins + 1])?, &*keys, |bin, keys| {
            keys.partition_point(|&key| (key as usize) < bin)
        })?;
    // SAFETY: `order` is a permutation of `0..len`. The offsets are the partition points of ascending numbers in a
    // sorted list of that length, so they ascend. If a kernel faults, both are poisoned, and no launch accepts them.
    Ok(unsafe {
        Bins { offsets: Offsets::unchecked(offsets, len), order: UniqueIndices::unchecked(order, len) }
    })
}
