//! `parallel_reduce` on a GPU, in one launch. Each thread combines its terms in a grid-stride loop, and then the
//! threads' results are combined [across the blocks](super::across_blocks).

use std::marker::PhantomData;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::simt;
use einkorn_primitives::tuning::gpu::{ITEM_ROWS, SMALL_REDUCTION_INSTRUCTIONS};
use einkorn_views::{Bind, Point};

use super::across_blocks::{AcrossBlocks, TREE_OFFSET};
use super::block_spill::BlockSpill;
use crate::Policy;
use crate::gpu::grid::{ThreadMap, own_items};
use crate::launch::index_map::IndexMap;
use crate::launch::{Sink, body};
use crate::patterns::scatter::gpu::{Clear, Merge};
use crate::reduction::Fold;

/// A debug build has no small kernels, which saves the time to unroll them.
const SMALL: u32 = if cfg!(debug_assertions) { 0 } else { SMALL_REDUCTION_INSTRUCTIONS };

#[inline(always)]
pub(super) const fn tree_is_shared<Q>(threads: u32) -> bool {
    size_of::<Q>() <= (32 << 10) / threads as usize && align_of::<Q>() <= simt::SHARED_ALIGN
}

/// Where a block's tree ends in its shared memory.
#[inline(always)]
pub(super) const fn tree_end<Q>(threads: u32) -> usize {
    TREE_OFFSET + if tree_is_shared::<Q>(threads) { threads as usize * size_of::<Q>() } else { 0 }
}

pub(crate) struct Reduce<P, A, R, T, S, F, O>(PhantomData<(P, A, R, T, S, F, O)>);

impl<P: Policy, A: Bind<P::Index>, R: Fold<T, S>, T: Copy + 'static, S: 'static, F, O: Sink<T>> Kernel
    for Reduce<P, A, R, T, S, F, O>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    /// The flag says that the range is empty. The grid then has one item, whose thread delivers the identity.
    type Args = (P::ThreadMap, IndexMap<P, A>, A, AcrossBlocks<R, T, S, O>, bool);
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = AcrossBlocks::<R, T, S, O>::tuning(P::TUNING);

    #[inline(always)]
    unsafe fn run_thread(
        (grid, index_map, args, across, is_empty): &Self::Args,
        (reducer, body): &Self::Captures,
    ) {
        // SAFETY: this is a thread of the launch of these arguments.
        let mut args = (*index_map, unsafe { args.on_device() });
        let is_shared = const { tree_is_shared::<R::Partial>(P::TUNING.block) };
        // SAFETY: every thread starts here, and `on_gpu` sized the workspace and the shared memory.
        let mut part = unsafe { across.open(*reducer, is_shared) };
        let tree_end = const { tree_end::<R::Partial>(P::TUNING.block) };
        // SAFETY: every thread of the block clears both, before its first iteration.
        let spill = unsafe {
            args.1.each_scatter(&mut Clear);
            BlockSpill::<R, T, S>::open(tree_end, part.spill)
        };
        // SAFETY: the grid lies in the checked range, and each of its items goes to one thread.
        let term = |at| unsafe { body::run_one(&args, body, index_map.index(true, at)) };
        // SAFETY: `open` gave spill words that suit the reducer.
        let absorb = |sum, term| unsafe { reducer.absorb(sum, term, spill) };
        // SAFETY: the grid lies in the checked range.
        let place = |at, rows| unsafe { args.1.place(at, [rows, 1]) }.map(|(at, [rows, _])| (at, rows));
        let [mut item, step] = own_items();
        if (const { R::SPILL > 0 } || simt::is_small(SMALL)) && !*is_empty {
            // Four terms come first, so that their loads are in flight together. None could pass a test whether to
            // spill. They are the rows of one item, which share their index arithmetic, or else four items.
            let has_rows = P::Index::RANK > 1 && grid.has_rows();
            while item.wrapping_add(if has_rows { 0 } else { step.wrapping_mul(3) }) < grid.items() {
                let mut next = || {
                    let at = grid.locate(item).and_then(|(at, rows)| place(at, rows));
                    item = item.wrapping_add(step);
                    at
                };
                let first = next();
                let mut row = |row: usize| match first {
                    _ if !has_rows => next().map(|(at, _)| at),
                    Some((at, rows)) if row < rows => Some(below(at, row)),
                    _ => None,
                };
                let (a, b) = (first.map(|(at, _)| term(at)), row(1).map(term));
                let (c, d) = (row(2).map(term), row(3).map(term));
                let add = |sum, term: Option<T>| term.map_or(sum, |term| absorb(sum, term));
                part.mine = add(add(add(add(part.mine, a), b), c), d);
            }
        }
        if !*is_empty {
            grid.stride([item, step], |at| {
                if let Some((at, _)) = place(at, 1) {
                    part.mine = absorb(part.mine, term(at));
                }
            });
        }
        // SAFETY: every thread takes these steps, after its last iteration.
        unsafe {
            BlockSpill::<R, T, S>::close(tree_end, part.spill);
            args.1.each_scatter(&mut Merge);
            across.close(*reducer, part);
        }
    }
}

/// The loop indices `rows` rows below `at`.
#[inline(always)]
fn below<I: Point>(at: I, rows: usize) -> I {
    const { assert!(ITEM_ROWS <= 4, "a reduction takes the rows of an item as its four terms") };
    I::from_fn(|axis| at.axis(axis).wrapping_add(if axis.wrapping_add(2) == I::RANK { rows } else { 0 }))
}
