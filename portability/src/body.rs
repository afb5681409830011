//! The one place that calls a user's closure.

use einkorn_primitives::Mode;
use einkorn_views::{Bind, Point};

use crate::Policy;
use crate::indexer::Indexer;

/// Calls `body` on `rows` runs of `columns` indices from `start`, and writes what it returns to `out`, in
/// order.
///
/// LLVM always inlines a function that has one caller, and may give up on one that has two. So this
/// loop is shared by every back end and never inlined on the host: a CPU passes long runs, which are
/// vectorised; a GPU lane passes constants. The device compiler knows this function by its path, inlines
/// it and folds them.
///
/// # Safety
///
/// Each index may be bound, as [`Bind::bind`] demands, and `out` has room for all results.
#[inline(never)]
pub(crate) unsafe fn run<P: Policy, A: Bind<P::Index>, T, F>(
    (indexer, args): &(Indexer<P, A>, A),
    body: &F,
    mode: Mode,
    start: P::Index,
    rows: usize,
    columns: usize,
    mut out: *mut T,
) where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    // In locals, the optimiser knows that the kernel's stores leave them alone.
    let (indexer, args, body) = (*indexer, *args, *body);
    for row in 0..if P::Index::RANK < 2 { 1 } else { rows } {
        for column in 0..columns {
            let index = indexer.moved(start, row, column);
            // SAFETY: the caller's promise. The closure takes any lifetime, so it cannot keep an accessor.
            unsafe { out.add(column).write(body(index, args.bind(mode, index))) };
        }
        // SAFETY: at most one past the last result.
        out = unsafe { out.add(columns) };
    }
}

/// The `out` of a closure that returns nothing.
pub(crate) const NOWHERE: *mut () = std::ptr::dangling_mut();
