//! What the lanes of a block, or of a vector within a warp, do together.
//!
//! Every lane of the company makes each call, and gets the result. A lane that has faulted makes none, so the others
//! end at their next call, before they could use a value that it owed them.

use std::mem::MaybeUninit;

use einkorn_atomics::Element;
use einkorn_primitives::{fault, simt, warp};

use crate::reduction::Combine;

/// A block's shared memory starts with a few flags. Then each warp has a slot through which it hands a value on.
const SLOTS_OFFSET: usize = simt::SHARED_ALIGN;
const SLOT_BYTES: usize = 32;

/// The shared memory that this takes, with the flags.
pub(crate) const RESERVED_BYTES: usize = SLOTS_OFFSET + 32 * SLOT_BYTES;

/// All lanes of a block, or else an aligned run of a warp's.
///
/// # Safety
///
/// Its unsafe methods are for lanes, of which all in the company make the same call. A block has the reserved memory.
#[derive(Clone, Copy)]
pub(crate) struct ThreadGroup<const IS_VECTOR: bool> {
    /// A vector has two to this power of lanes.
    pub vector_bits: u32,
}

pub(crate) type Block = ThreadGroup<false>;

/// The block of a kernel that has no vectors.
pub(crate) const BLOCK: Block = ThreadGroup { vector_bits: 0 };

#[inline(always)]
fn below(bits: u32) -> u32 {
    !u32::MAX.wrapping_shl(bits)
}

#[inline(always)]
fn warp_bits() -> u32 {
    simt::warp_size().trailing_zeros()
}

/// The number of this lane in its warp. Unlike [`simt::lane_index`], the optimiser sees how it follows from its number.
#[inline(always)]
pub(crate) fn place() -> u32 {
    simt::thread_index() & simt::warp_size().wrapping_sub(1)
}

/// The number of this lane's warp in its block.
#[inline(always)]
pub(crate) fn warp_number() -> u32 {
    simt::thread_index().wrapping_shr(warp_bits())
}

impl<const IS_VECTOR: bool> ThreadGroup<IS_VECTOR> {
    /// It has two to this power of lanes.
    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        if IS_VECTOR { self.vector_bits } else { simt::block_size().trailing_zeros() }
    }

    /// The number of this lane among them.
    #[inline(always)]
    pub(crate) fn rank(self) -> u32 {
        if IS_VECTOR { simt::thread_index() & below(self.vector_bits) } else { simt::thread_index() }
    }

    /// Calls `work` with those of them that are in this warp. For a vector, it ends the lane if one has faulted.
    ///
    /// A GPU serves each mask of a warp in turn, and must first check one that is not constant. So whole vectors that are
    /// here at once share one.
    #[inline(always)]
    unsafe fn in_warp<R, W: FnOnce(Warp) -> R>(self, work: W) -> R {
        if !IS_VECTOR {
            return work(Warp::warp());
        }
        let (mut mask, bits) = (warp::active::<W>(), self.vector_bits);
        if mask == warp::everyone() {
            return work(Warp { mask: warp::everyone(), bits });
        }
        let first = warp::everyone().wrapping_shr(simt::warp_size().wrapping_sub(1_u32.wrapping_shl(bits)));
        let own = first.wrapping_shl(place() & !below(bits)) & warp::everyone();
        // SAFETY: the active lanes all get here. If a vector is split, all its lanes take their own mask.
        unsafe {
            if simt::ballot(mask, (mask & own != own).into()) != 0 {
                warp::require(own);
                mask = own;
            }
        }
        work(Warp { mask, bits })
    }

    /// Waits for all, and orders their memory accesses.
    #[inline(always)]
    pub(crate) unsafe fn wait(self) {
        if IS_VECTOR {
            // SAFETY: the caller's promise.
            unsafe { self.in_warp(|lanes| simt::sync_warp(lanes.mask)) }
        } else if simt::barrier_count() != simt::block_size() {
            fault::give_way();
        }
    }

    /// The value of the first lane, which alone has one.
    #[inline(always)]
    pub(crate) unsafe fn broadcast<T: Element>(self, mut value: MaybeUninit<T>) -> T {
        // SAFETY: the caller's promise. Zeros stand in for the bytes that the other lanes lack.
        unsafe {
            if const { size_of::<T>() == 0 } {
            } else if IS_VECTOR {
                if self.rank() != 0 {
                    value = MaybeUninit::zeroed();
                }
                self.in_warp(|Warp { mask, bits }| {
                    warp::each_word(value.as_mut_ptr(), &mut |word| {
                        simt::shuffle(mask, word, place() & !below(bits))
                    });
                });
            } else {
                value = exchange(value, simt::thread_index() == 0, 0, 0);
            }
            value.assume_init()
        }
    }

    /// Combines the values in order. Runs of two to the power `same_bits` of lanes have one value between them.
    #[inline(always)]
    pub(crate) unsafe fn reduce<R: Combine<T, S>, T: Copy, S>(
        self,
        reducer: R,
        value: T,
        same_bits: u32,
    ) -> T {
        // SAFETY: the caller's promise.
        unsafe {
            let value = self.in_warp(|lanes| lanes.reduce(reducer, value, same_bits));
            if IS_VECTOR {
                return value;
            }
            let (warps, values) = self.of_each_warp(value, 0);
            warps.reduce(reducer, values, 0)
        }
    }

    /// Combines the values of the lanes before this one, and those of all.
    #[inline(always)]
    pub(crate) unsafe fn scan<R: Combine<T, S>, T: Copy, S>(self, reducer: R, value: T) -> (T, T) {
        // SAFETY: the caller's promise.
        unsafe {
            let (before, through) = self.in_warp(|lanes| {
                let through = lanes.scan(reducer, value);
                let before = lanes.previous(reducer, through, place() & below(lanes.bits));
                (before, if IS_VECTOR { lanes.pick::<R, T, S>(through, below(lanes.bits)) } else { through })
            });
            if IS_VECTOR {
                return (before, through);
            }
            let (warps, totals) = self.of_each_warp(through, below(warp_bits()));
            let totals = warps.scan(reducer, totals);
            let earlier = warps.previous(reducer, totals, warp_number());
            let total = warps.pick::<R, T, S>(totals, below(warps.bits));
            (reducer.combine(earlier, before), total)
        }
    }

    /// Gives the lanes of each warp, in turn, the value of lane `from` of each warp of the block.
    #[inline(always)]
    unsafe fn of_each_warp<T: Copy>(self, value: T, from: u32) -> (Warp, T) {
        let bits = self.bits().wrapping_sub(warp_bits());
        // SAFETY: the caller's promise, and a lane of each warp writes.
        let value = unsafe {
            exchange(MaybeUninit::new(value), place() == from, warp_number(), place() & below(bits))
                .assume_init()
        };
        (Warp { mask: warp::everyone(), bits }, value)
    }
}

/// Has some lanes write their value to the slot `to`, and returns that of the slot `from`.
///
/// # Safety
///
/// As for a [`Block`]. At most one lane writes each slot.
#[inline(always)]
unsafe fn exchange<T>(mut value: MaybeUninit<T>, writes: bool, to: u32, from: u32) -> MaybeUninit<T> {
    let slot = |number: u32| {
        simt::shared_memory().wrapping_add(SLOTS_OFFSET).wrapping_add(number as usize * SLOT_BYTES)
    };
    // SAFETY: the caller's promise. A wait separates each write from each read, and from the next write.
    unsafe {
        if const { size_of::<T>() <= SLOT_BYTES && align_of::<T>() <= SLOT_BYTES } {
            if writes {
                slot(to).cast::<MaybeUninit<T>>().write(value);
            }
            BLOCK.wait();
            value = slot(from).cast::<MaybeUninit<T>>().read();
            BLOCK.wait();
            return value;
        }
        for offset in (0..size_of::<T>()).step_by(SLOT_BYTES) {
            let (own, len) =
                (value.as_mut_ptr().cast::<u8>().add(offset), SLOT_BYTES.min(size_of::<T>() - offset));
            // Nothing says that this is the same in each round, so the host cannot give either case a loop of its own.
            if simt::opaque(writes.into()) != 0 {
                slot(to).copy_from_nonoverlapping(own, len);
            }
            BLOCK.wait();
            slot(from).copy_to_nonoverlapping(own, len);
            BLOCK.wait();
        }
        value
    }
}

/// Aligned runs of lanes within a warp, which are all of `mask` and move together.
///
/// # Safety
///
/// Its unsafe methods are for lanes, of which all in the mask make the same call. If one has faulted, they end, or else
/// return some valid value.
#[derive(Clone, Copy)]
pub(crate) struct Warp {
    mask: u64,
    /// A run has two to this power.
    bits: u32,
}

impl Warp {
    #[inline(always)]
    pub(crate) fn warp() -> Self {
        Self { mask: warp::everyone(), bits: warp_bits() }
    }

    /// The value of the lane with this number in the warp.
    #[inline(always)]
    unsafe fn shuffle<R: Combine<T, S>, T, S>(self, value: T, from: u32) -> T {
        let mut value = MaybeUninit::new(value);
        // SAFETY: the caller's promise. The words are another lane's `T`, unless any are one.
        unsafe {
            if !R::is_harmless() {
                warp::require(self.mask);
            }
            R::each_word(value.as_mut_ptr(), &mut |word| simt::shuffle(self.mask, word, from));
            value.assume_init()
        }
    }

    /// The value of the lane with this number in the run.
    #[inline(always)]
    pub(crate) unsafe fn pick<R: Combine<T, S>, T, S>(self, value: T, number: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.shuffle::<R, T, S>(value, place() & !below(self.bits) | number & below(self.bits)) }
    }

    /// The value of the lane before the one with this number in the run; the identity for the first.
    #[inline(always)]
    pub(crate) unsafe fn previous<R: Combine<T, S>, T, S>(self, reducer: R, value: T, number: u32) -> T {
        // SAFETY: the caller's promise.
        let theirs = unsafe { self.pick::<R, T, S>(value, number.wrapping_sub(1)) };
        if simt::opaque(number) == 0 { reducer.neutral() } else { theirs }
    }

    /// As [`ThreadGroup::reduce`]. Partners combine the same two values in the same order, so all get the same bits.
    #[inline(always)]
    unsafe fn reduce<R: Combine<T, S>, T: Copy, S>(self, reducer: R, mut value: T, same_bits: u32) -> T {
        for bit in same_bits..self.bits {
            let distance = 1_u32.wrapping_shl(bit);
            // SAFETY: the caller's promise.
            let theirs = unsafe { self.shuffle::<R, T, S>(value, place() ^ distance) };
            let (a, b) = if place() & distance == 0 { (value, theirs) } else { (theirs, value) };
            value = reducer.combine(a, b);
        }
        value
    }

    /// Combines the values of a run up to this lane's. The grouping depends on the lane's number alone.
    #[inline(always)]
    pub(crate) unsafe fn scan<R: Combine<T, S>, T: Copy, S>(self, reducer: R, mut value: T) -> T {
        for bit in 0..self.bits {
            let distance = 1_u32.wrapping_shl(bit);
            // SAFETY: the caller's promise.
            let theirs = unsafe { self.pick::<R, T, S>(value, place().wrapping_sub(distance)) };
            if place() & below(self.bits) >= distance {
                value = reducer.combine(theirs, value);
            }
        }
        value
    }
}
