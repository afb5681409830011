//! The launches of teams. On a CPU a team is one thread, so they are the flat patterns with scratch memory added.

use std::alloc::Layout;

use einkorn_primitives::kernel::BLOCK;
use einkorn_primitives::tuning::cpu::PAGE_BYTES;
use einkorn_runtime::profile::Kind;
use einkorn_runtime::{ErrorKind, Host, Launch, Result, error};
use einkorn_views::{Bind, Jointly, Scratches};

use super::{ScratchSizes, Team, gpu, team_kernel};
use crate::cpu::Shared;
use crate::gpu::{ThreadMap, enqueue};
use crate::launch::checked::{CheckedLaunch, IterationSpace};
use crate::launch::{Pattern, Sink, ViewResult};
use crate::patterns::reduce::across_blocks::AcrossBlocks;
use crate::patterns::{for_each, reduce};
use crate::{Plain, Policy, Reduction};

/// The scratch and the closure of `team_for`.
#[derive(Clone, Copy)]
pub(super) struct TeamFor<C, F>(pub ScratchSizes<C>, pub F);

impl<P: Policy, A: Bind<P::Index>, C: Scratches, F> Pattern<P, A, (), ViewResult<()>> for TeamFor<C, F>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Joint<'k>, C::Parts<'k>) + Plain + 'static,
{
    const KIND: Kind = Kind::For;
    type Kernel = gpu::ForEach<P, Jointly<A>, C, F>;

    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<()> {
        let Self(sizes, body) = *self;
        // SAFETY: the caller keeps the arguments borrowed, and each partition has scratch of its own.
        with_scratch(host, label, checked.extent.count, sizes, |levels| unsafe {
            let body_of =
                |part| team_kernel::<_, Jointly<A>, _, _, _>(sizes, None, false, levels(part), body);
            for_each::cpu::for_each(host, label, &league(*checked), body_of)
        })
    }

    unsafe fn on_gpu(
        &self,
        mut launch: Launch<'_>,
        _: &str,
        checked: CheckedLaunch<P, A>,
        _: ViewResult<()>,
    ) -> Result<()> {
        if checked.extent.count == 0 {
            return launch.skip();
        }
        let mut checked = league(checked);
        let shape = gpu::arrange(&mut launch, &mut checked, &self.0, false)?;
        let large = if C::HAS[1] { launch.workspace(shape.large)? } else { std::ptr::null_mut() };
        let max_blocks = if Self::Kernel::STRIDES { shape.blocks } else { u32::MAX };
        // SAFETY: the caller prepared the launch for this kernel and these arguments.
        gpu::cover(&checked, self.0, large, |league| unsafe {
            enqueue::<Self::Kernel>(&mut launch, league.grid.items().min(max_blocks), &league, &self.1)
        })
    }
}

/// The scratch, the reducer and the closure of `team_reduce`.
#[derive(Clone, Copy)]
pub(super) struct TeamReduce<C, R, F>(pub ScratchSizes<C>, pub R, pub F);

impl<P: Policy, A: Bind<P::Index>, T: Copy + Send + 'static, O: Sink<T>, S: 'static, C: Scratches, R, F>
    Pattern<P, A, T, O, S> for TeamReduce<C, R, F>
where
    R: Reduction<T, S>,
    F: for<'k> Fn(&mut Team, P::Index, A::Joint<'k>, C::Parts<'k>) -> T + Plain + 'static,
{
    const KIND: Kind = Kind::Reduce;
    type Kernel = gpu::Reduce<P, Jointly<A>, C, R, T, S, F, O>;

    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        let Self(sizes, reducer, body) = *self;
        // SAFETY: the caller keeps the arguments borrowed, and each partition has scratch of its own.
        with_scratch(host, label, checked.extent.count, sizes, |levels| unsafe {
            let body_of =
                |part| team_kernel::<_, Jointly<A>, _, _, _>(sizes, None, false, levels(part), body);
            reduce::cpu::reduce(host, label, &league(*checked), reducer, body_of)
        })
    }

    unsafe fn on_gpu(
        &self,
        mut launch: Launch<'_>,
        label: &str,
        checked: CheckedLaunch<P, A>,
        sink: O,
    ) -> Result<O::Output> {
        let mut checked = league(checked);
        let gpu::Shape { threads, blocks, large } = gpu::arrange(&mut launch, &mut checked, &self.0, true)?;
        let max_blocks = AcrossBlocks::<R, T, S, O>::limit(blocks, threads);
        let queue = |launch: &mut Launch<'_>, sink| {
            let (mut across, large) = AcrossBlocks::new(launch, label, [max_blocks, threads], large, sink)?;
            gpu::cover(&checked, self.0, large, |league| {
                let (args, blocks) = ((league, across), league.grid.items().min(max_blocks));
                across.continues = true;
                // SAFETY: the caller prepared the launch for this kernel and these arguments.
                unsafe { enqueue::<Self::Kernel>(launch, blocks, &args, &(self.1, self.2)) }
            })
        };
        // SAFETY: the last block of each kernel delivers the total.
        unsafe { sink.collect(&mut launch, queue) }
    }
}

/// The same launch, with a team for each index.
#[inline]
fn league<P: Policy, A>(
    CheckedLaunch { extent, index_map, args }: CheckedLaunch<P, A>,
) -> CheckedLaunch<P, Jointly<A>> {
    let extent = IterationSpace { work: extent.count.saturating_mul(BLOCK as usize), ..extent };
    CheckedLaunch { extent, index_map: index_map.for_teams(), args: Jointly(args) }
}

/// Allocates a CPU's scratch, and calls `launch` with a function that gives each partition's two levels of it.
fn with_scratch<C, T>(
    host: &Host,
    label: &str,
    teams: usize,
    ScratchSizes { bytes: [small, large], .. }: ScratchSizes<C>,
    launch: impl FnOnce(&(dyn Fn(usize) -> [*mut u8; 2] + Sync)) -> Result<T>,
) -> Result<T> {
    let stride = (small + large).next_multiple_of(PAGE_BYTES);
    let bytes = stride * host.partitions(teams);
    let layout = Layout::from_size_align(bytes, PAGE_BYTES).expect("the room was checked");
    let lacking = || {
        error(
            ErrorKind::OutOfMemory,
            format_args!("there is no memory for the {bytes} bytes of scratch of kernel {label:?}"),
        )
    };
    let memory = (bytes > 0).then(|| host.workspace(layout).ok_or_else(lacking)).transpose()?;
    let start =
        Shared(memory.as_ref().map_or(std::ptr::without_provenance_mut(PAGE_BYTES), |memory| memory.start()));
    launch(&|part| [0, small].map(|level| start.get().wrapping_add(part * stride + level)))
}
