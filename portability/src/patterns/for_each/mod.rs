//! `parallel_for`.

pub(crate) mod cpu;
mod gpu;

use std::marker::PhantomData;

use einkorn_primitives::kernel::Kernel;
use einkorn_primitives::tuning::gpu::ITEM_ROWS;
use einkorn_runtime::profile::Kind;
use einkorn_runtime::{ExecutionSpace, Host, Launch, Result};
use einkorn_views::{Arg, Bind, Item};

use super::scatter;
use crate::gpu::{ThreadMap, enqueue};
use crate::launch::checked::CheckedLaunch;
use crate::launch::{self, Pattern, ViewResult};
use crate::{Plain, Policy};

/// Launches `body`. `Name` is the user's closure, which `body` is or calls, and after which the kernel is named.
#[inline]
pub(super) fn launch<P: Policy, A: Arg<Raw: Bind<P::Index>>, F, Name: Copy + 'static>(
    space: &ExecutionSpace,
    label: &str,
    policy: &P,
    args: A,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, Item<'k, A>) + Plain + 'static,
{
    launch::run(
        space,
        label,
        policy,
        (args, ()).borrow_views()?,
        ViewResult,
        &ForEach(body, PhantomData::<Name>),
    )
}

#[derive(Clone, Copy)]
struct ForEach<F, Name>(F, PhantomData<Name>);

impl<P: Policy, A: Bind<P::Index>, F, Name: Copy + 'static> Pattern<P, A, (), ViewResult<()>>
    for ForEach<F, Name>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Plain + 'static,
{
    const KIND: Kind = Kind::For;
    type Kernel = gpu::ForEach<P, A, F, Name>;

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<()> {
        let body = self.0;
        // SAFETY: the caller keeps the arguments borrowed.
        unsafe { cpu::for_each(host, label, checked, move |_| body) }
    }

    #[inline]
    unsafe fn on_gpu(
        &self,
        mut launch: Launch<'_>,
        _: &str,
        checked: CheckedLaunch<P, A>,
        _: ViewResult<()>,
    ) -> Result<()> {
        let CheckedLaunch { extent, index_map, mut args } = checked;
        if extent.count == 0 {
            return launch.skip();
        }
        let block = Self::Kernel::TUNING.block;
        let (mut max_blocks, mut enough_items) = (u32::MAX, usize::MAX);
        if A::SCATTERS {
            let routed = scatter::gpu::route(&mut launch, &mut args, extent.count, block, 0)?;
            if routed.has_copies {
                max_blocks = routed.resident_blocks;
            }
        } else if !launch.is_long() && extent.count >= block as usize * ITEM_ROWS {
            // Threads take several iterations each if there are still enough threads to fill the device.
            enough_items = launch.reserve_shared(0)? as usize * block as usize;
        }
        if !A::SCATTERS {
            // SAFETY: the threads do not work together.
            unsafe { launch.may_overlap() };
        }
        P::ThreadMap::cover(&extent.domain, enough_items, &mut |grid| {
            let blocks = grid.items().div_ceil(block).min(max_blocks);
            // SAFETY: the caller prepared the launch for this kernel and these arguments.
            unsafe { enqueue::<Self::Kernel>(&mut launch, blocks, &(*grid, index_map, args), &self.0) }
        })
    }
}
