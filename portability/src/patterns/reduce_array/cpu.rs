//! The iterations of an array's reduction on the CPU: each worker has an equal run of them.

use einkorn_runtime::{Host, Result, share};
use einkorn_views::Bind;

use crate::Policy;
use crate::cpu::mode;
use crate::launch::checked::Job;
use crate::patterns::for_each::cpu::run_patch;
use crate::patterns::scatter::cpu::Routed;

/// Runs the iterations of each worker in order, with the closure that `body_of` gives for its number.
///
/// # Safety
///
/// The job's arguments stay valid during the call.
pub(crate) unsafe fn accumulate<P: Policy, A: Bind<P::Index>, F>(
    host: &Host,
    label: &str,
    job: &Job<P, A>,
    workers: usize,
    body_of: impl Fn(usize) -> F + Sync,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    let (domain, indexer, shares) = (job.extent.domain, job.indexer, job.extent.shares(host, workers));
    let routed = Routed::new(host, job.extent.work, shares, job.args);
    // SAFETY: the caller's promise. The workers cover each index once, and each share runs once.
    unsafe {
        let iterations = |part: usize| {
            for worker in share(workers, shares, part) {
                let (args, body) = ((indexer, routed.of_share(part)), body_of(worker));
                let mut walk = domain.walk(share(domain.units(), workers, worker));
                while let Some(patch) = walk.next_patch() {
                    run_patch(&args, || body, mode(shares), &patch);
                }
            }
        };
        host.launch(label, shares, &|part| routed.run(part, &|| iterations(part)), &|| ())?;
        routed.merge(host, label)
    }
}
