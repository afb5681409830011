//! A reduction to an array whose length is known at run time.
//!
//! Each *worker* adds its iterations into a private copy of the array. The number of workers depends only on the sizes,
//! and the copies are combined in a fixed order, so the result is reproducible. A total of floats counts its terms, and
//! adds them in [blocks](Blocks).

mod cpu;
mod gpu;
mod totals;

use einkorn_atomics::internal::may_round;
use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::tuning::{self, gpu::COPIES_PER_THREAD};
use einkorn_runtime::profile::Kind;
use einkorn_runtime::{ExecutionSpace, Host, Launch, Result, refuse_while_recording};
use einkorn_views::{Arg, Bind, Borrowed, Item, Layout, Native, NewView, Span, View};

use super::scatter;
use crate::cpu::Shared;
use crate::gpu::{ThreadMap, enqueue};
use crate::launch::checked::CheckedLaunch;
use crate::launch::{self, Pattern, ViewResult};
use crate::policy::beside;
use crate::reduction::{BLOCK_TERMS, Blocks, Single};
use crate::{Patterns, Plain, Policy, TeamPatterns, Teams};
pub use totals::Totals;
use totals::{Copies, Place, lend};

/// The most memory for the copies. Their blocks take up to three times as much again.
const COPIES_BYTES: usize = 256 << 20;

pub(crate) fn reduce<P, A, R, T, S, L, F>(
    space: &ExecutionSpace,
    label: &str,
    policy: P,
    args: A,
    reducer: R,
    result: &mut Span<T, 1, L>,
    body: F,
) -> Result<()>
where
    P: Policy,
    A: Arg<Raw: Bind<P::Index>>,
    R: Reducer<T, S>,
    T: Element,
    S: Shape,
    L: Layout,
    F: for<'k> Fn(P::Index, Item<'k, A>, Totals<'k, T, R>) + Plain + 'static,
{
    refuse_while_recording("`parallel_reduce_array`")?;
    let (args, len) = (args.borrow_views()?, result.len());
    let checked = CheckedLaunch::new(label, &policy, args.raw(), space.is_gpu())?;
    let room = COPIES_BYTES / len.saturating_mul(size_of::<T>()).max(1);
    let most = if space.is_gpu() { tuning::gpu::ARRAY_COPIES } else { tuning::cpu::ARRAY_COPIES };
    let workers = checked.extent.domain.units().min(most).min(room).max(1);
    // CPU threads get cache lines of their own. On a GPU, neighbouring threads get neighbouring addresses.
    let shape = einkorn_views::Extents::padded(
        [workers, len],
        if space.is_gpu() { 1 } else { 128 / size_of::<T>().clamp(1, 128) },
    );
    let mut all = View::<T, 2, Native>::uninit(space, shape)?.fill(reducer.identity())?;
    // These have the strides of `all`, or else no elements.
    let shape = if may_round::<T, S, R>() { shape } else { [0, 0].into() };
    let mut terms = View::<u32, 2, Native>::zeros(space, shape)?;
    // SAFETY: a sum of blocks is read only once the count of terms says that it has been written.
    let blocks = || Result::Ok(unsafe { View::<T, 2, Native>::uninit(space, shape)?.assume_init() });
    let [mut groups, mut rest] = [blocks()?, blocks()?];
    let first = Place {
        sum: all.as_mut_ptr(),
        terms: terms.as_mut_ptr(),
        blocks: [groups.as_mut_ptr(), rest.as_mut_ptr()],
    };
    let copies = Copies { first, workers, len, strides: all.strides().map(|stride| stride as usize) };

    let borrowed = (args, (&mut *result, &mut all, &mut terms, &mut groups, &mut rest).borrow_views()?);
    launch::run(space, label, &policy, borrowed, |_| ViewResult(()), &Accumulate { copies, reducer, body })?;

    if may_round::<T, S, R>() {
        let (each, args) = (beside::<P, _>([0..workers, 0..len]), (&mut all, &terms, &groups, &rest));
        space.parallel_for(label, each, args, move |at, (sum, terms, groups, rest)| {
            let blocks =
                Blocks::load(terms[at] / BLOCK_TERMS, |part| if part == 0 { groups[at] } else { rest[at] });
            *sum = blocks.total::<R, Single<S>>(reducer, *sum);
        })?;
    }
    let elements = beside::<P, _>(0..len);
    if !space.is_gpu() || workers <= COPIES_PER_THREAD {
        return space.parallel_for(label, elements, (result, &all), move |k, (total, all)| {
            *total = all.lane(0, k).iter().fold(reducer.identity(), |total, &part| reducer.join(total, part));
        });
    }
    space.team_for(label, Teams::new(elements), (result, &all), move |team, k, (mut total, all), ()| {
        let parts = all.lane(0, k);
        let joined =
            team.reduce::<_, _, _, T, Single<S>, _>(0..workers, (), reducer, |worker, ()| parts[worker]);
        team.single(&mut total, |total| *total = joined);
    })
}

/// The launch that fills the copies. It has addresses of its own, so it is never recorded, and their views are borrowed with
/// its arguments.
#[derive(Clone, Copy)]
struct Accumulate<T, R, F> {
    copies: Copies<T>,
    reducer: R,
    body: F,
}

impl<P: Policy, A: Bind<P::Index>, T: Element, R: Plain + 'static, F> Pattern<P, A, (), ViewResult<()>>
    for Accumulate<T, R, F>
where
    F: for<'k> Fn(P::Index, A::Item<'k>, Totals<'k, T, R>) + Plain + 'static,
{
    const KIND: Kind = Kind::Reduce;
    type Kernel = gpu::Accumulate<P, A, R, T, F>;

    unsafe fn on_cpu(&self, host: &Host, label: &str, checked: &CheckedLaunch<P, A>) -> Result<()> {
        let (copies, Self { reducer, body, .. }) = (Shared(self.copies), *self);
        // SAFETY: the caller keeps the arguments and the copies borrowed, and each worker runs once.
        unsafe {
            let body_of = |worker| lend::<P::Index, A, T, R, F>(*copies.get(), worker, reducer, body);
            cpu::accumulate(host, label, checked, self.copies.workers, body_of)
        }
    }

    unsafe fn on_gpu(
        &self,
        mut launch: Launch<'_>,
        _: &str,
        checked: CheckedLaunch<P, A>,
        _: ViewResult<()>,
    ) -> Result<()> {
        let CheckedLaunch { extent, index_map, mut args } = checked;
        if extent.count == 0 {
            return launch.skip();
        }
        scatter::gpu::route(&mut launch, &mut args, extent.count, P::TUNING.block, 0)?;
        let blocks = (self.copies.workers as u32).div_ceil(P::TUNING.block);
        // SAFETY: the caller prepared the launch for this kernel, these arguments and the copies.
        P::ThreadMap::cover(&extent.domain, usize::MAX, &mut |grid| unsafe {
            enqueue::<Self::Kernel>(
                &mut launch,
                blocks,
                &(*grid, index_map, args, self.copies),
                &(self.reducer, self.body),
            )
        })
    }
}
