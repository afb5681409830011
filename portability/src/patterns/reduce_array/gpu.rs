//! The iterations of an array's reduction on a GPU: each worker is a lane, and they take the items in turn.

use std::marker::PhantomData;

use einkorn_atomics::Element;
use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::{Mode, memory};
use einkorn_runtime::{Queue, Result, UseList};
use einkorn_views::Bind;

use crate::gpu::grid::{Plan, ThreadMap, first_item};
use crate::launch::body::{self, NOWHERE};
use crate::launch::checked::CheckedLaunch;
use crate::launch::index_map::IndexMap;
use crate::patterns::reduce_array::totals::{Copies, Place, Totals, lend};
use crate::patterns::scatter::gpu::{self as scatter, Clear, Merge};
use crate::{Plain, Policy};

struct Accumulate<P, A, R, T, F>(PhantomData<(P, A, R, T, F)>);

impl<P: Policy, A: Bind<P::Index>, R: Copy + 'static, T: Element, F> Kernel for Accumulate<P, A, R, T, F>
where
    F: for<'k> Fn(P::Index, A::Item<'k>, Totals<'k, T, R>) + Plain + 'static,
{
    type Args = (P::ThreadMap, IndexMap<P, A>, A, Copies<T>);
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = P::TUNING;

    #[inline(always)]
    unsafe fn run_thread((grid, index_map, args, copies): &Self::Args, &(reducer, body): &Self::Captures) {
        // SAFETY: the grid lies in a domain that was checked, and each of its one-row items goes to one worker, which
        // has its copy to itself. Every lane takes both steps of the scatters.
        unsafe {
            let (mut args, worker) = ((*index_map, args.on_device()), first_item());
            let (Place { sum, terms, blocks }, global) =
                (copies.first, |at: *mut T| memory::global(at.cast()).cast());
            let terms = memory::global(terms.cast()).cast();
            let copies =
                Copies { first: Place { sum: global(sum), terms, blocks: blocks.map(global) }, ..*copies };
            let body = lend::<P::Index, A, T, R, F>(copies, worker as usize, reducer, body);
            args.1.each_scatter(&mut Clear);
            if worker < copies.workers as u32 {
                grid.stride([worker, copies.workers as u32], |at| {
                    body::run(&args, &body, Mode::Device, index_map.index(true, at), 1, 1, NOWHERE)
                });
            }
            args.1.each_scatter(&mut Merge);
        }
    }
}

/// # Safety
///
/// `uses` describes the job's arguments and the copies, which are valid for a launch that is queued now. There are
/// from one to 2^30 workers.
pub(crate) unsafe fn accumulate<P: Policy, A: Bind<P::Index>, R: Copy + 'static, T: Element, F>(
    queue: &Queue,
    label: &str,
    uses: &dyn UseList,
    CheckedLaunch { extent, index_map, mut args }: CheckedLaunch<P, A>,
    copies: Copies<T>,
    captures: (R, F),
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>, Totals<'k, T, R>) + Plain + 'static,
{
    let mut launch = queue.prepare(label, uses, P::descriptor::<Accumulate<P, A, R, T, F>>())?;
    if extent.count == 0 {
        return launch.skip();
    }
    scatter::route(&mut launch, &mut args, extent.count, P::TUNING.block, 0)?;
    let blocks = (copies.workers as u32).div_ceil(P::TUNING.block);
    P::ThreadMap::cover(&extent.domain, Plan { enough_items: usize::MAX }, &mut |grid| {
        let args = (*grid, index_map, args, copies);
        // SAFETY: the caller's promise, and these are the kernel's parameter types.
        unsafe { launch.enqueue(blocks, (&raw const args).cast(), (&raw const captures).cast()) }
    })
}
