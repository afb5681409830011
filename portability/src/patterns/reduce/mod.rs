//! `parallel_reduce`. The operations that it combines values with are in [`reduction`](crate::reduction).

pub(crate) mod across_blocks;
pub(crate) mod cpu;
mod gpu;

use einkorn_runtime::profile::Kind;
use einkorn_runtime::{Host, Queue, Result, UseList};
use einkorn_views::Bind;

use crate::launch::checked::CheckedLaunch;
use crate::launch::{Pattern, Sink};
use crate::{Plain, Policy, Reduction};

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

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        // SAFETY: the caller keeps the arguments borrowed.
        unsafe { cpu::reduce(host, label, checked, self.0, |_| self.1) }
    }

    #[inline]
    unsafe fn on_gpu(
        &self,
        queue: &Queue,
        label: &str,
        uses: &dyn UseList,
        checked: CheckedLaunch<P, A>,
        sink: O,
    ) -> Result<O::Output> {
        // SAFETY: the caller keeps borrowed what `uses` lists.
        unsafe { gpu::reduce(queue, label, uses, checked, sink, (self.0, self.1)) }
    }
}
