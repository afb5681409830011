//! `parallel_scan` on a GPU, in one pass.
//!
//! A block takes one tile of consecutive iterations after another. The user's closures run in a striped arrangement,
//! where neighbouring threads have neighbouring iterations, so that their accesses coalesce. The scan between them runs
//! in a blocked arrangement, where each thread has a run of its own. The terms change threads in shared memory.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::tuning::gpu::{SCAN_PREFETCH_SHARE, SCAN_TILE_BYTES};
use einkorn_primitives::{Mode, memory, simt};
use einkorn_views::{Bind, Point, prefetch_inputs};

use super::ScanOps;
use crate::gpu::look_back::{LookBack, Sweep, tile_ahead};
use crate::gpu::{BLOCK, RESERVED_BYTES};
use crate::launch::index_map::IndexMap;
use crate::launch::{Sink, body};
use crate::patterns::scatter::gpu::{Clear, Merge};
use crate::reduction::Combine;
use crate::{Policy, Prefix};

/// The most terms of a thread, and how many of them it computes at a time.
const MAX_ITEMS_PER_THREAD: usize = 2 * BATCH - 1;
const BATCH: usize = 16;

/// The values before a tile's terms: three for the look-back, and then the total before the tile.
const HEAD: usize = 4;

/// How the tiles of `T` are laid out.
pub(super) struct Tile<P, T>(PhantomData<(P, T)>);

impl<P: Policy, T> Tile<P, T> {
    const THREADS: usize = P::TUNING.block as usize;
    const FITTING: usize =
        SCAN_TILE_BYTES / Self::THREADS / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    pub(super) const IS_SHARED: bool = Self::FITTING > 0 && align_of::<T>() <= simt::SHARED_ALIGN;
    /// An odd number puts the lanes of a warp into different banks of shared memory.
    const ITEMS_PER_THREAD: usize = if Self::FITTING > MAX_ITEMS_PER_THREAD {
        MAX_ITEMS_PER_THREAD
    } else {
        Self::FITTING.saturating_sub(1) | 1
    };
    pub(super) const LEN: usize = Self::THREADS * Self::ITEMS_PER_THREAD;
    pub(super) const BYTES: usize = (HEAD + Self::LEN) * size_of::<T>();
}

/// The loop indices of the launch.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub first: usize,
    pub count: usize,
}

#[expect(clippy::type_complexity, reason = "it only names the kernel")]
pub(crate) struct Scan<P, A, R, T, S, F, G, O>(PhantomData<(P, A, R, T, S, F, G, O)>);

impl<P: Policy, A: Bind<P::Index>, R: Combine<T, S>, T: Copy + 'static, S: 'static, F, G, O: Sink<T>> Kernel
    for Scan<P, A, R, T, S, F, G, O>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
    G: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Copy + 'static,
{
    /// The pointer is to each block's tile, unless that is in shared memory. Behind those, the first of two sweeps leaves all terms.
    type Args = (Range, IndexMap<P, A>, A, LookBack, *mut u8, O);
    type Captures = ScanOps<R, T, F, G>;
    type Body = F;

    // Without this bound, ptxas would keep the index of every term in registers. Wide terms need more of them for their loads.
    const TUNING: Tuning = match P::IS_SIZED {
        true => P::TUNING,
        false => Tuning { min_blocks: if size_of::<T>() < 8 { 6 } else { 5 }, ..P::TUNING },
    };

    #[inline(always)]
    unsafe fn run_thread(
        (range, index_map, args, look_back, spill, sink): &Self::Args,
        ops: &Self::Captures,
    ) {
        let (threads, run, len) = (Tile::<P, T>::THREADS, Tile::<P, T>::ITEMS_PER_THREAD, Tile::<P, T>::LEN);
        // SAFETY: `on_gpu` sized the memory of the tiles. Every thread clears the scatters and takes part in each step of the
        // look-back.
        let (head, places, mut args, mut taken) = unsafe {
            let head: *mut T = match const { Tile::<P, T>::IS_SHARED } {
                true => simt::shared_memory().add(RESERVED_BYTES).cast(),
                false => memory::global(*spill).cast::<T>().add(simt::block_index() as usize * (HEAD + len)),
            };
            let (places, mut args) = (head.add(HEAD), (*index_map, args.on_device()));
            args.1.each_scatter(&mut Clear);
            (head, places, args, look_back.take())
        };
        // SAFETY: all threads of the block get the same tile, and so stay together.
        while let Some(tile) = unsafe { look_back.announce(taken) } {
            let done = tile as usize * len;
            let left = range.count.wrapping_sub(done).min(len) as u32;
            let own = |k: usize| k.wrapping_mul(threads).wrapping_add(simt::thread_index() as usize);
            let index = |at: usize| {
                index_map.index(true, Point::from_fn(|_| range.first.wrapping_add(done).wrapping_add(at)))
            };
            let later = tile_ahead(tile, SCAN_PREFETCH_SHARE) * len;
            if const { !P::IS_STEPPED } && later < range.count {
                let first = range.first.wrapping_add(later);
                prefetch_inputs(args.1, first..first.wrapping_add(len.min(range.count.wrapping_sub(later))));
            }
            // SAFETY: with two sweeps, `on_gpu` has made room for whole tiles of terms.
            let kept = || unsafe {
                let tiles = if const { Tile::<P, T>::IS_SHARED } { 0 } else { simt::block_count() as usize };
                memory::global(*spill).cast::<T>().add(tiles.wrapping_mul(HEAD + len).wrapping_add(done))
            };
            if look_back.is(Sweep::Second) {
                // SAFETY: the first sweep has left the tile's terms, and the places are this thread's.
                (own(0)..len)
                    .step_by(threads)
                    .for_each(|at| unsafe { places.add(at).write(kept().add(at).read()) });
            } else if const { Tile::<P, T>::ITEMS_PER_THREAD > 1 } && left == len as u32 {
                // A batch goes through registers, so that all its loads start before one is awaited.
                // SAFETY: each index is in the checked range and in one tile, where one thread binds it. A batch fits the
                // array, and its places are this thread's.
                let batch = |first: usize, len: usize| unsafe {
                    let mut terms = MaybeUninit::<[T; BATCH]>::uninit();
                    let terms = terms.as_mut_ptr().cast::<T>();
                    for k in 0..simt::opaque(len as u32) as usize {
                        let index = index(own(first.wrapping_add(k)));
                        body::run(&args, &ops.term, Mode::Device, index, 1, 1, terms.add(k));
                    }
                    (0..len).for_each(|k| places.add(own(first + k)).write(terms.add(k).read()));
                };
                batch(0, run.min(BATCH));
                if const { Tile::<P, T>::ITEMS_PER_THREAD > BATCH } {
                    batch(BATCH, run.wrapping_sub(BATCH));
                }
            } else {
                // Loops of a constant length would be unrolled, and hold a register for each place throughout the kernel.
                for at in (own(0)..left as usize).step_by(threads) {
                    // SAFETY: as for a batch.
                    unsafe { body::run(&args, &ops.term, Mode::Device, index(at), 1, 1, places.add(at)) };
                }
                for at in (own(0).wrapping_add(left as usize)..len).step_by(threads) {
                    // SAFETY: the place is in the tile, and only this thread writes it.
                    unsafe { places.add(at).write(ops.reducer.neutral()) };
                }
            }
            // SAFETY: all threads of the block are here. A barrier separates each write of a place from other threads' reads.
            unsafe {
                BLOCK.barrier();
                scan_tile(ops.reducer, ops.start, *look_back, tile, head, run);
                taken = look_back.take();
                BLOCK.barrier();
            }
            if look_back.is(Sweep::First) {
                // SAFETY: the places still have the terms, and these are this thread's.
                (own(0)..len)
                    .step_by(threads)
                    .for_each(|at| unsafe { kept().add(at).write(places.add(at).read()) });
                continue;
            }
            // SAFETY: the same thread binds the index again, and each place follows that of its exclusive result.
            let emit = |at: usize| unsafe {
                body::emit(&args, &ops.emit, Mode::Device, index(at), 1, places.add(at).sub(1))
            };
            if left == len as u32 {
                (0..simt::opaque(run as u32) as usize).for_each(|k| emit(own(k)));
            } else {
                (simt::thread_index() as usize..left as usize).step_by(threads).for_each(emit);
            }
            if simt::thread_index() == 0 && tile.wrapping_add(1) == look_back.tiles {
                // SAFETY: one thread has the last tile, whose last result is the total.
                unsafe { sink.deliver(places.add(left as usize).sub(1).read()) };
            }
        }
        // SAFETY: every thread has run its last iteration.
        unsafe { args.1.each_scatter(&mut Merge) };
    }
}

/// Replaces the terms after `head` by their inclusive results, and puts the total before the tile in front of them.
///
/// # Safety
///
/// Every thread of the block calls it, between two barriers.
#[inline(always)]
unsafe fn scan_tile<R: Combine<T, S>, T: Copy, S>(
    reducer: R,
    start: T,
    look_back: LookBack,
    tile: u32,
    head: *mut T,
    run: usize,
) {
    // SAFETY: each thread has its run to itself, and a barrier follows the writes of the head.
    unsafe {
        let mine = head.add(HEAD).add((simt::thread_index() as usize).wrapping_mul(run));
        let own = (1..run).fold(mine.read(), |sum, k| reducer.combine(sum, mine.add(k).read()));
        let (before, total) = BLOCK.scan(reducer, own);
        if look_back.is(Sweep::First) {
            return look_back.publish_own::<R, T, S>(tile, total);
        }
        let [before_tile, through] = look_back.look_back(reducer, tile, [start, total], head);
        let mut sum = reducer.combine(before_tile, before);
        for k in 0..run {
            sum = reducer.combine(sum, mine.add(k).read());
            mine.add(k).write(sum);
        }
        if simt::thread_index() == simt::block_size().wrapping_sub(1) {
            // This gives the tile's last result the same bits as the next tile's start.
            mine.add(run - 1).write(through);
            head.add(HEAD - 1).write(before_tile);
        }
    }
}
