//! `parallel_reduce`. The operations that it combines values with are in [`reduction`](crate::reduction).

pub(crate) mod across_blocks;
mod block_spill;
pub(crate) mod cpu;
mod gpu;
mod planes;
mod tree;

use std::alloc::Layout;

use einkorn_primitives::tuning::gpu::SINGLE_BLOCK_TERMS;
use einkorn_runtime::profile::Kind;
use einkorn_runtime::{Host, Launch, Result};
use einkorn_views::{Bind, Point};

use super::scatter;
use crate::gpu::{ThreadMap, enqueue};
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::Domain;
use crate::launch::{Pattern, Sink};
use crate::{Plain, Policy, Reduction};
use across_blocks::{AcrossBlocks, blocks_for};
use block_spill::BlockSpill;

/// The reducer and the closure of a launch.
#[derive(Clone, Copy)]
pub(super) struct Reduce<R, F>(pub R, pub F);

impl<P: Policy, A: Bind<P::Index>, T: Copy + Send + 'static, O: Sink<T>, S: 'static, R, F>
    Pattern<P, A, T, O, S> for Reduce<R, F>
where
    R: Reduction<T, S>,
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Plain + 'static,
{
    const KIND: Kind = Kind::Reduce;
    type Kernel = gpu::Reduce<P, A, R, T, S, F, O>;

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        // SAFETY: the caller keeps the arguments borrowed.
        unsafe { cpu::reduce(host, label, checked, self.0, |_| self.1) }
    }

    #[inline]
    unsafe fn on_gpu(
        &self,
        mut launch: Launch<'_>,
        label: &str,
        checked: CheckedLaunch<P, A>,
        sink: O,
    ) -> Result<O::Output> {
        let CheckedLaunch { extent, index_map, mut args } = checked;
        let (block, is_empty) = (P::TUNING.block, extent.count == 0);
        let global_tree = if gpu::tree_is_shared::<R::Partial>(block) { 0 } else { block };
        let shared_bytes = gpu::tree_end::<R::Partial>(block) + BlockSpill::<R, T, S>::BYTES;
        let routed = scatter::gpu::route(&mut launch, &mut args, extent.count, block, shared_bytes)?;
        let is_tiny =
            R::SPILL == 0 && !launch.is_long() && extent.count <= SINGLE_BLOCK_TERMS * block as usize;
        let wanted = if is_tiny { 1 } else { blocks_for(extent.count, block, routed.resident_blocks) };
        let max_blocks = AcrossBlocks::<R, T, S, O>::limit(wanted, global_tree);
        // Only a small kernel has the code for items of several rows, and a kernel that is not small is long.
        let has_rows = P::Index::RANK > 1 && !launch.is_long();
        let enough_items = if has_rows { max_blocks as usize * block as usize } else { usize::MAX };
        let queue = |launch: &mut Launch<'_>, sink| {
            let (mut across, _) =
                AcrossBlocks::new(launch, label, [max_blocks, global_tree], Layout::new::<()>(), sink)?;
            P::ThreadMap::cover(
                if is_empty { &Domain::POINT } else { &extent.domain },
                enough_items,
                &mut |grid| {
                    let (args, blocks) =
                        ((*grid, index_map, args, across, is_empty), grid.items().div_ceil(block));
                    across.continues = true;
                    // SAFETY: the caller prepared the launch for this kernel and these arguments.
                    unsafe {
                        enqueue::<Self::Kernel>(launch, blocks.min(max_blocks), &args, &(self.0, self.1))
                    }
                },
            )
        };
        // SAFETY: the last block of each kernel delivers the total.
        unsafe { sink.collect(&mut launch, queue) }
    }
}
