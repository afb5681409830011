//! Algorithms that keep some elements, or rearrange them without comparing.

mod gpu;

use einkorn_atomics::{Data, Sum};
use einkorn_runtime::profile::{self, Kind};
use einkorn_runtime::{ExecutionSpace, Result, overflow, queue, refuse_while_recording};
use einkorn_views::{Arg, Borrowed, Lane, LaneMut, Layout, Span, UsesOf, deep_copy_on};

use crate::algorithms::temporary;
use crate::{Patterns, Plain, Policy, Prefix};
use gpu::Piece;

/// The most elements of one launch. The scan counts in 32 bits, which is faster than in 64.
const PIECE: usize = 1 << 31;

/// Copies the elements that `keep` accepts to the start of `target`, in order, as far as they fit, and returns how many
/// it accepts. With `KEEPS_REST`, the other elements go to the end of `target`, in reverse order.
///
/// `target` need not be initialised.
fn select<const KEEPS_REST: bool, T: Data, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    label: &str,
    target: &mut Span<T, 1, K>,
    source: &Span<T, 1, L>,
    keep: impl Fn(Lane<'_, T>, usize, &T) -> bool + Plain + 'static,
) -> Result<usize> {
    refuse_while_recording(&format!("`{label}`"))?;
    (0..source.len().max(1)).step_by(PIECE).try_fold(0, |before, first| {
        let len = PIECE.min(source.len() - first);
        // SAFETY: the scan gives each iteration its own position in the target. With `KEEPS_REST`, the target is as
        // long as the source, so the writes from its two ends do not overlap.
        let args = (source, unsafe { target.shared_mut() });
        if const { size_of::<T>() <= gpu::MAX_BYTES }
            && let Some(queue) = queue(space)
        {
            let (borrowed, piece) = (args.borrow_views()?, Piece { first, len, before });
            let uses = &UsesOf(&borrowed);
            let _scope = profile::enter(space, Kind::Scan, label, uses);
            // SAFETY: `borrowed` borrows the views until the launch has ended.
            let kept = unsafe {
                gpu::select::<KEEPS_REST, T, _, _>(queue, label, uses, piece, borrowed.raw(), keep)
            }?;
            return Ok(before + kept as usize);
        }
        let term =
            move |i, (source, _): (Lane<'_, T>, LaneMut<'_, T>)| u32::from(keep(source, i, &source[i]));
        let emit = move |i: usize, kept: Prefix<u32>, (source, mut target): (Lane<'_, T>, LaneMut<'_, T>)| {
            let (place, is_kept) = (before + kept.exclusive as usize, kept.inclusive != kept.exclusive);
            if KEEPS_REST {
                target.put(if is_kept { place } else { target.len() - 1 - (i - place) }, source[i]);
            } else if is_kept && place < target.len() {
                target.put(place, source[i]);
            }
        };
        let range = first..first + len;
        let kept = if const { size_of::<T>() <= gpu::MAX_BYTES } {
            space.parallel_scan(label, range.host_only(), args, Sum, 0, term, emit)
        } else {
            space.parallel_scan(label, range, args, Sum, 0, term, emit)
        };
        Ok(before + kept? as usize)
    })
}

/// Copies the elements that `keep` accepts to the start of `target`, in order, and returns their number.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::copy_if;
/// # let space = ExecutionSpace::from_env()?;
/// let x = View::from_slice(&space, [5], &[3, -1, 4, -1, 5])?;
/// let mut positive = View::<i32, 1>::zeros(&space, [5])?;
/// let len = copy_if(&space, &mut positive, &x, |&x| x > 0)?;
/// assert_eq!(positive.slice(0..len)?.to_vec()?, [3, 4, 5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the accepted elements do not fit. `target` then has the first of them, and the error has the
/// [`needed_capacity`](crate::Error::needed_capacity).
#[doc(alias("DeviceSelect", "filter", "compact"))]
pub fn copy_if<T: Data, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    target: &mut Span<T, 1, K>,
    source: &Span<T, 1, L>,
    keep: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<usize> {
    match select::<false, _, _, _>(space, "copy_if", target, source, move |_, _, element| keep(element))? {
        kept if kept <= target.len() => Ok(kept),
        kept => Err(overflow(kept, format_args!("`copy_if` needs room for {kept} elements in {target:?}"))),
    }
}

/// Like [`copy_if`], but writes the number to `len`, and does not wait. So a graph can record it.
///
/// ```
/// # use einkorn::{algorithms, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [4], &[3, -1, 4, 2])?;
/// let (mut positive, mut len) = (View::<i32, 1>::zeros(&space, [4])?, View::zeros(&space, [])?);
/// let mut graph = space.record(|| {
///     algorithms::sort(&space, &mut x)?;
///     algorithms::copy_if_into(&space, &mut positive, &mut len, &x, |&x| x > 0)
/// })?;
/// graph.replay((&mut x, &mut positive, &mut len))?;
/// assert_eq!(positive.slice(..len.value()?)?.to_vec()?, [2, 3, 4]);
/// # Ok::<(), einkorn::Error>(())
/// ```
///
/// # Errors
///
/// If the accepted elements do not fit, the kernel panics.
pub fn copy_if_into<T: Data, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    target: &mut Span<T, 1, K>,
    len: &mut Span<usize, 0>,
    source: &Span<T, 1, L>,
    keep: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<()> {
    // SAFETY: the scan gives each iteration its own position in the target.
    let args = (source, unsafe { target.shared_mut() });
    let emit = |i: usize, kept: Prefix<usize>, (source, mut target): (Lane<'_, T>, LaneMut<'_, T>)| {
        if kept.inclusive != kept.exclusive {
            assert!(
                kept.exclusive < target.len(),
                "`copy_if_into` accepts more elements than its target holds"
            );
            target.put(kept.exclusive, source[i]);
        }
    };
    space.parallel_scan_into(
        "copy_if",
        0..source.len(),
        args,
        Sum,
        0,
        len,
        move |i, (source, _)| usize::from(keep(&source[i])),
        emit,
    )
}

/// Moves the elements that `test` accepts in front of the others, and returns their number. Both parts keep their
/// order.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::partition;
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [5], &[1, 2, 3, 4, 5])?;
/// assert_eq!(partition(&space, &mut x, |&x| x % 2 == 0)?, 2);
/// assert_eq!(x.to_vec()?, [2, 4, 1, 3, 5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("stable_partition", "DevicePartition"))]
pub fn partition<T: Data, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<usize> {
    let len = view.len();
    // SAFETY: `select` writes every element, from both ends, before the kernel below reads any.
    let mut ends = unsafe { temporary(space, [len]) }?;
    let front =
        select::<true, _, _, _>(space, "partition", &mut ends, view, move |_, _, element| test(element))?;
    space.parallel_for("partition", 0..len, (view, &ends), move |i, (element, ends)| {
        *element = ends[if i < front { i } else { len - 1 - (i - front) }];
    })?;
    Ok(front)
}

/// Moves the first element of each run of equal ones to the front, and returns their number. The rest of the view is
/// unchanged.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::unique;
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [5], &[1, 1, 2, 2, 1])?;
/// let len = unique(&space, &mut x)?;
/// assert_eq!(x.slice(0..len)?.to_vec()?, [1, 2, 1]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "dedup")]
pub fn unique<T: Data + PartialEq, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
) -> Result<usize> {
    // SAFETY: only what `select` has written is read.
    let mut firsts = unsafe { temporary(space, [view.len()]) }?;
    let len = select::<false, _, _, _>(space, "unique", &mut firsts, view, |view, i, element| {
        i == 0 || *element != view[i - 1]
    })?;
    deep_copy_on(space, &mut view.slice_mut(0..len)?, &firsts.slice(0..len)?)?;
    Ok(len)
}

/// Reverses the order of the elements.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::algorithms::reverse;
/// # let space = ExecutionSpace::from_env()?;
/// let mut x = View::from_slice(&space, [3], &[1, 2, 3])?;
/// reverse(&space, &mut x)?;
/// assert_eq!(x.to_vec()?, [3, 2, 1]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub fn reverse<T: Data, L: Layout>(space: &ExecutionSpace, view: &mut Span<T, 1, L>) -> Result<()> {
    let len = view.len();
    // SAFETY: iteration `i` accesses only the elements `i` and `len - 1 - i`, which no other iteration does.
    space.parallel_for("reverse", 0..len / 2, unsafe { view.shared_mut() }, move |i, mut view| {
        (view[i], view[len - 1 - i]) = (view[len - 1 - i], view[i]);
    })
}
