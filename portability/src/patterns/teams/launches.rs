//! The launches of teams. On a CPU a team is one thread, so they are the flat patterns with scratch memory added.

use std::alloc::Layout;

use einkorn_primitives::kernel::BLOCK;
use einkorn_primitives::simt::SHARED_ALIGN;
use einkorn_runtime::profile::Kind;
use einkorn_runtime::{ErrorKind, Host, Queue, Result, UseList, error};
use einkorn_views::{Bind, Jointly, Scratches};

use super::{ScratchSizes, Team, gpu, seat};
use crate::cpu::Shared;
use crate::launch::checked::{CheckedLaunch, IterationSpace};
use crate::launch::{Pattern, Sink, ViewResult};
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

    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<()> {
        let Self(room, body) = *self;
        // SAFETY: the caller keeps the arguments borrowed, and each partition has scratch of its own.
        with_scratch(host, label, checked.extent.count, room, |levels| unsafe {
            let body_of = |part| seat::<_, Jointly<A>, _, _, _>(room, None, false, levels(part), body);
            for_each::cpu::for_each(host, label, &league(*checked), body_of)
        })
    }

    unsafe fn on_gpu(
        &self,
        queue: &Queue,
        label: &str,
        uses: &dyn UseList,
        checked: CheckedLaunch<P, A>,
        _: ViewResult<()>,
    ) -> Result<()> {
        // SAFETY: the caller keeps borrowed what `uses` lists.
        unsafe { gpu::for_each(queue, label, uses, league(checked), self.0, self.1) }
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

    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        let Self(room, reducer, body) = *self;
        // SAFETY: the caller keeps the arguments borrowed, and each partition has scratch of its own.
        with_scratch(host, label, checked.extent.count, room, |levels| unsafe {
            let body_of = |part| seat::<_, Jointly<A>, _, _, _>(room, None, false, levels(part), body);
            reduce::cpu::reduce(host, label, &league(*checked), reducer, body_of)
        })
    }

    unsafe fn on_gpu(
        &self,
        queue: &Queue,
        label: &str,
        uses: &dyn UseList,
        checked: CheckedLaunch<P, A>,
        sink: O,
    ) -> Result<O::Output> {
        // SAFETY: the caller keeps borrowed what `uses` lists.
        unsafe { gpu::reduce(queue, label, uses, league(checked), self.0, sink, (self.1, self.2)) }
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

/// Calls `launch` with a function that gives the levels of scratch of each share, by its number.
fn with_scratch<C, T>(
    host: &Host,
    label: &str,
    teams: usize,
    ScratchSizes { bytes: [small, large], .. }: ScratchSizes<C>,
    launch: impl FnOnce(&(dyn Fn(usize) -> [*mut u8; 2] + Sync)) -> Result<T>,
) -> Result<T> {
    let bytes = (small + large) * host.partitions(teams);
    let layout = Layout::from_size_align(bytes, SHARED_ALIGN).expect("the room was checked");
    let lacking = || {
        error(
            ErrorKind::OutOfMemory,
            format_args!("there is no memory for the {bytes} bytes of scratch of kernel {label:?}"),
        )
    };
    let memory = (bytes > 0).then(|| host.workspace(layout).ok_or_else(lacking)).transpose()?;
    let start = Shared(
        memory.as_ref().map_or(std::ptr::without_provenance_mut(SHARED_ALIGN), |memory| memory.start()),
    );
    launch(&|part| [0, small].map(|level| start.get().wrapping_add(part * (small + large) + level)))
}
