//! Scatters on a GPU: the choice of a strategy, and the blocks' copies in shared memory.

use einkorn_atomics::internal::{Scatters, same_bits};
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape};
use einkorn_primitives::tuning::gpu::{SCATTER_COPIES, SCATTER_COPIES_BYTES};
use einkorn_primitives::{Mode, simt};
use einkorn_runtime::{Launch, Result};
use einkorn_views::{MAX_MOVED_BYTES, Raw, Strategy, Target, Visit};

/// The shared memory that every GPU gives a block, less what the compiler may take.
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
    let mut step = Choose { block_iterations: iterations / blocks, bytes: own_bytes };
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
}

impl Visit for Choose {
    #[inline]
    unsafe fn visit<T: Element, R: Reducer<T, S>, S: Shape>(&mut self, target: Target<'_, T, R>) {
        let Target { len, has_gaps, reducer, route, .. } = target;
        let (offset, bytes) = (self.bytes.next_multiple_of(simt::SHARED_ALIGN), len * size_of::<T>());
        let room = BUDGET.saturating_sub(offset);
        let is_word = matches!(reducer.piece_bytes(), 1 | 2 | 4 | 8);
        let can_copy = (1..=room).contains(&bytes)
            && align_of::<T>() <= simt::SHARED_ALIGN
            && is_word
            && !has_gaps
            && reducer.has_blank();
        let can_combine = size_of::<T>() <= MAX_MOVED_BYTES;
        route.strategy = match route.strategy {
            Strategy::Atomic => Strategy::Atomic,
            Strategy::WarpCombine if can_combine => Strategy::WarpCombine,
            Strategy::BlockCopies if can_copy => Strategy::BlockCopies,
            // Merging a copy takes up to one atomic update for each element, and those coalesce.
            _ if can_copy && self.block_iterations >= len => Strategy::BlockCopies,
            _ if can_combine && !is_word => Strategy::WarpCombine,
            _ => Strategy::Atomic,
        };
        if route.strategy == Strategy::BlockCopies {
            let copies = (SCATTER_COPIES_BYTES.min(room) / bytes).min(self.block_iterations / len);
            (route.offset, route.copy_bits) = (offset as u32, copies.clamp(1, SCATTER_COPIES).ilog2() as u8);
            self.bytes = (offset + (bytes << route.copy_bits)).next_multiple_of(4);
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
