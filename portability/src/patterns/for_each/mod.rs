//! `parallel_for`.

pub(crate) mod cpu;
mod gpu;

use std::marker::PhantomData;

use einkorn_runtime::profile::Kind;
use einkorn_runtime::{ExecutionSpace, Host, Queue, Result, UseList};
use einkorn_views::{Arg, Bind, Item};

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

    #[inline]
    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<()> {
        let body = self.0;
        // SAFETY: the caller keeps the arguments borrowed.
        unsafe { cpu::for_each(host, label, checked, move |_| body) }
    }

    #[inline]
    unsafe fn on_gpu(
        &self,
        queue: &Queue,
        label: &str,
        uses: &dyn UseList,
        checked: CheckedLaunch<P, A>,
        _: ViewResult<()>,
    ) -> Result<()> {
        // SAFETY: the caller keeps borrowed what `uses` lists.
        unsafe { gpu::for_each::<P, A, F, Name>(queue, label, uses, checked, self.0) }
    }
}
