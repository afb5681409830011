//! Joins the contributions that the lanes of a warp make to one element.

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::{simt, warp};

/// Returns the join of all values that go to `address` to one of their lanes, and none to the others.
///
/// The lanes of an element form a list. In each round, a lane joins its successor's value and takes over
/// that lane's successor, so the first has them all after a logarithmic number of rounds.
///
/// # Safety
///
/// The caller is a lane.
#[inline(always)]
pub(super) unsafe fn combine<T: Element, S: Shape, R: Reducer<T, S>>(
    reducer: R,
    address: usize,
    mut value: T,
) -> Option<T> {
    const NOBODY: u32 = u64::BITS;
    let (group, me) = (warp::active::<(T, R)>(), simt::lane_index());
    // SAFETY: all of `group` go round together. A lane can end only in `join`, and then the next ballot
    // lacks it, so no value is taken from a lane that is gone.
    unsafe {
        let peers = simt::match_any(group, address as u64);
        let mut next = (peers & (!1_u64).wrapping_shl(me)).trailing_zeros();
        while simt::ballot(group, u32::from(next != NOBODY)) != 0 {
            warp::require(group);
            let from = if next == NOBODY { me } else { next };
            let (theirs, after) = (warp::shuffle(group, value, from), simt::shuffle(group, next, from));
            if next != NOBODY {
                (value, next) = (reducer.join(value, theirs), after);
            }
        }
        (peers.trailing_zeros() == me).then_some(value)
    }
}
