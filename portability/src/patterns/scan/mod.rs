//! `parallel_scan`.

mod cpu;
mod gpu;

use einkorn_runtime::profile::Kind;
use einkorn_runtime::{Host, Queue, Result, UseList};
use einkorn_views::{Bind, Int};

use crate::launch::checked::CheckedLaunch;
use crate::launch::{Pattern, Sink};
use crate::{Associative, Plain, Policy};

/// What a scan has combined at one index, from its start value on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefix<T> {
    /// The terms before this index.
    pub exclusive: T,
    /// Those, and this index's own.
    pub inclusive: T,
}

/// The user's part of a scan.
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

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<T> {
        // SAFETY: an `Int` has rank one, and the caller keeps the arguments borrowed.
        unsafe { cpu::scan(host, label, checked, *self) }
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
        // SAFETY: an `Int` has rank one, and the caller keeps borrowed what `uses` lists.
        unsafe { gpu::scan(queue, label, uses, checked, sink, *self) }
    }
}
