//! A block's reduction and scan without warps, in four barriers.
//!
//! Each thread puts its value into its slot. The slots form a square, or half of one. One thread scans each row, and then the first thread
//! scans the rows' last slots.

use einkorn_primitives::simt::{self, THREAD_SLOT_BYTES};

use super::group::BLOCK;
use crate::reduction::Combine;

/// Whether a thread's slot holds a `T`.
pub(super) const fn fits<T>() -> bool {
    size_of::<T>() <= THREAD_SLOT_BYTES && align_of::<T>() <= THREAD_SLOT_BYTES
}

/// Where the slots start, from the block's shared memory.
#[inline(always)]
pub(super) fn slots_offset() -> isize {
    (simt::block_size() as isize).wrapping_mul(-(THREAD_SLOT_BYTES as isize))
}

#[inline(always)]
fn slot<T>(number: u32) -> *mut T {
    simt::shared_memory().wrapping_offset(slots_offset()).cast::<T>().wrapping_add(number as usize)
}

/// Scans the values of every `1 << same_bits` threads. Returns the number of the last slot, and that of the last in the first row.
///
/// # Safety
///
/// As for a [`Block`](super::group::Block) whose warps have one lane, and `T` [`fits`]. A barrier follows the reads of the slots.
#[inline(always)]
unsafe fn rake<R: Combine<T, S>, T: Copy, S>(reducer: R, value: T, same_bits: u32) -> (u32, u32) {
    let (own, bits) = (simt::thread_index(), BLOCK.bits().wrapping_sub(same_bits));
    let (rows, width) = (1_u32.wrapping_shl(bits / 2), 1_u32.wrapping_shl(bits.div_ceil(2)));
    // SAFETY: the slots have values, and only this thread uses them until the next barrier.
    let scan = |first: u32, step: u32, len: u32| unsafe {
        let mut sum = slot::<T>(first).read();
        for at in (1..len).map(|k| slot::<T>(first.wrapping_add(k.wrapping_mul(step)))) {
            sum = reducer.combine(sum, at.read());
            at.write(sum);
        }
    };
    // SAFETY: the whole block is here, and each slot has one writer.
    unsafe {
        if own.trailing_zeros() >= same_bits {
            slot::<T>(own.wrapping_shr(same_bits)).write(value);
        }
        BLOCK.barrier();
        if own < rows {
            scan(own.wrapping_mul(width), 1, width);
        }
        BLOCK.barrier();
        if own == 0 {
            scan(width.wrapping_sub(1), width, rows);
        }
        BLOCK.barrier();
    }
    (rows.wrapping_mul(width).wrapping_sub(1), width.wrapping_sub(1))
}

/// # Safety
///
/// As for a [`Block`](super::group::Block) whose warps have one lane, and `T` [`fits`].
#[inline(always)]
pub(super) unsafe fn reduce<R: Combine<T, S>, T: Copy, S>(reducer: R, value: T, same_bits: u32) -> T {
    // SAFETY: the whole block is here, and the barrier follows the read.
    unsafe {
        let total = slot::<T>(rake(reducer, value, same_bits).0).read();
        BLOCK.barrier();
        total
    }
}

/// Returns the total before this thread, whose grouping depends only on the thread's index, and that of the block.
///
/// # Safety
///
/// As for [`reduce`].
#[inline(always)]
pub(super) unsafe fn scan<R: Combine<T, S>, T: Copy, S>(reducer: R, value: T) -> (T, T) {
    // SAFETY: the whole block is here, and the barrier follows the reads.
    unsafe {
        let ((last, in_row), own) = (rake(reducer, value, 0), simt::thread_index());
        let before = |number: u32| slot::<T>(number.wrapping_sub(1)).read();
        let earlier = match (own & !in_row, own & in_row) {
            (0, 0) => reducer.neutral(),
            (0, _) | (_, 0) => before(own),
            (row, _) => reducer.combine(before(row), before(own)),
        };
        let total = slot::<T>(last).read();
        BLOCK.barrier();
        (earlier, total)
    }
}
