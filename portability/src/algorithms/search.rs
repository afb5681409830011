//! Algorithms that read a view without changing it.

use einkorn_atomics::{Data, Min, Sum};
use einkorn_runtime::{ExecutionSpace, Result};
use einkorn_views::{Int, Layout, Mapping, Point, Span};

use super::{check_lengths, compare};
use crate::{Patterns, Plain, Ranges};

/// The number of elements that `test` accepts.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::count;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [4], &[1.0, -2.0, 3.0, -4.0])?;
/// assert_eq!(count(&space, &x, |&x| x < 0.0)?, 2);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "count_if")]
pub fn count<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<usize> {
    space.parallel_reduce("count", 0..view.len(), view, Sum, move |i, view| usize::from(test(&view[i])))
}

/// The index of the first element that `test` accepts. `test` may be called on later elements too.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::find;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [4], &[1.0, -2.0, 3.0, -4.0])?;
/// assert_eq!(find(&space, &x, |&x| x < 0.0)?, Some(1));
/// assert_eq!(find(&space, &x, |&x| x > 5.0)?, None);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("find_if", "position"))]
pub fn find<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<Option<usize>> {
    // The pieces grow geometrically, so an early match ends the search soon, and a late one takes few launches.
    let mut piece = 0..view.len().min(1 << 16);
    loop {
        let found = space.parallel_reduce("find", piece.clone(), view, Min, move |i, view| {
            if test(&view[i]) { i } else { usize::MAX }
        })?;
        if found != usize::MAX || piece.end == view.len() {
            return Ok(Some(found).filter(|&found| found != usize::MAX));
        }
        piece = piece.end..view.len().min(piece.end.saturating_mul(16));
    }
}

/// Like [`find`], for a view of any rank. The first element is that in row-major order.
///
/// ```
/// # use einkorn::{algorithms, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let u = View::from_slice(&space, [2, 1, 2], &[1.0, 2.0, f64::NAN, f64::NAN])?;
/// assert_eq!(algorithms::locate(&space, &u, |x| x.is_nan())?, Some([1, 0, 0]));
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "argwhere")]
pub fn locate<T: Data, const N: usize, L: Mapping>(
    space: &ExecutionSpace,
    view: &Span<T, N, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<Option<[L::Int; N]>> {
    let (mut index, extents) = (view.origin(), view.extents());
    let mut number =
        space.parallel_reduce("locate", Ranges(view.indices()), view, Min, move |at, view| {
            let position = |axis: usize| at[axis].axis(0).wrapping_sub(index[axis].axis(0));
            if test(&view[at]) {
                (0..N).fold(0, |sum, axis| sum * extents[axis] + position(axis))
            } else {
                usize::MAX
            }
        })?;
    if number == usize::MAX {
        return Ok(None);
    }
    for axis in (0..N).rev() {
        (index[axis], number) =
            (index[axis].offset((number % extents[axis]) as isize), number / extents[axis]);
    }
    Ok(Some(index))
}

/// Sets `places[i]` to the number of elements of `sorted` that are below `queries[i]`, in the order of
/// [`sort`](super::sort).
///
/// In a kernel, [`Lane::partition_point`](crate::Lane::partition_point) does the same for one query.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::lower_bound;
/// # let space = ExecutionSpace::from_env()?;
/// let sorted = View::from_slice(&space, [4], &[10, 20, 20, 30])?;
/// let queries = View::from_slice(&space, [3], &[5, 20, 35])?;
/// let mut places = View::<usize, 1>::zeros(&space, [3])?;
/// lower_bound(&space, &mut places, &sorted, &queries)?;
/// assert_eq!(places.to_vec()?, [0, 1, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// Unless there are as many places as queries.
#[doc(alias("searchsorted", "binary_search"))]
pub fn lower_bound<T: Data + PartialOrd, K: Layout, L: Layout, M: Layout>(
    space: &ExecutionSpace,
    places: &mut Span<usize, 1, K>,
    sorted: &Span<T, 1, L>,
    queries: &Span<T, 1, M>,
) -> Result<()> {
    bound(space, "lower_bound", places, sorted, queries, 0)
}

/// Like [`lower_bound`], and also counts the elements that equal the query.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::upper_bound;
/// # let space = ExecutionSpace::from_env()?;
/// let sorted = View::from_slice(&space, [4], &[10, 20, 20, 30])?;
/// let queries = View::from_slice(&space, [3], &[5, 20, 35])?;
/// let mut places = View::<usize, 1>::zeros(&space, [3])?;
/// upper_bound(&space, &mut places, &sorted, &queries)?;
/// assert_eq!(places.to_vec()?, [0, 3, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub fn upper_bound<T: Data + PartialOrd, K: Layout, L: Layout, M: Layout>(
    space: &ExecutionSpace,
    places: &mut Span<usize, 1, K>,
    sorted: &Span<T, 1, L>,
    queries: &Span<T, 1, M>,
) -> Result<()> {
    bound(space, "upper_bound", places, sorted, queries, 1)
}

/// Counts the elements whose `Ordering` against each query, as a number, is below `limit`.
fn bound<T: Data + PartialOrd, K: Layout, L: Layout, M: Layout>(
    space: &ExecutionSpace,
    name: &str,
    places: &mut Span<usize, 1, K>,
    sorted: &Span<T, 1, L>,
    queries: &Span<T, 1, M>,
    limit: i8,
) -> Result<()> {
    check_lengths(name, [(queries.len(), "queries"), (places.len(), "places")])?;
    let args = (places, sorted, queries);
    space.parallel_for(name, 0..queries.len(), args, move |i, (place, sorted, queries)| {
        let query = queries[i];
        *place = sorted.partition_point(|element| (compare(element, &query) as i8) < limit);
    })
}
