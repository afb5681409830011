//! The iterations of an array's reduction on the CPU: each worker has an equal run of them.

use einkorn_runtime::{Host, Result, partition};
use einkorn_views::Bind;

use crate::Policy;
use crate::cpu::mode;
use crate::cpu::vectors::InOrder;
use crate::launch::checked::CheckedLaunch;
use crate::patterns::for_each::cpu::run_rectangle;
use crate::patterns::scatter::cpu::Routed;

/// Runs the iterations of each worker in order, with the closure that `body_of` gives for its number.
///
/// # Safety
///
/// The launch's arguments stay borrowed during the call.
pub(crate) unsafe fn accumulate<P: Policy, A: Bind<P::Index>, F>(
    host: &Host,
    label: &str,
    checked: &CheckedLaunch<P, A>,
    workers: usize,
    body_of: impl Fn(usize) -> F + Sync,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    let (domain, index_map, partitions) =
        (checked.extent.domain, checked.index_map, checked.extent.partitions(host, workers));
    let routed = Routed::new(host, checked.extent.work, partitions, checked.args);
    // SAFETY: the arguments are borrowed. The workers cover each index once, and each partition runs once.
    unsafe {
        let iterations = |part: usize| {
            for worker in partition(workers, partitions, part) {
                let (args, body) = ((index_map, routed.of_partition(part)), body_of(worker));
                let mut walk = domain.walk(partition(domain.units(), workers, worker));
                while let Some(rectangle) = &walk.next_rectangle() {
                    run_rectangle::<InOrder<P>, _, _, _>(&args, || body, mode(partitions), 0, rectangle);
                }
            }
        };
        host.launch(label, partitions, &|part| routed.run(part, &|| iterations(part)), &|| ())?;
        routed.merge(host, label)
    }
}
