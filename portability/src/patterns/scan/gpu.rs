//! `parallel_scan` in one pass.
//!
//! A block takes one tile of consecutive iterations after another. For the user's closures, neighbouring lanes have
//! neighbouring iterations, so that their accesses coalesce. In between, each lane scans a run of its own, and the
//! terms change hands in shared memory.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::tuning::gpu::SCAN_TILE_BYTES;
use einkorn_primitives::{Mode, memory, simt};
use einkorn_runtime::{Launch, Queue, Result, UseList};
use einkorn_views::{Bind, Point};

use crate::gpu::look_back::LookBack;
use crate::gpu::{BLOCK, RESERVED_BYTES};
use crate::launch::Sink;
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::COLUMNS;
use crate::launch::index_map::IndexMap;
use crate::patterns::scan::ScanOps;
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};
use crate::reduction::Combine;
use crate::reduction::{MAX_VALUE_BYTES, too_large};
use crate::{Policy, Prefix};

/// The most global memory for tiles that do not fit. It limits the number of blocks.
const SPILL_BYTES: usize = 256 << 20;

/// The most terms of a lane, and those that it computes at a time.
const LONGEST_RUN: usize = 2 * BATCH - 1;
const BATCH: usize = 16;

/// Before a tile's terms lie the places for looking back, and then the total before the tile.
const HEAD: usize = 4;

/// How the tiles of `T` are laid out.
struct Shape<P, T>(PhantomData<(P, T)>);

impl<P: Policy, T> Shape<P, T> {
    const LANES: usize = P::TUNING.block as usize;
    const FITTING: usize =
        SCAN_TILE_BYTES / Self::LANES / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    const IS_SHARED: bool = Self::FITTING > 0 && align_of::<T>() <= simt::SHARED_ALIGN;
    /// The terms of a lane. An odd number puts the lanes of a warp into different banks of the memory.
    const ITEMS_PER_THREAD: usize =
        if Self::FITTING > LONGEST_RUN { LONGEST_RUN } else { Self::FITTING.saturating_sub(1) | 1 };
    const LEN: usize = Self::LANES * Self::ITEMS_PER_THREAD;
}

/// The counters of the iterations.
#[derive(Clone, Copy)]
struct Range {
    first: usize,
    count: usize,
}

#[expect(clippy::type_complexity, reason = "it only names the kernel")]
struct Scan<P, A, R, T, S, F, G, O>(PhantomData<(P, A, R, T, S, F, G, O)>);

impl<P: Policy, A: Bind<P::Index>, R: Combine<T, S>, T: Copy + 'static, S: 'static, F, G, O: Sink<T>> Kernel
    for Scan<P, A, R, T, S, F, G, O>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
    G: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Copy + 'static,
{
    /// The pointer is to each block's tile, unless that is in shared memory.
    type Args = (Range, IndexMap<P, A>, A, LookBack, *mut u8, O);
    type Captures = ScanOps<R, T, F, G>;
    type Body = F;

    // With registers to spare, the assembler would keep the index of each term in some.
    const TUNING: Tuning = if P::IS_SIZED { P::TUNING } else { Tuning { min_blocks: 6, ..P::TUNING } };

    #[inline(always)]
    unsafe fn run_thread((range, index_map, args, board, spill, sink): &Self::Args, steps: &Self::Captures) {
        let (lanes, run, len) = (Shape::<P, T>::LANES, Shape::<P, T>::ITEMS_PER_THREAD, Shape::<P, T>::LEN);
        // SAFETY: the range was checked, and each index is in one tile, where one lane binds it twice in turn. `scan`
        // sized the memory. A wait separates each write of a place from other lanes' reads.
        unsafe {
            let head: *mut T = match const { Shape::<P, T>::IS_SHARED } {
                true => simt::shared_memory().add(RESERVED_BYTES).cast(),
                false => memory::global(*spill).cast::<T>().add(simt::block_index() as usize * (HEAD + len)),
            };
            let (places, mut args) = (head.add(HEAD), (*index_map, args.on_device()));
            args.1.each_scatter(&mut Clear);
            let mut taken = board.take();
            while let Some(tile) = board.announce(taken) {
                let done = tile as usize * len;
                let left = range.count.wrapping_sub(done).min(len) as u32;
                let own = |k: usize| k.wrapping_mul(lanes).wrapping_add(simt::thread_index() as usize);
                let index = |at: usize| {
                    index_map.index(true, Point::from_fn(|_| range.first.wrapping_add(done).wrapping_add(at)))
                };

                if const { Shape::<P, T>::ITEMS_PER_THREAD > 1 } && left == len as u32 {
                    // In registers, so that the loads of a batch start before one is awaited.
                    let batch = |first: usize, len: usize| {
                        let mut terms = MaybeUninit::<[T; BATCH]>::uninit();
                        let terms = terms.as_mut_ptr().cast::<T>();
                        for k in 0..simt::opaque(len as u32) as usize {
                            let index = index(own(first.wrapping_add(k)));
                            body::run(&args, &steps.term, Mode::Device, index, 1, 1, terms.add(k));
                        }
                        (0..len).for_each(|k| places.add(own(first + k)).write(terms.add(k).read()));
                    };
                    batch(0, run.min(BATCH));
                    if const { Shape::<P, T>::ITEMS_PER_THREAD > BATCH } {
                        batch(BATCH, run.wrapping_sub(BATCH));
                    }
                } else {
                    for k in 0..run {
                        match own(k) {
                            at if at < left as usize => {
                                body::run(&args, &steps.term, Mode::Device, index(at), 1, 1, places.add(at))
                            }
                            at => places.add(at).write(steps.reducer.neutral()),
                        }
                    }
                }
                BLOCK.wait();

                scan_tile(steps.reducer, steps.start, *board, tile, head, run);
                taken = board.take();
                BLOCK.wait();

                let emit = |at: usize| {
                    body::emit(&args, &steps.emit, Mode::Device, index(at), 1, places.add(at).sub(1))
                };
                if left == len as u32 {
                    (0..simt::opaque(run as u32) as usize).for_each(|k| emit(own(k)));
                } else {
                    (simt::thread_index() as usize..left as usize).step_by(lanes).for_each(emit);
                }
                if simt::thread_index() == 0 && tile.wrapping_add(1) == board.tiles {
                    sink.deliver(places.add(left as usize).sub(1).read());
                }
            }
            args.1.each_scatter(&mut Merge);
        }
    }
}

/// Replaces the terms behind `head` by the totals through them, and puts the total before them in front.
///
/// # Safety
///
/// Every lane of the block calls it, behind a wait. Another wait follows.
#[inline(always)]
unsafe fn scan_tile<R: Combine<T, S>, T: Copy, S>(
    reducer: R,
    start: T,
    board: LookBack,
    tile: u32,
    head: *mut T,
    run: usize,
) {
    // SAFETY: the caller's promise. Each lane has its run to itself, and a wait follows the writes of the head.
    unsafe {
        let mine = head.add(HEAD).add((simt::thread_index() as usize).wrapping_mul(run));
        let own = (1..run).fold(mine.read(), |sum, k| reducer.combine(sum, mine.add(k).read()));
        let (before, total) = BLOCK.scan(reducer, own);
        let [before_tile, through] = board.look_back(reducer, tile, [start, total], head);
        let mut sum = reducer.combine(before_tile, before);
        for k in 0..run {
            sum = reducer.combine(sum, mine.add(k).read());
            mine.add(k).write(sum);
        }
        if simt::thread_index() == simt::block_size().wrapping_sub(1) {
            // So this tile and the next agree to the bit.
            mine.add(run - 1).write(through);
            head.add(HEAD - 1).write(before_tile);
        }
    }
}

/// Scans, and delivers the total to `sink`.
///
/// # Safety
///
/// The job has rank one. Otherwise as for [`reduce`](super::reduce).
pub(crate) unsafe fn scan<
    P: Policy,
    A: Bind<P::Index>,
    R: Combine<T, S>,
    T: Copy + 'static,
    S: 'static,
    F,
    G,
    O: Sink<T>,
>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    CheckedLaunch { extent, index_map, mut args }: CheckedLaunch<P, A>,
    sink: O,
    steps: ScanOps<R, T, F, G>,
) -> Result<O::Output>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
    G: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Copy + 'static,
{
    if const { size_of::<T>() > MAX_VALUE_BYTES } {
        return Err(too_large(label, size_of::<T>()));
    }
    let mut launch = queue.prepare(label, uses, P::descriptor::<Scan<P, A, R, T, S, F, G, O>>())?;
    let tiles = extent.count.div_ceil(Shape::<P, T>::LEN).max(1);
    let range = Range { first: extent.domain.start[COLUMNS], count: extent.count };
    let tile_bytes = (HEAD + Shape::<P, T>::LEN) * size_of::<T>();
    let (shared_bytes, spill_bytes) =
        if Shape::<P, T>::IS_SHARED { (tile_bytes, 0) } else { (0, tile_bytes) };
    let routed =
        scatter::route(&mut launch, &mut args, extent.count, P::TUNING.block, RESERVED_BYTES + shared_bytes)?;
    let blocks = tiles.min(routed.resident_blocks as usize).min((SPILL_BYTES / spill_bytes.max(1)).max(1));
    let spill = Layout::from_size_align(blocks * spill_bytes, align_of::<T>())
        .expect("a lane holds a few such values");
    // SAFETY: the caller's promise, and these are the kernel's parameter types.
    unsafe {
        sink.collect(&mut launch, |launch: &mut Launch<'_>, sink| {
            let (board, spill) = LookBack::new(launch, label, [tiles, R::WORDS], spill)?;
            let args = (range, index_map, args, board, spill, sink);
            launch.enqueue(blocks as u32, (&raw const args).cast(), (&raw const steps).cast())
        })
    }
}
