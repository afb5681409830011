//! `parallel_scan`.

mod cpu;
mod gpu;

use std::alloc::Layout;

use einkorn_runtime::profile::Kind;
use einkorn_runtime::{Host, Launch, Result};
use einkorn_views::{Bind, Int};

use super::scatter;
use crate::gpu::look_back::{self, LookBack};
use crate::gpu::{RESERVED_BYTES, enqueue};
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::COLUMNS;
use crate::launch::{Pattern, Sink};
use crate::{Associative, Plain, Policy};
use gpu::{Range, Tile};

/// The most global memory for tiles that do not fit shared memory. It limits the number of blocks.
const SPILL_BYTES: usize = 256 << 20;

/// The results of a scan at one index, including its start value. [`parallel_scan`](crate::Patterns::parallel_scan) has
/// an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefix<T> {
    /// The terms before this index.
    pub exclusive: T,
    /// Those, and this index's own.
    pub inclusive: T,
}

/// The reducer, the start value and the two closures of a scan.
#[derive(Clone, Copy)]
pub(crate) struct ScanOps<R, T, F, G> {
    pub reducer: R,
    pub start: T,
    pub term: F,
    pub emit: G,
}

impl<P: Policy<Index: Int>, A: Bind<P::Index>, T: Copy + Send + 'static, O: Sink<T>, S: 'static, R, F, G>
    Pattern<P, A, T, O, S> for ScanOps<R, T, F, G>
where
    R: Associative<T, S>,
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Plain + 'static,
    G: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Plain + 'static,
{
    const KIND: Kind = Kind::Scan;
    type Kernel = gpu::Scan<P, A, R, T, S, F, G, O>;

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        // SAFETY: an `Int` has rank one, and the caller keeps the arguments borrowed.
        unsafe { cpu::scan(host, label, checked, *self) }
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
        let tiles = extent.count.div_ceil(Tile::<P, T>::LEN).max(1);
        let range = Range { first: extent.domain.start[COLUMNS], count: extent.count };
        let bytes = Tile::<P, T>::BYTES;
        let (shared, global) = if Tile::<P, T>::IS_SHARED { (bytes, 0) } else { (0, bytes) };
        let routed = scatter::gpu::route(
            &mut launch,
            &mut args,
            extent.count,
            P::TUNING.block,
            RESERVED_BYTES + shared,
        )?;
        let blocks = tiles.min(routed.resident_blocks as usize).min((SPILL_BYTES / global.max(1)).max(1));
        let kept = if launch.limits().has_progress {
            0
        } else {
            tiles.saturating_mul(Tile::<P, T>::LEN * size_of::<T>())
        };
        let spill = Layout::from_size_align(kept.saturating_add(blocks * global), align_of::<T>())
            .map_err(|_| look_back::too_large(label))?;
        let queue = |launch: &mut Launch<'_>, sink| {
            let (look_back, spill) = LookBack::new(launch, label, [tiles, R::WORDS], spill)?;
            // SAFETY: the caller prepared the launch for this kernel and these arguments. An `Int` has rank one.
            look_back.sweeps(launch).try_for_each(|sweep| unsafe {
                enqueue::<Self::Kernel>(
                    launch,
                    blocks as u32,
                    &(range, index_map, args, sweep, spill, sink),
                    self,
                )
            })
        };
        // SAFETY: the block with the last tile delivers the total.
        unsafe { sink.collect(&mut launch, queue) }
    }
}
