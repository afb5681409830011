//! Algorithms that keep some elements, or rearrange them without comparing.

mod gpu;

use einkorn_atomics::{Element, Sum};
use einkorn_runtime::profile::{self, Kind};
use einkorn_runtime::{ExecutionSpace, Result, overflow, queue, refuse_while_recording};
use einkorn_views::{Arg, Borrowed, Lane, LaneMut, Layout, Span, UsesOf, deep_copy_on};

use crate::algorithms::temporary;
use crate::{Patterns, Plain, Policy, Prefix};
use gpu::Piece;

/// A scan counts in 32 bits, which is faster, and so takes at most this many elements at a time.
const PIECE: usize = 1 << 31;

/// Copies the elements that `keep` accepts to the start of `target`, in order, as far as they fit. Returns their number.
/// With `KEEPS_REST`, the others go to its end, in reverse.
///
/// `target` need not be initialised.
fn select<const KEEPS_REST: bool, T: Element, K: Layout, L: Layout>(
    space: &ExecutionSpace,
    label: &str,
    target: &mut Span<T, 1, K>,
    source: &Span<T, 1, L>,
    keep: impl Fn(Lane<'_, T>, usize, &T) -> bool + Plain + 'static,
) -> Result<usize> {
    refuse_while_recording(&format!("`{label}`"))?;
    (0..source.len().max(1)).step_by(PIECE).try_fold(0, |before, first| {
        let len = PIECE.min(source.len() - first);
        // SAFETY: each iteration has a place of its own. The two ends of a target as long as the source do not meet.
        let args = (source, unsafe { target.shared_mut() });
        if const { size_of::<T>() <= gpu::MAX_BYTES }
            && let Some(queue) = queue(space)
        {
            let (borrowed, piece) = (args.borrow_views()?, Piece { first, len, before });
            let _scope = profile::enter(space, Kind::Scan, label, &UsesOf(&borrowed));
            // SAFETY: `borrowed` borrows the views until the launch has ended.
            let kept = unsafe {
                gpu::select::<KEEPS_REST, T, _, _>(
                    queue,
                    label,
                    &UsesOf(&borrowed),
                    piece,
                    borrowed.raw(),
                    keep,
                )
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
/// # Errors
///
/// If they do not fit. The error has the [`needed_capacity`](crate::Error::needed_capacity), and `target` those that do.
pub fn copy_if<T: Element, K: Layout, L: Layout>(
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

/// Moves the elements that `test` accepts in front of the others, and returns their number. Both keep their order.
pub fn partition<T: Element, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
    test: impl Fn(&T) -> bool + Plain + 'static,
) -> Result<usize> {
    let len = view.len();
    // SAFETY: `select` fills it from both ends.
    let mut ends = unsafe { temporary(space, len) }?;
    let front =
        select::<true, _, _, _>(space, "partition", &mut ends, view, move |_, _, element| test(element))?;
    space.parallel_for("partition", 0..len, (view, &ends), move |i, (element, ends)| {
        *element = ends[if i < front { i } else { len - 1 - (i - front) }];
    })?;
    Ok(front)
}

/// Moves the first of each run of equal elements to the front, and returns their number. Those behind stay as they were.
pub fn unique<T: Element + PartialEq, L: Layout>(
    space: &ExecutionSpace,
    view: &mut Span<T, 1, L>,
) -> Result<usize> {
    // SAFETY: only what `select` has written is read.
    let mut firsts = unsafe { temporary(space, view.len()) }?;
    let len = select::<false, _, _, _>(space, "unique", &mut firsts, view, |view, i, element| {
        i == 0 || *element != view[i - 1]
    })?;
    deep_copy_on(space, &mut view.slice_mut(0..len)?, &firsts.slice(0..len)?)?;
    Ok(len)
}

/// Reverses the order of the elements.
pub fn reverse<T: Element, L: Layout>(space: &ExecutionSpace, view: &mut Span<T, 1, L>) -> Result<()> {
    let len = view.len();
    // SAFETY: each iteration has one element of each half.
    space.parallel_for("reverse", 0..len / 2, unsafe { view.shared_mut() }, move |i, mut view| {
        (view[i], view[len - 1 - i]) = (view[len - 1 - i], view[i]);
    })
}
