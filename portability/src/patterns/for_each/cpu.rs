//! `parallel_for` on a CPU.

use einkorn_primitives::Mode;
use einkorn_primitives::tuning::cpu::MAX_LANES;
use einkorn_runtime::{Host, Result};
use einkorn_views::Bind;

use crate::Policy;
use crate::cpu::vectors::{Rounding, input, may_stream, streaming};
use crate::cpu::{Around, Scheduler, mode};
use crate::launch::body::{self, NOWHERE};
use crate::launch::checked::{CheckedLaunch, IterationSpace};
use crate::launch::domain::{COLUMNS, Rectangle};
use crate::launch::index_map::{IndexMap, trailing};
use crate::patterns::scatter::cpu::Routed;

/// Runs all iterations. `body_of` gives the closure for each partition, by its number.
///
/// # Safety
///
/// The launch's arguments stay borrowed during the call.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, F>(
    host: &Host,
    label: &str,
    checked: &CheckedLaunch<P, A>,
    body_of: impl Fn(usize) -> F + Sync,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    let (partitions, index_map) =
        (checked.extent.partitions(host, checked.extent.domain.units()), checked.index_map);
    let routed = Routed::new(host, checked.extent.work, partitions, checked.args);
    let streamed = checked.extent.count;
    // SAFETY: the arguments are borrowed. The rectangles cover each index once, and each partition runs once.
    unsafe {
        let run = |part, rectangle: &Rectangle| {
            run_rectangle::<P, _, _, _>(
                &(index_map, routed.of_partition(part)),
                || body_of(part),
                mode(partitions),
                streamed,
                rectangle,
            );
        };
        each_rectangle(
            host,
            label,
            &checked.extent,
            partitions,
            &|part, iterations| routed.run(part, iterations),
            &run,
        )?;
        routed.merge(host, label)
    }
}

/// Runs the iterations of a rectangle. `body` makes the closure next to its loop, so that the optimiser sees its
/// constants. `streamed` is the launch's number of iterations, or zero if its output must stay in the caches.
///
/// # Safety
///
/// Each index of the rectangle may be bound.
#[inline(always)]
pub(crate) unsafe fn run_rectangle<K: Rounding, P: Policy, A: Bind<P::Index>, F>(
    args: &(IndexMap<P, A>, A),
    body: impl FnOnce() -> F,
    mode: Mode,
    streamed: usize,
    rectangle: &Rectangle,
) where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy,
{
    body::widest::<K, _>(
        #[inline(always)]
        || {
            streaming(
                if const { A::IS_DISJOINT } { streamed } else { 0 },
                #[inline(always)]
                || {
                    let (start, args) = (
                        args.0.index(false, trailing(&rectangle.start)),
                        (args.0, args.1.mark_inputs(input)),
                    );
                    // SAFETY: the caller may bind each index of the rectangle.
                    unsafe {
                        if let Some((start, [rows, columns])) =
                            args.1.place(start, [rectangle.rows, rectangle.columns])
                        {
                            body::run(&args, &body(), mode, start, rows, columns, NOWHERE);
                        }
                    }
                },
            );
        },
    );
}

fn each_rectangle(
    host: &Host,
    label: &str,
    extent: &IterationSpace,
    partitions: usize,
    around: Around<'_>,
    run: &(dyn Fn(usize, &Rectangle) + Sync),
) -> Result<()> {
    let (domain, scheduler) = (extent.domain, Scheduler::new(extent, extent.domain.units(), partitions));
    let is_large = may_stream(extent.count);
    let work = move |part| {
        around(part, &|| {
            scheduler.for_each_chunk(part, |units| {
                let mut walk = domain.walk(units);
                while let Some(rectangle) = &mut walk.next_rectangle() {
                    // Only aligned vectors can be stored past the caches, so a long row starts with the few that lead there.
                    let head = rectangle.start[COLUMNS].wrapping_neg() % MAX_LANES as usize;
                    if is_large && rectangle.rows == 1 && (1..rectangle.columns).contains(&head) {
                        run(part, &Rectangle { columns: head, ..*rectangle });
                        (rectangle.start[COLUMNS], rectangle.columns) =
                            (rectangle.start[COLUMNS].wrapping_add(head), rectangle.columns - head);
                    }
                    run(part, rectangle);
                }
            });
        });
    };
    host.launch(label, partitions, &work, &|| ())
}
