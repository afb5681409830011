//! `parallel_for` on a GPU. Each thread runs one item, which is up to a few iterations. If the blocks keep private
//! copies of a scatter's view, there are fewer threads, in a grid-stride loop.

use std::marker::PhantomData;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::tuning::gpu::{ITEM_ROWS, SMALL_LOOP_INSTRUCTIONS};
use einkorn_primitives::{Mode, simt};
use einkorn_views::{Bind, Point};

use crate::Policy;
use crate::gpu::grid::{FOLD, ThreadMap, own_items};
use crate::launch::body::{self, NOWHERE};
use crate::launch::index_map::IndexMap;
use crate::patterns::scatter::gpu::{Clear, Merge};

/// The size up to which a kernel is small. A debug build has no small kernels, which saves the time to unroll them.
const fn small(rank: usize) -> u32 {
    match rank {
        _ if cfg!(debug_assertions) => 0,
        0 => 0,
        1 => SMALL_LOOP_INSTRUCTIONS[0],
        _ => SMALL_LOOP_INSTRUCTIONS[1],
    }
}

/// `Name` is the user's closure, which `F` is or calls.
pub(crate) struct ForEach<P, A, F, Name>(PhantomData<(P, A, F, Name)>);

impl<P: Policy, A: Bind<P::Index>, F, Name: 'static> Kernel for ForEach<P, A, F, Name>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy + 'static,
{
    type Args = (P::ThreadMap, IndexMap<P, A>, A);
    type Captures = F;
    type Body = Name;

    const TUNING: Tuning = if P::IS_SIZED || A::SCATTERS {
        P::TUNING
    } else {
        Tuning { block: P::ThreadMap::BLOCK_SIZE, ..P::TUNING }
    };

    #[inline(always)]
    unsafe fn run_thread((grid, index_map, args): &Self::Args, body: &F) {
        if const { A::SCATTERS } {
            // SAFETY: every thread of the block clears and merges. The grid lies in the checked range, and each of its items is
            // one iteration and goes to one thread.
            unsafe {
                let mut args = (*index_map, args.on_device());
                args.1.each_scatter(&mut Clear);
                grid.stride(own_items(), |at| {
                    if let Some((at, _)) = args.1.place(at, [1, 1]) {
                        body::run(&args, body, Mode::Device, index_map.index(true, at), 1, 1, NOWHERE);
                    }
                });
                return args.1.each_scatter(&mut Merge);
            }
        }
        let block = simt::block_index_in_any_order();
        let item = block.wrapping_mul(simt::block_size()).wrapping_add(simt::thread_index());
        let is_small = simt::is_small(const { small(P::Index::RANK) });
        let locate = || if is_small { grid.locate_rows::<P::Index>(item) } else { grid.locate(item) };
        let Some((start, rows)) = (item < grid.items()).then(locate).flatten() else { return };
        // SAFETY: this is a thread of the launch of these arguments.
        let args = (*index_map, unsafe { args.on_device() });
        // SAFETY: the grid lies in the checked range.
        let Some((start, [rows, _])) = (unsafe { args.1.place(start, [rows, 1]) }) else { return };
        let index = |row: usize| {
            let below = |axis: usize| match P::Index::RANK {
                1 => row.wrapping_mul(FOLD as usize),
                rank if axis.wrapping_add(2) == rank => row,
                _ => 0,
            };
            index_map.index(true, Point::from_fn(|axis| start.axis(axis).wrapping_add(below(axis))))
        };
        if !is_small {
            // SAFETY: the grid lies in the checked range, and its items do not overlap.
            unsafe { body::run(&args, body, Mode::Device, index(0), 1, 1, NOWHERE) };
        } else if rows == ITEM_ROWS {
            // The opaque count leaves the unrolling to the device compiler, which knows whether the body is small.
            for row in 0..simt::opaque(ITEM_ROWS as u32) as usize {
                // SAFETY: as above, and the item has this row.
                unsafe { body::run(&args, body, Mode::Device, index(row), 1, 1, NOWHERE) };
            }
        } else {
            // The shifts hide the trip count. Unrolling this loop too would take registers from the one above.
            let (mut row, mut left) = (0_usize, 1_u32.wrapping_shl((rows as u32).wrapping_mul(2)) >> 1);
            while left > 1 {
                // SAFETY: as above.
                unsafe { body::run(&args, body, Mode::Device, index(row), 1, 1, NOWHERE) };
                (row, left) = (row.wrapping_add(1), left >> 2);
            }
        }
    }
}
