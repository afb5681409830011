//! The patterns on a CPU: each thread runs plain loops over a contiguous share of the iterations.

mod reduce;
mod scatter;

use einkorn_primitives::Mode;
use einkorn_runtime::{Host, Result, share};
use einkorn_views::{Bind, Point};

use crate::body::{self, NOWHERE};
use crate::domain::Patch;
use crate::patterns::Job;
pub(crate) use reduce::reduce;
use scatter::Routed;

/// Raw arguments or addresses that the threads of one launch use without a race.
struct Shared<T>(T);

// SAFETY: sharing the bytes is harmless; each `unsafe` use of them says why it does not race.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// A method, so that a closure captures the wrapper and not its field.
    #[inline(always)]
    fn get(&self) -> &T {
        &self.0
    }
}

/// Calls the iterations of a share, between what its scatters need before and after.
type Around<'a> = &'a (dyn Fn(usize, &dyn Fn()) + Sync);

fn mode(shares: usize) -> Mode {
    if shares > 1 { Mode::Threads } else { Mode::Serial }
}

/// # Safety
///
/// `job` was checked against `args`, which stay valid during the call.
pub(crate) unsafe fn for_each<I: Point, A: Bind<I>, F>(
    host: &Host,
    job: &Job<'_>,
    args: A,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(I, A::Item<'k>) + Copy + Sync,
{
    let shares = host.shares(job.count);
    let routed = Routed::new(host, job, shares, args);
    // SAFETY: the caller's promise. The patches cover each index once, and each share runs once.
    unsafe {
        let run = |part, patch: &Patch| {
            let start = I::from_trailing(&patch.start);
            body::run(&routed.of_share(part), &body, mode(shares), start, patch.rows, patch.columns, NOWHERE);
        };
        each_patch(host, job, shares, &|part, iterations| routed.run(part, iterations), &run)?;
        routed.merge(host, job)
    }
}

fn each_patch(
    host: &Host,
    job: &Job<'_>,
    shares: usize,
    around: Around<'_>,
    run: &(dyn Fn(usize, &Patch) + Sync),
) -> Result<()> {
    let (domain, count) = (job.domain, job.count);
    let work = move |part| {
        around(part, &|| {
            let mut walk = domain.walk(share(count, shares, part));
            while let Some(patch) = walk.next_patch(usize::MAX) {
                run(part, &patch);
            }
        });
    };
    host.launch(job.label, job.buffers, shares, &work, &|| ())
}
