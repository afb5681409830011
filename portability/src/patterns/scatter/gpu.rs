//! Scatters on a GPU: the choice of a strategy, and the blocks' copies and caches in shared memory.

use einkorn_atomics::internal::{Scatters, same_bits};
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape};
use einkorn_primitives::tuning::gpu::{SCATTER_COPIES, SCATTER_COPIES_BYTES};
use einkorn_primitives::{Mode, simt};
use einkorn_runtime::{Launch, Result};
use einkorn_views::{BlockCache, MAX_CACHED_BYTES, MAX_MOVED_BYTES, Raw, Strategy, Target, Visit};

/// The most shared memory to take, if the device has that much. With CUDA and HIP, every GPU does.
const BUDGET: usize = 47 << 10;

/// Chooses a strategy for each scatter in `args`. Their copies follow the pattern's `own_bytes` of shared memory.
pub(crate) fn route<A: Raw>(
    launch: &mut Launch<'_>,
    args: &mut A,
    iterations: usize,
    block: u32,
    own_bytes: usize,
) -> Result<Routed> {
    let resident_blocks = launch.reserve_shared(own_bytes)?;
    if const { !A::SCATTERS } {
        return Ok(Routed { resident_blocks, has_copies: false });
    }
    let blocks = iterations.div_ceil(block as usize).clamp(1, resident_blocks as usize);
    let budget = BUDGET.min(launch.limits().shared_bytes);
    let mut step = Choose { block_iterations: iterations / blocks, bytes: own_bytes, budget };
    // SAFETY: choosing touches no element.
    unsafe { args.each_scatter(&mut step) };
    Ok(Routed { resident_blocks: launch.reserve_shared(step.bytes)?, has_copies: step.bytes > own_bytes })
}

pub(crate) struct Routed {
    /// The blocks that the device holds at once.
    pub resident_blocks: u32,
    /// Whether each block clears and merges copies. More blocks than are resident would then only add work.
    pub has_copies: bool,
}

struct Choose {
    block_iterations: usize,
    /// The shared memory that is taken.
    bytes: usize,
    /// The most that may be taken.
    budget: usize,
}

impl Visit for Choose {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let Target { len, has_gaps, reducer, route, .. } = target;
        let (offset, bytes) = (self.bytes.next_multiple_of(simt::SHARED_ALIGN), len * size_of::<T>());
        let room = self.budget.saturating_sub(offset);
        let is_word = matches!(reducer.piece_bytes(), 1 | 2 | 4 | 8);
        let is_shareable = align_of::<T>() <= simt::SHARED_ALIGN && is_word && reducer.has_blank();
        let can_copy = is_shareable && (1..=room).contains(&bytes) && !has_gaps;
        let can_cache = is_shareable
            && (1..=MAX_CACHED_BYTES).contains(&size_of::<T>())
            && BlockCache::<T>::BYTES <= room
            && len < u32::MAX as usize;
        let can_combine = size_of::<T>() <= MAX_MOVED_BYTES;
        route.strategy = match route.strategy {
            Strategy::Atomic => Strategy::Atomic,
            Strategy::WarpCombine if can_combine => Strategy::WarpCombine,
            Strategy::BlockCopies if can_copy => Strategy::BlockCopies,
            Strategy::BlockCache if can_cache => Strategy::BlockCache,
            // Merging a copy takes up to one atomic update for each element, and those coalesce.
            _ if can_copy && self.block_iterations >= len => Strategy::BlockCopies,
            _ if can_cache && self.block_iterations >= BlockCache::<T>::SLOTS as usize => {
                Strategy::BlockCache
            }
            _ if can_combine && !is_word => Strategy::WarpCombine,
            _ => Strategy::Atomic,
        };
        if route.strategy == Strategy::BlockCopies {
            let copies = (SCATTER_COPIES_BYTES.min(room) / bytes).min(self.block_iterations / len);
            (route.offset, route.copy_bits) = (offset as u32, copies.clamp(1, SCATTER_COPIES).ilog2() as u8);
            self.bytes = (offset + (bytes << route.copy_bits)).next_multiple_of(4);
        } else if route.strategy == Strategy::BlockCache {
            (route.offset, self.bytes) = (offset as u32, offset + BlockCache::<T>::BYTES);
        }
    }
}

/// Clears a block's copies. Every thread takes this step before its first iteration.
pub(crate) struct Clear;

/// Merges a block's copies into their views. Every thread takes this step after its last iteration.
pub(crate) struct Merge;

impl Visit for Clear {
    #[inline(always)]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let Target { len, reducer, route, .. } = target;
        if route.strategy == Strategy::BlockCopies {
            // SAFETY: every thread takes this step, and `Choose` made room for the copies.
            unsafe { clear(reducer, route.offset, (len as u32).wrapping_shl(route.copy_bits.into())) }
        } else if const { size_of::<T>() <= MAX_CACHED_BYTES } && route.strategy == Strategy::BlockCache {
            // SAFETY: every thread takes this step, and `Choose` made room for the table.
            unsafe { clear_cache(reducer, route.offset) }
        }
    }
}

impl Visit for Merge {
    #[inline(always)]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let Target { start, len, reducer, route, .. } = target;
        if route.strategy == Strategy::BlockCopies {
            // SAFETY: every thread takes this step, after `Clear`.
            unsafe { merge(reducer, route.offset, route.copy_bits.into(), *start, len as u32) }
        } else if const { size_of::<T>() <= MAX_CACHED_BYTES } && route.strategy == Strategy::BlockCache {
            // SAFETY: as above.
            unsafe { flush_cache(reducer, route.offset, *start) }
        }
    }
}

/// # Safety
///
/// Every thread of the block calls it, and the shared memory has room for `len` elements at `offset`.
#[inline(never)]
unsafe fn clear<T: Element, S: Shape>(reducer: impl Reducer<T, S>, offset: u32, len: u32) {
    let (blank, mut k) = (reducer.blank(), simt::thread_index());
    while k < len {
        // SAFETY: the elements are in the shared memory, and each thread writes its own.
        unsafe { simt::shared_memory().add(offset as usize).cast::<T>().add(k as usize).write(blank) };
        k = k.wrapping_add(simt::block_size());
    }
    simt::barrier();
}

/// # Safety
///
/// Every thread of the block calls it, after [`clear`]. `view` has `len` elements, and is only scattered to.
#[inline(never)]
unsafe fn merge<T: Element, S: Shape>(
    reducer: impl Reducer<T, S>,
    offset: u32,
    copy_bits: u32,
    view: *mut T,
    len: u32,
) {
    simt::barrier();
    let (blank, copies, mut k) = (reducer.blank(), 1_u32.wrapping_shl(copy_bits), simt::thread_index());
    // SAFETY: after the barrier nothing writes the copies, and the view is updated atomically.
    unsafe {
        while k < len {
            let first = simt::shared_memory()
                .add(offset as usize)
                .cast::<T>()
                .add(k.wrapping_shl(copy_bits) as usize);
            // Each thread starts at another copy, and so in another bank of shared memory.
            let copy = |turn: u32| first.add((turn.wrapping_add(k) & copies.wrapping_sub(1)) as usize).read();
            let total = (1..copies).fold(copy(0), |total, turn| reducer.join(total, copy(turn)));
            if !same_bits(&total, &blank) {
                reducer.scatter(AtomicRef::from_raw(view.add(k as usize), Mode::Device), total);
            }
            k = k.wrapping_add(simt::block_size());
        }
    }
}

/// # Safety
///
/// Every thread of the block calls it, and the shared memory has room for the table at `offset`.
#[inline(never)]
unsafe fn clear_cache<T: Element, S: Shape>(reducer: impl Reducer<T, S>, offset: u32) {
    let (owners, mut slot) = (BlockCache::<T>::at(offset).owners, simt::thread_index());
    while slot < BlockCache::<T>::SLOTS {
        // SAFETY: the slot is in the table, and each thread writes its own.
        unsafe { owners.add(slot as usize).write(0) };
        slot = slot.wrapping_add(simt::block_size());
    }
    // SAFETY: the table starts with its values.
    unsafe { clear(reducer, offset, BlockCache::<T>::SLOTS) }
}

/// # Safety
///
/// Every thread of the block calls it, after [`clear_cache`]. `view` is only scattered to.
#[inline(never)]
unsafe fn flush_cache<T: Element, S: Shape>(reducer: impl Reducer<T, S>, offset: u32, view: *mut T) {
    simt::barrier();
    let (BlockCache { values, owners }, mut slot) =
        (BlockCache::<T>::at(offset), simt::thread_index() as usize);
    while slot < BlockCache::<T>::SLOTS as usize {
        // SAFETY: after the barrier nothing writes the table. An owner is an element of the view, which is updated atomically.
        unsafe {
            if let Some(number) = owners.add(slot).read().checked_sub(1) {
                reducer.scatter(
                    AtomicRef::from_raw(view.add(number as usize), Mode::Device),
                    values.add(slot).read(),
                );
            }
        }
        slot = slot.wrapping_add(simt::block_size() as usize);
    }
}
