//! One worker's part of a nested reduction.

use std::hint::cold_path;
use std::mem::MaybeUninit;

use einkorn_primitives::tuning::cpu::CHAINED_TERMS;
use einkorn_views::Point;

use super::range::{Rows, Strided};
use crate::reduction::{BLOCK_TERMS, Blocks, Combine};

/// Combines the terms of a worker's indices, or without a worker of all indices. Many floats are added in [`Blocks`].
#[inline(always)]
pub(super) fn fold<const FEW: bool, I: Point, R: Combine<T, S>, T: Copy, S>(
    rows: &Rows<I>,
    mut strided: Option<Strided>,
    is_independent: bool,
    reducer: R,
    term: impl Fn(I) -> T,
) -> T {
    let most = if R::may_round() && size_of::<T>() <= 8 { CHAINED_TERMS } else { BLOCK_TERMS };
    if (R::may_round() || is_independent && size_of::<T>() <= 8) && strided.is_none() && rows.len() > most {
        cold_path();
        return match const { size_of::<T>() <= 8 } {
            true => fold_long::<32, _, _, _, _>(rows, is_independent, reducer, term),
            false => fold_long::<1, _, _, _, _>(rows, false, reducer, term),
        };
    }
    // A GPU has one loop for any length. The blocks alternate between two places, because an index that is not constant
    // keeps them in local memory, where they cost a short range no registers.
    let mut places = [MaybeUninit::<Blocks<T>>::uninit(); 2];
    loop {
        let mut sum = reducer.neutral();
        let next = rows.each::<FEW, _>(
            false,
            strided,
            if R::may_round() { BLOCK_TERMS } else { u32::MAX },
            #[inline(always)]
            |index| sum = reducer.extend(sum, term(index)),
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

/// The same for a CPU and many terms. Neighbouring terms go to up to `WAYS` different sums, as they go to different
/// threads on a GPU, so that a vector can add them at once.
#[inline(always)]
fn fold_long<const WAYS: usize, I: Point, R: Combine<T, S>, T: Copy, S>(
    rows: &Rows<I>,
    is_independent: bool,
    reducer: R,
    term: impl Fn(I) -> T,
) -> T {
    let (mut blocks, mut at) = (Blocks::NONE, (0, 0));
    loop {
        let (mut sums, mut goes_on, mut rounds) = ([reducer.neutral(); WAYS], true, 0);
        while goes_on && rounds < BLOCK_TERMS {
            goes_on = rows.next_run::<WAYS>(
                &mut at,
                &mut rounds,
                is_independent,
                #[inline(always)]
                |way, index| {
                    let term = term(index);
                    // SAFETY: a way is below `WAYS`.
                    let sum = unsafe { sums.get_unchecked_mut(way) };
                    *sum = reducer.extend(*sum, term);
                },
            );
        }
        for width in (0..WAYS.ilog2()).rev().map(|bits| 1 << bits) {
            (0..width).for_each(|way| sums[way] = reducer.combine(sums[way], sums[way + width]));
        }
        if !goes_on {
            return blocks.total(reducer, sums[0]);
        }
        blocks.push(reducer, sums[0]);
    }
}
