//! A block's own accumulators for an exact sum, in shared memory.
//!
//! Terms of very different magnitudes mostly spill, and would each cost three atomic updates of global memory. The copies here
//! are interleaved, so that the lanes of a warp update different banks.

use std::marker::PhantomData;

use einkorn_atomics::internal::exact::Words;
use einkorn_primitives::tuning::gpu::EXACT_SUM_BYTES;
use einkorn_primitives::{Mode, simt};

use crate::reduction::Fold;

pub(super) struct BlockSpill<R, T, S>(PhantomData<(R, T, S)>);

impl<R: Fold<T, S>, T, S> BlockSpill<R, T, S> {
    /// The block's tree of a large value needs some of the memory.
    const ROOM: usize = if size_of::<R::Partial>() <= 32 { EXACT_SUM_BYTES } else { EXACT_SUM_BYTES / 2 };
    /// Zero if the reducer spills nothing, or too many words.
    const COPIES: usize = match (Self::ROOM / size_of::<i64>()).checked_div(R::SPILL) {
        Some(32..) => 32,
        Some(fitting @ 1..) => 1 << fitting.ilog2(),
        _ => 0,
    };
    const WORDS: usize = Self::COPIES * R::SPILL;
    pub(super) const BYTES: usize = Self::WORDS * size_of::<i64>();

    /// Clears the copies at this offset in shared memory, and returns this thread's. Without copies, it returns `global`.
    ///
    /// # Safety
    ///
    /// Every thread of the block calls it. There is room for [`BYTES`](Self::BYTES), and the offset is a multiple of 8.
    #[inline(always)]
    pub(super) unsafe fn open(offset: usize, global: Words) -> Words {
        if const { Self::COPIES == 0 } {
            return global;
        }
        let (start, mut word) =
            (simt::shared_memory().wrapping_add(offset).cast::<i64>(), simt::thread_index() as usize);
        while word < Self::WORDS {
            // SAFETY: the word is in the copies, and only this thread writes it.
            unsafe { start.add(word).write(0) };
            word = word.wrapping_add(simt::block_size() as usize);
        }
        simt::barrier();
        let own = simt::thread_index() as usize & Self::COPIES.wrapping_sub(1);
        Words { start: start.wrapping_add(own), stride: Self::COPIES, mode: Mode::Device }
    }

    /// Adds the copies to `global`.
    ///
    /// # Safety
    ///
    /// Every thread of the block calls it after [`open`](Self::open), and spills nothing more into its copy.
    #[inline(always)]
    pub(super) unsafe fn close(offset: usize, global: Words) {
        if const { Self::COPIES == 0 } {
            return;
        }
        simt::barrier();
        let (start, mut k) =
            (simt::shared_memory().wrapping_add(offset).cast::<i64>(), simt::thread_index() as usize);
        while k < R::SPILL {
            // SAFETY: after the barrier nothing writes the copies. Each word is below 2^56, so their sum fits.
            unsafe {
                let copy = |copy: usize| start.add(k.wrapping_mul(Self::COPIES).wrapping_add(copy)).read();
                match (0..Self::COPIES).map(copy).fold(0, i64::wrapping_add) {
                    0 => {}
                    sum => R::add_spilled(k, sum, global),
                }
            }
            k = k.wrapping_add(simt::block_size() as usize);
        }
    }
}
