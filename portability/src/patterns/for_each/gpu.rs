//! `parallel_for`: one lane for each item of a few iterations, or for several if the blocks keep copies of a scatter's view.

use std::marker::PhantomData;

use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::tuning::gpu::{ITEM_ROWS, SMALL_LOOP_INSTRUCTIONS};
use einkorn_primitives::{Mode, simt};
use einkorn_runtime::{Queue, Result, UseList};
use einkorn_views::{Bind, Point};

use crate::Policy;
use crate::gpu::grid::{FOLD, Plan, ThreadMap, first_item, own_items};
use crate::launch::body::{self, NOWHERE};
use crate::launch::checked::CheckedLaunch;
use crate::launch::index_map::IndexMap;
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};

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
struct ForEach<P, A, F, Name>(PhantomData<(P, A, F, Name)>);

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
        Tuning { block: P::ThreadMap::LANES, ..P::TUNING }
    };

    #[inline(always)]
    unsafe fn run_thread((grid, index_map, args): &Self::Args, body: &F) {
        if const { A::SCATTERS } {
            // SAFETY: as below, with items of one row. Every lane takes both steps.
            unsafe {
                let mut args = (*index_map, args.on_device());
                args.1.each_scatter(&mut Clear);
                grid.stride(own_items(), |at| {
                    body::run(&args, body, Mode::Device, index_map.index(true, at), 1, 1, NOWHERE)
                });
                return args.1.each_scatter(&mut Merge);
            }
        }
        let item = first_item();
        let is_small = simt::is_small(const { small(P::Index::RANK) });
        let locate = || if is_small { grid.locate_rows::<P::Index>(item) } else { grid.locate(item) };
        let Some((start, rows)) = (item < grid.items()).then(locate).flatten() else { return };
        // SAFETY: the grid lies in a domain that was checked, and its items do not overlap.
        unsafe {
            let args = (*index_map, args.on_device());
            let index = |row: usize| {
                let below = |axis: usize| match P::Index::RANK {
                    1 => row.wrapping_mul(FOLD as usize),
                    rank => {
                        if axis.wrapping_add(2) == rank {
                            row
                        } else {
                            0
                        }
                    }
                };
                index_map.index(true, Point::from_fn(|axis| start.axis(axis).wrapping_add(below(axis))))
            };
            if !is_small {
                body::run(&args, body, Mode::Device, index(0), 1, 1, NOWHERE);
            } else if rows == ITEM_ROWS {
                // Unrolled by the device compiler, if the body is small, and not before.
                for row in 0..simt::opaque(ITEM_ROWS as u32) as usize {
                    body::run(&args, body, Mode::Device, index(row), 1, 1, NOWHERE);
                }
            } else {
                // The optimiser cannot count these rounds. Unrolling them would cost the loop above its registers.
                let (mut row, mut left) = (0_usize, 1_u32.wrapping_shl((rows as u32).wrapping_mul(2)) >> 1);
                while left > 1 {
                    body::run(&args, body, Mode::Device, index(row), 1, 1, NOWHERE);
                    (row, left) = (row.wrapping_add(1), left >> 2);
                }
            }
        }
    }
}

/// # Safety
///
/// `uses` describes the job's arguments, which are valid for a launch that is queued now.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, F, Name: 'static>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    CheckedLaunch { extent, index_map, mut args }: CheckedLaunch<P, A>,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy + 'static,
{
    let mut launch = queue.prepare(label, uses, P::descriptor::<ForEach<P, A, F, Name>>())?;
    if extent.count == 0 {
        return launch.skip();
    }
    let block = ForEach::<P, A, F, Name>::TUNING.block;
    let (mut max_blocks, mut enough_items) = (u32::MAX, usize::MAX);
    if A::SCATTERS {
        let routed = scatter::route(&mut launch, &mut args, extent.count, block, 0)?;
        if routed.has_copies {
            max_blocks = routed.resident_blocks;
        }
    } else if !launch.is_long() && extent.count >= block as usize * ITEM_ROWS {
        // Items grow as soon as they still fill the device.
        enough_items = launch.reserve_shared(0)? as usize * block as usize;
    }
    P::ThreadMap::cover(&extent.domain, Plan { enough_items }, &mut |grid| {
        let (blocks, args) = (grid.items().div_ceil(block).min(max_blocks), (*grid, index_map, args));
        // SAFETY: the caller's promise, and these are the kernel's parameter types.
        unsafe { launch.enqueue(blocks, (&raw const args).cast(), (&raw const body).cast()) }
    })
}
