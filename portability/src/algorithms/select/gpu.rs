//! Copies the elements that a test accepts, in one pass.
//!
//! It is a scan of flags, which a warp counts with a ballot. Each element is read once. A tile's accepted elements are
//! packed in shared memory, so that the stores coalesce too.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::{Data, Sum};
use einkorn_primitives::kernel::{BLOCK as THREADS, Descriptor, Kernel, Tuning};
use einkorn_primitives::tuning::gpu::SELECT_PREFETCH_SHARE;
use einkorn_primitives::{Mode, simt, warp};
use einkorn_runtime::{Launch, Queue, Result, UseList};
use einkorn_views::{Bind, Lane, LaneMut, prefetch_inputs};

use crate::gpu::group::Warp;
use crate::gpu::look_back::{LookBack, Sweep, tile_ahead};
use crate::gpu::{BLOCK, MAX_UNROLLED, RESERVED_BYTES, Unrolled, enqueue, lane, unrolled, warp_number};
use crate::launch::{HostResult, Sink};

/// The largest element that this kernel takes.
pub(crate) const MAX_BYTES: usize = 64;

/// The elements of one launch, whose number fits 31 bits.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub first: usize,
    pub len: usize,
    /// The elements before it that were accepted.
    pub before: usize,
}

struct Select<const KEEPS_REST: bool, T, A, F>(PhantomData<(T, A, F)>);

impl<const KEEPS_REST: bool, T, A, F> Unrolled for Select<KEEPS_REST, T, A, F> {
    const ITEMS_PER_THREAD: usize = match size_of::<T>() {
        ..=4 => MAX_UNROLLED,
        bytes if bytes <= MAX_BYTES => 112 / bytes,
        _ => 1,
    };
}

impl<const KEEPS_REST: bool, T: Data, A: Bind<usize>, F> Kernel for Select<KEEPS_REST, T, A, F>
where
    A: for<'k> einkorn_views::Raw<Item<'k> = (Lane<'k, T>, LaneMut<'k, T>)>,
    F: Fn(Lane<'_, T>, usize, &T) -> bool + Copy + 'static,
{
    type Args = (Piece, A, LookBack, HostResult);
    type Captures = F;
    type Body = F;

    const TUNING: Tuning = Tuning { min_blocks: 4, ..Tuning::for_build(cfg!(debug_assertions)) };

    #[inline(always)]
    unsafe fn run_thread(&(piece, args, look_back, result): &Self::Args, keep: &F) {
        let len = Self::ITEMS_PER_THREAD as u32 * THREADS;
        // SAFETY: only the places that the votes give each element are written. `select` sized the shared memory.
        let ((source, mut target), places, packed, mut taken) = unsafe {
            let (views, shared) = (args.on_device().bind(Mode::Device, 0), simt::shared_memory);
            // One wide load reads the places of the look-back, and must not take in the word that announces the next tile.
            (views, shared().cast::<u32>().add(4), shared().add(RESERVED_BYTES).cast::<T>(), look_back.take())
        };
        // SAFETY: all threads of the block get the same tile, and so stay together.
        while let Some(tile) = unsafe { look_back.announce(taken) } {
            let done = tile as usize * len as usize;
            let left = piece.len.wrapping_sub(done).min(len as usize) as u32;
            // A warp has consecutive elements, which keeps them in order.
            let first = warp_number()
                .wrapping_mul(simt::warp_size() * Self::ITEMS_PER_THREAD as u32)
                .wrapping_add(lane());
            let own = |k: usize| first.wrapping_add(k as u32 * simt::warp_size());
            let exists = |k: usize| ((k as u32 * simt::warp_size()) as i32) < left.wrapping_sub(first) as i32;
            let start = piece.first.wrapping_add(done).wrapping_add(first as usize);
            let index = |k: usize| start.wrapping_add(k * simt::warp_size() as usize);

            let later = piece.first.wrapping_add(tile_ahead(tile, SELECT_PREFETCH_SHARE) * len as usize);
            prefetch_inputs(args, later..later.wrapping_add(len as usize));

            // Load the elements, and then test them.
            let (mut elements, mut flags) = ([const { MaybeUninit::<T>::uninit() }; MAX_UNROLLED], 0_u32);
            // SAFETY: the piece lies within the source, and an element that exists has been loaded before it is tested.
            unsafe {
                unrolled!(
                    k => if exists(k) {
                        elements[k].write(*source.get_unchecked(index(k)));
                    }
                );
                unrolled!(k => {
                    flags |=
                        u32::from(exists(k) && keep(source, index(k), elements[k].assume_init_ref())) << k;
                });
            }

            // Pack them into shared memory, the accepted ones first.
            // SAFETY: all threads of the block are here.
            let (before, kept) = unsafe { BLOCK.scan(Sum, flags.count_ones()) };
            if look_back.is(Sweep::First) {
                // SAFETY: all threads of the block are here, with the tile that it has taken.
                taken = unsafe {
                    look_back.publish_own::<Sum, _, _>(tile, kept);
                    look_back.take()
                };
                continue;
            }
            // SAFETY: whole warps vote, and the votes give each loaded element a place of its own.
            unsafe {
                let mut next: u32 = Warp::whole().pick::<Sum, _, _>(before, 0);
                unrolled!(k => {
                    let is_kept = flags & 1 << k != 0;
                    let votes = if warp::has_lanes() { simt::ballot(warp::everyone(), is_kept.into()) } else { is_kept.into() };
                    let rank = next.wrapping_add((votes & !u64::MAX.wrapping_shl(lane())).count_ones());
                    if is_kept || KEEPS_REST && exists(k) {
                        let at = if is_kept { rank } else { kept.wrapping_add(own(k)).wrapping_sub(rank) };
                        packed.add(at as usize).write(elements[k].assume_init());
                    }
                    next = next.wrapping_add(votes.count_ones());
                });
            }

            // Find where the tile goes, and store it.
            // SAFETY: all threads of the block are here, with the tile that it has taken.
            let ([before, through], next) =
                unsafe { (look_back.look_back(Sum, tile, [0, kept], places), look_back.take()) };
            let before = piece.before.wrapping_add(before as usize);
            let room = target.len().saturating_sub(before).min(kept as usize) as u32;
            let rejected = piece.first.wrapping_add(done).wrapping_sub(before);
            let mut at = simt::thread_index();
            while at < if KEEPS_REST { left } else { room } {
                let place = match at.checked_sub(kept).filter(|_| KEEPS_REST) {
                    Some(number) => {
                        target.len().wrapping_sub(1).wrapping_sub(rejected).wrapping_sub(number as usize)
                    }
                    None => before.wrapping_add(at as usize),
                };
                // SAFETY: the barrier of the look-back has followed the write of this place.
                target.put(place, unsafe { packed.add(at as usize).read() });
                at = at.wrapping_add(THREADS);
            }
            if simt::thread_index() == 0 && tile.wrapping_add(1) == look_back.tiles {
                // SAFETY: one thread has the last tile.
                unsafe { result.deliver(through) };
            }
            taken = next;
        }
    }
}

/// Copies the accepted elements of a piece behind those before it, as far as they fit, and returns their number. With
/// `KEEPS_REST`, the others go to the end of the target, in reverse.
///
/// # Safety
///
/// `uses` describes the source and the target, which stay valid during the call. The piece lies within the source, an
/// element has at most [`MAX_BYTES`], and the thread is not recording.
pub(crate) unsafe fn select<const KEEPS_REST: bool, T: Data, A, F>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    piece: Piece,
    args: A,
    keep: F,
) -> Result<u32>
where
    A: Bind<usize> + for<'k> einkorn_views::Raw<Item<'k> = (Lane<'k, T>, LaneMut<'k, T>)>,
    F: Fn(Lane<'_, T>, usize, &T) -> bool + Copy + 'static,
{
    let mut launch = queue.prepare(label, uses, Some(Descriptor::of::<Select<KEEPS_REST, T, A, F>>()))?;
    let len = Select::<KEEPS_REST, T, A, F>::ITEMS_PER_THREAD * THREADS as usize;
    let tiles = piece.len.div_ceil(len).max(1);
    let blocks = launch.reserve_shared(RESERVED_BYTES + len * size_of::<T>())?.min(tiles as u32);
    let queue = |launch: &mut Launch<'_>, result| {
        let (look_back, _) = LookBack::new(launch, label, [tiles, 1], Layout::new::<()>())?;
        // SAFETY: the launch was prepared for this kernel, with the source and the target.
        look_back.sweeps(launch).try_for_each(|sweep| unsafe {
            enqueue::<Select<KEEPS_REST, T, A, F>>(launch, blocks, &(piece, args, sweep, result), &keep)
        })
    };
    // SAFETY: the block with the last tile delivers the count, and the thread is not recording.
    unsafe { HostResult::new(()).collect(&mut launch, queue) }
}
