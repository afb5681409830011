//! Copies the elements that a test accepts, in one pass.
//!
//! It is a [scan](super::scan) of flags, which a warp counts with a vote. The elements are read once, and leave a tile
//! packed, so that the writes coalesce too.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_atomics::{Element, Sum};
use einkorn_primitives::kernel::{BLOCK as LANES, Descriptor, Kernel, Tuning};
use einkorn_primitives::{Mode, simt, warp};
use einkorn_runtime::{Launch, Queue, Result, UseList};
use einkorn_views::{Bind, Lane, LaneMut};

use crate::gpu::group::Warp;
use crate::gpu::look_back::LookBack;
use crate::gpu::{BLOCK, MAX_UNROLLED, RESERVED_BYTES, Unrolled, place, warp_number};
use crate::launch::{HostResult, Sink};

/// The largest element that it takes.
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

impl<const KEEPS_REST: bool, T: Element, A: Bind<usize>, F> Kernel for Select<KEEPS_REST, T, A, F>
where
    A: for<'k> einkorn_views::Raw<Item<'k> = (Lane<'k, T>, LaneMut<'k, T>)>,
    F: Fn(Lane<'_, T>, usize, &T) -> bool + Copy + 'static,
{
    type Args = (Piece, A, LookBack, HostResult);
    type Captures = F;
    type Body = F;

    const TUNING: Tuning = Tuning { min_blocks: 4, ..Tuning::DEFAULT };

    #[inline(always)]
    unsafe fn run_thread(&(piece, args, board, mailbox): &Self::Args, keep: &F) {
        let len = Self::ITEMS_PER_THREAD as u32 * LANES;
        // SAFETY: the piece lies within the source. `select` sized the shared memory, where the votes give each element
        // a place of its own, and a wait separates the writes from the reads.
        unsafe {
            let (source, mut target) = args.on_device().bind(Mode::Device, 0);
            // One wide load reads the places, and must not take in the word that announces the next tile.
            let (places, packed) = (
                simt::shared_memory().cast::<u32>().add(4),
                simt::shared_memory().add(RESERVED_BYTES).cast::<T>(),
            );
            let mut taken = board.take();
            while let Some(tile) = board.announce(taken) {
                let done = tile as usize * len as usize;
                let left = piece.len.wrapping_sub(done).min(len as usize) as u32;
                // Each warp has consecutive elements, so the order of warps, rounds and lanes is theirs.
                let first = warp_number()
                    .wrapping_mul(simt::warp_size() * Self::ITEMS_PER_THREAD as u32)
                    .wrapping_add(place());
                let own = |k: usize| first.wrapping_add(k as u32 * simt::warp_size());
                let exists =
                    |k: usize| ((k as u32 * simt::warp_size()) as i32) < left.wrapping_sub(first) as i32;
                let start = piece.first.wrapping_add(done).wrapping_add(first as usize);
                let index = |k: usize| start.wrapping_add(k * simt::warp_size() as usize);

                let (mut elements, mut flags) = ([const { MaybeUninit::<T>::uninit() }; MAX_UNROLLED], 0_u32);
                Self::each(
                    #[inline(always)]
                    |k| {
                        if exists(k) {
                            elements[k].write(*source.get_unchecked(index(k)));
                        }
                    },
                );
                Self::each(
                    #[inline(always)]
                    |k| {
                        flags |=
                            u32::from(exists(k) && keep(source, index(k), elements[k].assume_init_ref()))
                                << k;
                    },
                );

                let (before, kept) = BLOCK.scan(Sum, flags.count_ones());
                let mut next: u32 = Warp::warp().pick::<Sum, _, _>(before, 0);
                Self::each(
                    #[inline(always)]
                    |k| {
                        let is_kept = flags & 1 << k != 0;
                        let votes = simt::ballot(warp::everyone(), is_kept.into());
                        let rank = next.wrapping_add((votes & !u64::MAX.wrapping_shl(place())).count_ones());
                        if is_kept || KEEPS_REST && exists(k) {
                            let at =
                                if is_kept { rank } else { kept.wrapping_add(own(k)).wrapping_sub(rank) };
                            packed.add(at as usize).write(elements[k].assume_init());
                        }
                        next = next.wrapping_add(votes.count_ones());
                    },
                );

                let [before, through] = board.look_back(Sum, tile, [0, kept], places);
                taken = board.take();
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
                    target.put(place, packed.add(at as usize).read());
                    at = at.wrapping_add(LANES);
                }
                if simt::thread_index() == 0 && tile.wrapping_add(1) == board.tiles {
                    mailbox.deliver(through);
                }
            }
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
pub(crate) unsafe fn select<const KEEPS_REST: bool, T: Element, A, F>(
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
    let len = Select::<KEEPS_REST, T, A, F>::ITEMS_PER_THREAD * LANES as usize;
    let tiles = piece.len.div_ceil(len).max(1);
    let blocks = launch.reserve_shared(RESERVED_BYTES + len * size_of::<T>())?.min(tiles as u32);
    // SAFETY: the caller's promise, and these are the kernel's parameter types.
    unsafe {
        HostResult::new(()).collect(&mut launch, |launch: &mut Launch<'_>, mailbox| {
            let (board, _) = LookBack::new(launch, label, [tiles, 1], Layout::new::<()>())?;
            let args = (piece, args, board, mailbox);
            launch.enqueue(blocks, (&raw const args).cast(), (&raw const keep).cast())
        })
    }
}
