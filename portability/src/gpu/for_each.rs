//! `parallel_for`: one lane for each item, or for several if the blocks keep copies of a scatter's view.

use std::marker::PhantomData;

use einkorn_primitives::kernel::{BLOCK, Kernel};
use einkorn_primitives::{Mode, lane};
use einkorn_runtime::{Queue, Result};
use einkorn_views::{Bind, Point};

use super::grid::{Grid, ITEM_ROWS, Plan};
use super::scatter::{self, Clear, Merge};
use crate::Policy;
use crate::body::{self, NOWHERE};
use crate::patterns::Job;

/// Items grow only while they still fill the device this many times, which keeps the last, partly
/// empty, round of blocks a small part of the whole.
const ROUNDS: usize = 8;

struct ForEach<I, A, F>(PhantomData<(I, A, F)>);

impl<I: Point, A: Bind<I>, F> Kernel for ForEach<I, A, F>
where
    F: for<'k> Fn(I, A::Item<'k>) + Copy + 'static,
{
    type Args = (Grid, A);
    type Captures = F;
    type Body = F;

    #[inline(always)]
    unsafe fn lane((grid, args): &Self::Args, body: &F) {
        if const { A::SCATTERS } {
            // SAFETY: as below, with items of one row. Every lane takes both steps.
            unsafe {
                let mut args = args.on_device();
                args.each_scatter(&mut Clear);
                grid.stride(|index| body::run(&args, body, Mode::Device, index, 1, 1, NOWHERE));
                return args.each_scatter(&mut Merge);
            }
        }
        let item = lane::block().wrapping_mul(BLOCK).wrapping_add(lane::thread());
        let Some((start, rows)) = (item < grid.items).then(|| grid.locate::<I>(item)).flatten() else {
            return;
        };
        // SAFETY: the grid lies in a domain that was checked, and its items do not overlap.
        unsafe {
            let args = args.on_device();
            if I::RANK > 1 && rows == ITEM_ROWS {
                // Unrolled by the device compiler, if the body is small, and not before.
                for row in 0..lane::opaque(ITEM_ROWS as u32) as usize {
                    body::run(&args, body, Mode::Device, start.moved(row, 0), 1, 1, NOWHERE);
                }
            } else {
                body::run(&args, body, Mode::Device, start, rows, 1, NOWHERE);
            }
        }
    }
}

/// # Safety
///
/// `job` was checked against `args`, which are valid for a launch that is queued now.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, F>(
    queue: &Queue,
    job: &Job<'_>,
    mut args: A,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy + 'static,
{
    let kernel = P::descriptor::<ForEach<P::Index, A, F>, false>();
    let mut launch = queue.prepare(job.label, job.buffers, kernel)?;
    if job.count == 0 {
        return Ok(());
    }
    let routed = scatter::route(&mut launch, &mut args, job.count, 0)?;
    let max_blocks = if routed.has_copies { routed.resident_blocks } else { u32::MAX };
    let enough_items =
        if A::SCATTERS { usize::MAX } else { routed.resident_blocks as usize * BLOCK as usize * ROUNDS };
    Grid::cover(&job.domain, Plan { rank: P::Index::RANK, enough_items }, &mut |grid| {
        let args = (*grid, args);
        // SAFETY: the caller's promise, and these are the kernel's parameter types.
        unsafe {
            launch.enqueue(grid.blocks().min(max_blocks), (&raw const args).cast(), (&raw const body).cast())
        }
    })
}
