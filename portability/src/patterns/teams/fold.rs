//! One worker's part of a nested reduction.

use std::hint::cold_path;
use std::mem::MaybeUninit;

use einkorn_views::Point;

use super::range::{Rows, Strided};
use crate::reduction::{BLOCK_TERMS, Blocks, Combine};

/// Combines the terms of a worker's indices, or without a worker of all indices. Many floats are added in [`Blocks`].
#[inline(always)]
pub(super) fn fold<const FEW: bool, I: Point, R: Combine<T, S>, T: Copy, S>(
    rows: &Rows<I>,
    mut strided: Option<Strided>,
    reducer: R,
    term: impl Fn(I) -> T,
) -> T {
    if R::may_round() && strided.is_none() && rows.len() > BLOCK_TERMS {
        cold_path();
        return fold_long(rows, reducer, term);
    }
    // A GPU has one loop for any length. The blocks alternate between two places, because an index that is not constant
    // keeps them in local memory, where they cost a short range no registers.
    let mut places = [MaybeUninit::<Blocks<T>>::uninit(); 2];
    loop {
        let mut sum = reducer.neutral();
        let next = rows.each::<FEW, _>(
            strided,
            if R::may_round() { BLOCK_TERMS } else { u32::MAX },
            #[inline(always)]
            |index| sum = reducer.combine(sum, term(index)),
            |next| next,
        );
        let Some(Strided { first, bits, .. }) = &mut strided else { return sum };
        let (rounds, is_last) = (next.wrapping_shr(*bits), next >= rows.len());
        if !R::may_round() || is_last & (rounds <= BLOCK_TERMS) {
            return sum;
        }
        cold_path();
        let before = (rounds.wrapping_sub(1) / BLOCK_TERMS) as usize;
        // SAFETY: the block before this one has written the place.
        let mut blocks = if before == 0 { Blocks::NONE } else { unsafe { places[before & 1].assume_init() } };
        if is_last {
            return blocks.total(reducer, sum);
        }
        blocks.push(reducer, sum);
        (places[!before & 1], *first) = (MaybeUninit::new(blocks), next);
    }
}

/// The same for a CPU and more terms than a block has.
#[inline(always)]
fn fold_long<I: Point, R: Combine<T, S>, T: Copy, S>(rows: &Rows<I>, reducer: R, term: impl Fn(I) -> T) -> T {
    let (mut blocks, mut start) = (Blocks::NONE, 0_u32);
    loop {
        let (mut sum, end) = (reducer.neutral(), rows.len().min(start.wrapping_add(BLOCK_TERMS)));
        rows.each_of(
            start..end,
            #[inline(always)]
            |index| sum = reducer.combine(sum, term(index)),
        );
        if end == rows.len() {
            return blocks.total(reducer, sum);
        }
        blocks.push(reducer, sum);
        start = end;
    }
}
