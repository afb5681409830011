//! Collective operations of a block, or of a vector within a warp: barrier, broadcast, reduction and scan.
//!
//! Every thread of the group makes each call, and gets the result. A thread that has faulted makes no more calls, so
//! the others exit at their next one, before they could use a value that it never sent.
//!
//! Where a warp has one lane, a block [rakes](rake) small values. With larger ones it does as a warp would, and shuffles through shared memory.

use std::mem::MaybeUninit;

use einkorn_atomics::Data;
use einkorn_primitives::simt::THREAD_SLOT_BYTES;
use einkorn_primitives::{fault, simt, warp};

use super::rake;
use crate::reduction::Combine;

/// A block's shared memory starts with a few flags. Then each warp has a slot through which it passes values to the
/// others.
const SLOTS_OFFSET: usize = simt::SHARED_ALIGN;
const SLOT_BYTES: usize = 32;

/// The shared memory of the flags and the slots.
pub(crate) const RESERVED_BYTES: usize = SLOTS_OFFSET + 32 * SLOT_BYTES;

/// All threads of a block, or a vector: an aligned run of lanes within a warp.
///
/// # Safety
///
/// All threads of the group must call the same unsafe method, in a block that has [`RESERVED_BYTES`] of shared memory.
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

/// This thread's lane in its warp. Unlike with [`simt::lane_index`], the optimiser sees how it follows from the
/// thread's index.
#[inline(always)]
pub(crate) fn lane() -> u32 {
    simt::thread_index() & simt::warp_size().wrapping_sub(1)
}

/// The index of this thread's warp in its block.
#[inline(always)]
pub(crate) fn warp_number() -> u32 {
    simt::thread_index().wrapping_shr(warp_bits())
}

impl<const IS_VECTOR: bool> ThreadGroup<IS_VECTOR> {
    /// The binary logarithm of the number of threads.
    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        if IS_VECTOR { self.vector_bits } else { simt::block_size().trailing_zeros() }
    }

    /// This thread's index in the group.
    #[inline(always)]
    pub(crate) fn rank(self) -> u32 {
        if IS_VECTOR { simt::thread_index() & below(self.vector_bits) } else { simt::thread_index() }
    }

    /// Calls `work` with the group's lanes in this warp. In a vector, the thread exits if another lane has faulted.
    ///
    /// A GPU runs a warp operation once for each distinct mask, and must first check a mask that is not constant. So
    /// all complete vectors that are here together use one mask.
    #[inline(always)]
    unsafe fn in_warp<R, W: FnOnce(Warp) -> R>(self, work: W) -> R {
        if !IS_VECTOR {
            return work(Warp::whole());
        }
        let (mut mask, bits) = (warp::active::<W>(), self.vector_bits);
        if mask == warp::everyone() {
            return work(Warp { mask: warp::everyone(), bits });
        }
        let first = warp::everyone().wrapping_shr(simt::warp_size().wrapping_sub(1_u32.wrapping_shl(bits)));
        let own = first.wrapping_shl(lane() & !below(bits)) & warp::everyone();
        // SAFETY: the active lanes all get here. If a vector is split, all its lanes take their own mask.
        unsafe {
            if simt::ballot(mask, (mask & own != own).into()) != 0 {
                warp::require(own);
                mask = own;
            }
        }
        work(Warp { mask, bits })
    }

    /// A barrier, which also orders the group's memory accesses.
    #[inline(always)]
    pub(crate) unsafe fn barrier(self) {
        if IS_VECTOR {
            // SAFETY: all threads of the group make this call.
            unsafe { self.in_warp(|lanes| simt::sync_warp(lanes.mask)) }
        } else if simt::barrier_count() != simt::block_size() {
            fault::exit_if_faulted();
        }
    }

    /// Returns the value of the first thread, which alone has one.
    #[inline(always)]
    pub(crate) unsafe fn broadcast<T: Data>(self, mut value: MaybeUninit<T>) -> T {
        // SAFETY: the whole group is here, and the first thread's value is initialised. Zeros stand in for the others'.
        unsafe {
            if const { size_of::<T>() == 0 } {
            } else if IS_VECTOR {
                if self.rank() != 0 {
                    value = MaybeUninit::zeroed();
                }
                self.in_warp(|Warp { mask, bits }| {
                    warp::each_word(value.as_mut_ptr(), &mut |word| {
                        simt::shuffle(mask, word, lane() & !below(bits))
                    });
                });
            } else {
                value =
                    exchange::<SLOT_BYTES, _>(SLOTS_OFFSET as isize, value, simt::thread_index() == 0, 0, 0);
            }
            value.assume_init()
        }
    }

    /// Combines the threads' values in order. Each aligned run of `1 << same_bits` threads has one value, which counts
    /// once.
    #[inline(always)]
    pub(crate) unsafe fn reduce<R: Combine<T, S>, T: Copy, S>(
        self,
        reducer: R,
        value: T,
        same_bits: u32,
    ) -> T {
        // SAFETY: all threads of the group make this call.
        unsafe {
            if !IS_VECTOR && !warp::has_lanes() {
                return match const { rake::fits::<T>() } {
                    true => rake::reduce(reducer, value, same_bits),
                    false => Lanes::block().reduce(reducer, value, same_bits),
                };
            }
            let value = self.in_warp(|lanes| lanes.reduce(reducer, value, same_bits));
            if IS_VECTOR {
                return value;
            }
            let (warps, values) = self.of_each_warp(value, 0);
            warps.reduce(reducer, values, 0)
        }
    }

    /// Returns the exclusive scan of the threads' values, and their total.
    #[inline(always)]
    pub(crate) unsafe fn scan<R: Combine<T, S>, T: Copy, S>(self, reducer: R, value: T) -> (T, T) {
        // SAFETY: all threads of the group make this call.
        unsafe {
            if !IS_VECTOR && !warp::has_lanes() {
                if const { rake::fits::<T>() } {
                    return rake::scan(reducer, value);
                }
                let (all, through) = (Lanes::block(), Lanes::block().scan(reducer, value));
                return (
                    all.previous(reducer, through, self.rank()),
                    all.pick::<R, T, S>(through, below(all.bits)),
                );
            }
            let (before, through) = self.in_warp(|lanes| {
                let through = lanes.scan(reducer, value);
                let before = lanes.previous(reducer, through, lane() & below(lanes.bits));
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

    /// Gathers the value of lane `from` of each warp of the block. In every warp, lane `k` gets that of warp `k`.
    #[inline(always)]
    unsafe fn of_each_warp<T: Copy>(self, value: T, from: u32) -> (Warp, T) {
        let bits = self.bits().wrapping_sub(warp_bits());
        // SAFETY: the whole block is here, and one lane of each warp writes that warp's slot.
        let value = unsafe {
            exchange::<SLOT_BYTES, _>(
                SLOTS_OFFSET as isize,
                MaybeUninit::new(value),
                lane() == from,
                warp_number(),
                lane() & below(bits),
            )
            .assume_init()
        };
        (Warp { mask: warp::everyone(), bits }, value)
    }
}

/// Writes `value` to the slot `to` if this thread `writes`, and returns the value of the slot `from`. The slots have `BYTES` each, and
/// start at this offset in shared memory.
///
/// # Safety
///
/// As for a [`Block`]. At most one thread writes each slot.
#[inline(always)]
unsafe fn exchange<const BYTES: usize, T>(
    start: isize,
    mut value: MaybeUninit<T>,
    writes: bool,
    to: u32,
    from: u32,
) -> MaybeUninit<T> {
    let slot =
        |number: u32| simt::shared_memory().wrapping_offset(start).wrapping_add(number as usize * BYTES);
    // SAFETY: each slot has one writer. A barrier separates each write from the reads, and those from the next write.
    unsafe {
        if const { size_of::<T>() <= BYTES && align_of::<T>() <= BYTES } {
            if writes {
                slot(to).cast::<MaybeUninit<T>>().write(value);
            }
            BLOCK.barrier();
            value = slot(from).cast::<MaybeUninit<T>>().read();
            BLOCK.barrier();
            return value;
        }
        for offset in (0..size_of::<T>()).step_by(BYTES) {
            let (own, len) =
                (value.as_mut_ptr().cast::<u8>().add(offset), BYTES.min(size_of::<T>() - offset));
            // The opaque test keeps the host's optimiser from giving each outcome its own copy of the loop and its
            // barriers.
            if simt::opaque(writes.into()) != 0 {
                slot(to).copy_from_nonoverlapping(own, len);
            }
            BLOCK.barrier();
            slot(from).copy_to_nonoverlapping(own, len);
            BLOCK.barrier();
        }
        value
    }
}

pub(crate) type Warp = Lanes<false>;

/// The lanes in `mask`, as aligned runs that each do the same collective operation; or the threads of a block whose warps have one lane.
///
/// # Safety
///
/// All lanes in the mask must call the same unsafe method. If one has faulted, the others exit or get some valid value.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<const IS_BLOCK: bool> {
    mask: u64,
    /// The binary logarithm of the length of a run.
    bits: u32,
}

impl Warp {
    #[inline(always)]
    pub(crate) fn whole() -> Self {
        Self { mask: warp::everyone(), bits: warp_bits() }
    }
}

impl Lanes<true> {
    #[inline(always)]
    fn block() -> Self {
        Self { mask: 0, bits: BLOCK.bits() }
    }
}

impl<const IS_BLOCK: bool> Lanes<IS_BLOCK> {
    #[inline(always)]
    fn own(self) -> u32 {
        if IS_BLOCK { simt::thread_index() } else { lane() }
    }

    /// The value of the lane with this number in the warp.
    #[inline(always)]
    unsafe fn shuffle<R: Combine<T, S>, T, S>(self, value: T, from: u32) -> T {
        let mut value = MaybeUninit::new(value);
        // SAFETY: all lanes of the mask are here. The words are another lane's `T`, unless every bit pattern is a valid
        // one.
        unsafe {
            if IS_BLOCK {
                return exchange::<THREAD_SLOT_BYTES, _>(rake::slots_offset(), value, true, self.own(), from)
                    .assume_init();
            } else if !R::is_harmless() {
                warp::require(self.mask);
            }
            R::each_word(value.as_mut_ptr(), &mut |word| simt::shuffle(self.mask, word, from));
            value.assume_init()
        }
    }

    /// The value of the lane with this number in the run.
    #[inline(always)]
    pub(crate) unsafe fn pick<R: Combine<T, S>, T, S>(self, value: T, number: u32) -> T {
        // SAFETY: all lanes of the mask make this call.
        unsafe { self.shuffle::<R, T, S>(value, self.own() & !below(self.bits) | number & below(self.bits)) }
    }

    /// The value of the lane before the one with this number in the run; the identity for the first.
    #[inline(always)]
    pub(crate) unsafe fn previous<R: Combine<T, S>, T, S>(self, reducer: R, value: T, number: u32) -> T {
        // SAFETY: all lanes of the mask make this call.
        let theirs = unsafe { self.pick::<R, T, S>(value, number.wrapping_sub(1)) };
        if simt::opaque(number) == 0 { reducer.neutral() } else { theirs }
    }

    /// As [`ThreadGroup::reduce`]. Partners combine the same two values in the same order, so all get the same bits.
    #[inline(always)]
    unsafe fn reduce<R: Combine<T, S>, T: Copy, S>(self, reducer: R, mut value: T, same_bits: u32) -> T {
        for bit in same_bits..self.bits {
            let distance = 1_u32.wrapping_shl(bit);
            // SAFETY: all lanes of the mask make this call.
            let theirs = unsafe { self.shuffle::<R, T, S>(value, self.own() ^ distance) };
            let (a, b) = if self.own() & distance == 0 { (value, theirs) } else { (theirs, value) };
            value = reducer.combine(a, b);
        }
        value
    }

    /// The inclusive scan of a run's values. The grouping depends only on the lane's index.
    #[inline(always)]
    pub(crate) unsafe fn scan<R: Combine<T, S>, T: Copy, S>(self, reducer: R, mut value: T) -> T {
        for bit in 0..self.bits {
            let distance = 1_u32.wrapping_shl(bit);
            // SAFETY: all lanes of the mask make this call.
            let theirs = unsafe { self.pick::<R, T, S>(value, self.own().wrapping_sub(distance)) };
            if self.own() & below(self.bits) >= distance {
                value = reducer.combine(theirs, value);
            }
        }
        value
    }
}
