//! Joins the contributions that the lanes of a warp make to one element.

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::{simt, warp};

/// Joins the values of all active lanes that pass the same `address`. The lowest of those lanes gets the result, and
/// the others get `None`.
///
/// The lanes with one address form a linked list, which is reduced by pointer jumping. In each round, a lane joins its
/// successor's value and takes over the successor's successor, so the first lane has all values after a logarithmic
/// number of rounds.
///
/// # Safety
///
/// The caller is a GPU thread.
#[inline(always)]
pub(super) unsafe fn combine<T: Element, S: Shape, R: Reducer<T, S>>(
    reducer: R,
    address: usize,
    mut value: T,
) -> Option<T> {
    const NOBODY: u32 = u64::BITS;
    if !warp::has_lanes() {
        return Some(value);
    }
    let (group, me) = (warp::active::<(T, R)>(), simt::lane_index());
    // SAFETY: `group` is the lanes that are active here, and all of them make this call.
    let peers = unsafe { simt::match_any(group, address as u64) };
    let mut next = (peers & (!1_u64).wrapping_shl(me)).trailing_zeros();
    // SAFETY: all lanes of `group` run every round together.
    while unsafe { simt::ballot(group, u32::from(next != NOBODY)) } != 0 {
        // SAFETY: as for the ballot. A lane can exit only by a panic in `join`, and `require` then finds it missing.
        unsafe { warp::require(group) };
        let from = if next == NOBODY { me } else { next };
        // SAFETY: `require` found all lanes of `group`, so no value is taken from a lane that has exited.
        let (theirs, after) =
            unsafe { (warp::shuffle(group, value, from), simt::shuffle(group, next, from)) };
        if next != NOBODY {
            (value, next) = (reducer.join(value, theirs), after);
        }
    }
    (peers.trailing_zeros() == me).then_some(value)
}
