//! Sorting, selecting and searching in views of rank one, for elements of any size.
//!
//! Each function runs on the space that it is given, and has the same result on every back end, except for the rounding
//! of [`reduce_segments`]. A closure becomes part of a kernel, so it must be [`Plain`](crate::Plain). If it panics, the
//! function fails as any launch does, and a view that was to be rearranged in place is unchanged.
//!
//! ```
//! # use einkorn::{algorithms, prelude::*};
//! # let space = ExecutionSpace::from_env()?;
//! let mut x = View::from_slice(&space, [5], &[3, -1, 3, 7, -1])?;
//! algorithms::sort(&space, &mut x)?;
//! let len = algorithms::unique(&space, &mut x)?;
//! assert_eq!(x.slice(0..len)?.to_vec()?, [-1, 3, 7]);
//! assert_eq!(algorithms::find(&space, &x, |&x| x > 0)?, Some(1));
//! # Ok::<(), einkorn::Error>(())
//! ```
//!
//! Besides the errors that it lists, each function fails as a launch does, and if there is no memory for its
//! temporaries. A graph can record those that return nothing, and keeps their temporaries.

mod bins;
mod in_team;
mod questions;
mod rearrange;
mod search;
mod segments;
mod select;
mod sort;

use std::cmp::Ordering;

use bytemuck::Zeroable;
use einkorn_atomics::Data;
use einkorn_atomics::internal::{is_number, sort_rank};
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Layout, Span, View, deep_copy_on, temporary};

pub use bins::{Bins, bin};
pub use in_team::{sort_in_team, sort_in_team_by};
pub use questions::{all, any, is_sorted, max_element, min_element, mismatch};
pub use rearrange::{adjacent_difference, rotate_left};
pub use search::{count, find, locate, lower_bound, upper_bound};
pub use segments::reduce_segments;
pub use select::{copy_if, copy_if_into, partition, reverse, unique};
pub use sort::{sort, sort_by, sort_by_key};

/// The order of [`sort`].
#[inline(always)]
fn compare<T: Data + PartialOrd>(a: &T, b: &T) -> Ordering {
    if is_number::<T>() {
        return sort_rank(*a).cmp(&sort_rank(*b));
    }
    a.partial_cmp(b).expect("two elements have no order")
}

/// A view of zeros for an algorithm to work in, also while it is recorded.
fn zeros<T: Data + Zeroable, const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
) -> Result<View<T, N>> {
    // SAFETY: the fill writes every element, and this module keeps no such view.
    let mut view = unsafe { temporary(space, extents) }?;
    view.fill(T::zeroed()).map(|()| view)
}

/// The same for a copy of `source`.
fn copy_of<T: Data, L: Layout>(space: &ExecutionSpace, source: &Span<T, 1, L>) -> Result<View<T, 1>> {
    // SAFETY: the copy writes every element, and this module keeps no such view.
    let mut view = unsafe { temporary(space, source.extents()) }?;
    deep_copy_on(space, &mut view, source).map(|()| view)
}

/// Fails unless two lengths are equal. Each comes with the noun that it counts, for the error of the function `name`.
fn check_lengths(name: &str, [(a, of_a), (b, of_b)]: [(usize, &str); 2]) -> Result<()> {
    if a == b {
        return Ok(());
    }
    Err(error(ErrorKind::ShapeMismatch, format_args!("`{name}` is given {a} {of_a}, but {b} {of_b}")))
}
