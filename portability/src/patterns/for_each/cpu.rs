//! `parallel_for` on a CPU.

use einkorn_primitives::Mode;
use einkorn_runtime::{Host, Result};
use einkorn_views::Bind;

use crate::Policy;
use crate::cpu::{Around, Dealer, mode};
use crate::launch::body::{self, NOWHERE};
use crate::launch::checked::{Extent, Job};
use crate::launch::domain::Patch;
use crate::launch::index_map::{Indexer, trailing};
use crate::patterns::scatter::cpu::Routed;

/// `body_of` gives the closure for each share, by its number.
///
/// # Safety
///
/// The job's arguments stay valid during the call.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, F>(
    host: &Host,
    label: &str,
    job: &Job<P, A>,
    body_of: impl Fn(usize) -> F + Sync,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    let (shares, indexer) = (job.extent.shares(host, job.extent.domain.units()), job.indexer);
    let routed = Routed::new(host, job.extent.work, shares, job.args);
    // SAFETY: the caller's promise. The patches cover each index once, and each share runs once.
    unsafe {
        let run = |part, patch: &Patch| {
            run_patch(&(indexer, routed.of_share(part)), || body_of(part), mode(shares), patch);
        };
        each_patch(host, label, &job.extent, shares, &|part, iterations| routed.run(part, iterations), &run)?;
        routed.merge(host, label)
    }
}

/// The closure is made beside its loop, which then knows what is constant in it.
///
/// # Safety
///
/// Each index of the patch may be bound.
#[inline(always)]
pub(crate) unsafe fn run_patch<P: Policy, A: Bind<P::Index>, F>(
    args: &(Indexer<P, A>, A),
    body: impl FnOnce() -> F,
    mode: Mode,
    patch: &Patch,
) where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    body::widest::<P, _>(
        #[inline(always)]
        || {
            let start = args.0.index(false, trailing(&patch.start));
            // SAFETY: the caller's promise.
            unsafe { body::run(args, &body(), mode, start, patch.rows, patch.columns, NOWHERE) }
        },
    );
}

fn each_patch(
    host: &Host,
    label: &str,
    extent: &Extent,
    shares: usize,
    around: Around<'_>,
    run: &(dyn Fn(usize, &Patch) + Sync),
) -> Result<()> {
    let (domain, dealer) = (extent.domain, Dealer::new(extent, extent.domain.units(), shares));
    let work = move |part| {
        around(part, &|| {
            dealer.deal(part, |units| {
                let mut walk = domain.walk(units);
                while let Some(patch) = walk.next_patch() {
                    run(part, &patch);
                }
            });
        });
    };
    host.launch(label, shares, &work, &|| ())
}
