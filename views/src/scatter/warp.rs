//! Joins the contributions that the lanes of a warp make to one element.

use std::mem::MaybeUninit;

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::lane;

/// Returns the join of all values that go to `address` to one of their lanes, and none to the others.
///
/// The lanes of an element form a list. In each round, a lane joins its successor's value and takes over
/// that lane's successor, so the first has them all after a logarithmic number of rounds.
///
/// # Safety
///
/// The caller is a lane.
#[inline(always)]
pub(super) unsafe fn combine<T: Element, S: Shape>(
    reducer: impl Reducer<T, S>,
    address: usize,
    mut value: T,
) -> Option<T> {
    const NOBODY: u32 = u64::BITS;
    let (company, me) = (lane::active(), lane::in_warp());
    // SAFETY: all of `company` go round together. A lane can end only in `join`, and then the next ballot
    // lacks it, so no value is taken from a lane that is gone.
    unsafe {
        let peers = lane::matching(company, address as u64);
        let mut next = (peers & (!1_u64).wrapping_shl(me)).trailing_zeros();
        while lane::ballot(company, u32::from(next != NOBODY)) != 0 {
            if lane::ballot(company, 1) != company {
                lane::exit()
            }
            let from = if next == NOBODY { me } else { next };
            let (theirs, after) = (shuffle(company, value, from), lane::shuffle(company, next, from));
            if next != NOBODY {
                (value, next) = (reducer.join(value, theirs), after);
            }
        }
        (peers.trailing_zeros() == me).then_some(value)
    }
}

/// # Safety
///
/// As for [`lane::shuffle`], and lane `from` takes part.
#[inline(always)]
unsafe fn shuffle<T: Element>(company: u64, value: T, from: u32) -> T {
    #[repr(C)]
    struct Padded<T>(T, [u8; 4]);
    let mut padded = MaybeUninit::new(Padded(value, [0; 4]));
    let words = padded.as_mut_ptr().cast::<u32>();
    // SAFETY: the words cover the element and end within the zeros. They are replaced by another `T`'s.
    unsafe {
        for k in 0..size_of::<T>().div_ceil(4) {
            words.add(k).write_unaligned(lane::shuffle(company, words.add(k).read_unaligned(), from));
        }
        padded.assume_init().0
    }
}
