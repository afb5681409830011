//! The patterns on a CPU: each thread runs plain loops over its share of the iterations.

mod reduce;
mod scatter;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use einkorn_primitives::Mode;
use einkorn_runtime::{Host, Result, share};
use einkorn_views::Bind;

use crate::Policy;
use crate::body::{self, NOWHERE};
use crate::domain::Patch;
use crate::indexer::trailing;
use crate::job::{Extent, Job};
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

impl Extent {
    /// The threads that get at least a grain each.
    #[inline]
    fn shares(&self, host: &Host, at_most: usize) -> usize {
        host.shares(
            self.schedule.grain.map_or(at_most, |grain| (self.domain.units() / grain).max(1).min(at_most)),
        )
    }
}

/// Hands the numbers below `len` out to the shares.
struct Dealer {
    len: usize,
    shares: usize,
    /// How many a share takes at a time, if they are not dealt equally.
    portion: Option<usize>,
    taken: AtomicUsize,
}

impl Dealer {
    /// The numbers stand for equal parts of `extent`.
    #[inline]
    fn new(extent: &Extent, len: usize, shares: usize) -> Self {
        // Sixteen portions a thread even out most work, and cost little beside a launch.
        let portion = || match extent.schedule.grain {
            Some(grain) => grain.div_ceil((extent.domain.units() / len.max(1)).max(1)),
            None => (len / (16 * shares.max(1))).max(1),
        };
        Self { len, shares, portion: extent.schedule.is_dynamic.then(portion), taken: AtomicUsize::new(0) }
    }

    #[inline]
    fn deal(&self, part: usize, work: impl Fn(Range<usize>)) {
        let Some(portion) = self.portion else { return work(share(self.len, self.shares, part)) };
        while let Some(first) =
            self.taken.fetch_add(1, Ordering::Relaxed).checked_mul(portion).filter(|&first| first < self.len)
        {
            work(first..first.saturating_add(portion).min(self.len));
        }
    }
}

/// # Safety
///
/// The job's arguments stay valid during the call.
pub(crate) unsafe fn for_each<P: Policy, A: Bind<P::Index>, F>(
    host: &Host,
    label: &str,
    job: &Job<P, A>,
    body: F,
) -> Result<()>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) + Copy + Sync,
{
    let (shares, indexer) = (job.extent.shares(host, job.extent.domain.units()), job.indexer);
    let routed = Routed::new(host, job.extent.count, shares, job.args);
    // SAFETY: the caller's promise. The patches cover each index once, and each share runs once.
    unsafe {
        let run = |part, patch: &Patch| {
            let (args, start) =
                ((indexer, routed.of_share(part)), indexer.index(false, trailing(&patch.start)));
            body::run(&args, &body, mode(shares), start, patch.rows, patch.columns, NOWHERE);
        };
        each_patch(host, label, &job.extent, shares, &|part, iterations| routed.run(part, iterations), &run)?;
        routed.merge(host, label)
    }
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
                while let Some(patch) = walk.next_patch(usize::MAX) {
                    run(part, &patch);
                }
            });
        });
    };
    host.launch(label, shares, &work, &|| ())
}
