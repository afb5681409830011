//! `parallel_reduce` in one launch: each lane folds the items that lie a whole grid apart, and then all are gathered.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::tuning::gpu::{SINGLE_BLOCK_TERMS, SMALL_REDUCTION_INSTRUCTIONS};
use einkorn_primitives::{Mode, simt};
use einkorn_runtime::{Launch, Queue, Result, UseList};
use einkorn_views::Bind;

use super::across_blocks::{AcrossBlocks, TREE_OFFSET, blocks_for};
use crate::Policy;
use crate::gpu::grid::{Plan, ThreadMap, own_items};
use crate::launch::Sink;
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::Domain;
use crate::launch::index_map::IndexMap;
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};
use crate::reduction::Fold;
use crate::reduction::{MAX_VALUE_BYTES, too_large};

/// A debug build has no small kernels, which saves the time to unroll them.
const SMALL: u32 = if cfg!(debug_assertions) { 0 } else { SMALL_REDUCTION_INSTRUCTIONS };

#[inline(always)]
const fn tree_is_shared<Q>(lanes: u32) -> bool {
    size_of::<Q>() <= (32 << 10) / lanes as usize && align_of::<Q>() <= simt::SHARED_ALIGN
}

struct Reduce<P, A, R, T, S, F, O>(PhantomData<(P, A, R, T, S, F, O)>);

impl<P: Policy, A: Bind<P::Index>, R: Fold<T, S>, T: Copy + 'static, S: 'static, F, O: Sink<T>> Kernel
    for Reduce<P, A, R, T, S, F, O>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    /// The flag says whether the grid stands for a range that is empty.
    type Args = (P::ThreadMap, IndexMap<P, A>, A, AcrossBlocks<R, T, S, O>, bool);
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = AcrossBlocks::<R, T, S, O>::tuning(P::TUNING);

    #[inline(always)]
    unsafe fn run_thread(
        (grid, index_map, args, gather, is_empty): &Self::Args,
        (reducer, body): &Self::Captures,
    ) {
        // SAFETY: the grid lies in a domain that was checked, and each of its one-row items goes to one
        // lane. `reduce` sized the workspace and the shared memory.
        unsafe {
            let mut args = (*index_map, args.on_device());
            let mut seat = gather.open(*reducer, const { tree_is_shared::<R::Partial>(P::TUNING.block) });
            args.1.each_scatter(&mut Clear);
            let term = |at| {
                let mut value = MaybeUninit::uninit();
                body::run(&args, body, Mode::Device, index_map.index(true, at), 1, 1, value.as_mut_ptr());
                value.assume_init()
            };
            let [mut item, step] = own_items();
            if (const { R::SPILL > 0 } || simt::is_small(SMALL)) && !*is_empty {
                // The loads of several terms are in flight together. None can start behind a test whether a term spills.
                while item.wrapping_add(step.wrapping_mul(3)) < grid.items() {
                    let mut next = || {
                        let at = grid.locate(item);
                        item = item.wrapping_add(step);
                        at.map(|(at, _)| term(at))
                    };
                    let (a, b, c, d) = (next(), next(), next(), next());
                    let absorb = |mine, term: Option<T>| {
                        term.map_or(mine, |term| reducer.absorb(mine, term, seat.spill))
                    };
                    seat.mine = absorb(absorb(absorb(absorb(seat.mine, a), b), c), d);
                }
            }
            if !*is_empty {
                grid.stride([item, step], |at| seat.mine = reducer.absorb(seat.mine, term(at), seat.spill));
            }
            args.1.each_scatter(&mut Merge);
            gather.close(*reducer, seat);
        }
    }
}

/// Reduces into `sink`.
///
/// # Safety
///
/// `uses` describes the job's arguments and the sink, which are valid for a launch that is queued now. The thread is
/// not recording, if the sink waits.
pub(crate) unsafe fn reduce<
    P: Policy,
    A: Bind<P::Index>,
    R: Fold<T, S>,
    T: Copy + 'static,
    S: 'static,
    F,
    O: Sink<T>,
>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    CheckedLaunch { extent, index_map, mut args }: CheckedLaunch<P, A>,
    sink: O,
    captures: (R, F),
) -> Result<O::Output>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + 'static,
{
    if const { size_of::<T>() > MAX_VALUE_BYTES } {
        return Err(too_large(label, size_of::<T>()));
    }
    let mut launch = queue.prepare(label, uses, P::descriptor::<Reduce<P, A, R, T, S, F, O>>())?;
    let (block, is_empty) = (P::TUNING.block, extent.count == 0);
    let (shared_lanes, tree_lanes) =
        if tree_is_shared::<R::Partial>(block) { (block, 0) } else { (0, block) };
    let shared_bytes = TREE_OFFSET + shared_lanes as usize * size_of::<R::Partial>();
    let resident_blocks =
        scatter::route(&mut launch, &mut args, extent.count, block, shared_bytes)?.resident_blocks;
    let is_alone = R::SPILL == 0 && !launch.is_long() && extent.count <= SINGLE_BLOCK_TERMS * block as usize;
    let max_blocks = if is_alone {
        1
    } else {
        AcrossBlocks::<R, T, S, O>::limit(blocks_for(extent.count, block, resident_blocks), tree_lanes)
    };
    let domain = if is_empty { &Domain::POINT } else { &extent.domain };
    // SAFETY: the caller's promise, and these are the kernel's parameter types.
    unsafe {
        sink.collect(&mut launch, |launch: &mut Launch<'_>, sink| {
            let (mut gather, _) = AcrossBlocks::<R, T, S, O>::new(
                launch,
                label,
                [max_blocks, tree_lanes],
                Layout::new::<()>(),
                sink,
            )?;
            P::ThreadMap::cover(domain, Plan { enough_items: usize::MAX }, &mut |grid| {
                let (args, blocks) =
                    ((*grid, index_map, args, gather, is_empty), grid.items().div_ceil(block));
                gather.continues = true;
                launch.enqueue(blocks.min(max_blocks), (&raw const args).cast(), (&raw const captures).cast())
            })
        })
    }
}
