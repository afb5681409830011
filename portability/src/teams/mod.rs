//! Hierarchical parallelism: a league of teams, the vectors of a team, and the lanes of a vector.

mod fold;
mod policy;
mod range;
mod team;

use std::alloc::Layout;

use einkorn_primitives::kernel::BLOCK;
use einkorn_primitives::simt::SHARED_ALIGN;
use einkorn_runtime::profile::{self, Kind};
use einkorn_runtime::{
    Backend, Buffers, ErrorKind, ExecutionSpace, Host, Result, backend, error, perform,
    refuse_while_recording, with_stack_for,
};
use einkorn_views::{Arg, Bind, Held, Jointly, Scratches, Store, TeamItem, Uses};

use crate::cpu::Shared;
use crate::gpu::{Mailbox, Views};
use crate::job::Job;
use crate::patterns::on_host;
use crate::sealed::Sealed;
use crate::{Plain, Policy, Reduction, cpu, gpu};
pub(crate) use policy::Room;
pub use policy::{TeamLimits, Teams};
pub(crate) use range::MAX_NESTED;
pub use range::TeamRange;
pub(crate) use team::seat;
pub use team::{Team, Vector, Vectors};

/// The ways to run a kernel whose iterations are [teams](Team). It is in the prelude.
///
/// The body gets its team, its index in the league, the [arguments](TeamItem), and the [scratch](Teams::scratch).
///
/// ```
/// # use einkorn::{Scratch, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut rows = View::from_slice(&space, [2, 3], &[1.0, 2.0, 5.0, 0.0, 3.0, 1.0])?;
/// let teams = Teams::new(0..2).scratch(Scratch::<f64, 1>::new([3]));
/// space.team_for("mirror and normalise", teams, rows.lanes_mut(1), |team, _, mut row, mut copy| {
///     let sum = team.reduce(0..3, &mut copy, Sum, |j, copy| {
///         *copy = row[j];
///         row[j]
///     });
///     team.for_each(0..3, &mut row, |j, x| *x = copy[2 - j] / sum);
/// })?;
/// assert_eq!(rows.to_vec()?, [0.625, 0.25, 0.125, 0.25, 0.75, 0.0]);
/// # Ok::<(), einkorn::Error>(())
/// ```
pub trait TeamPatterns: Sealed {
    /// Like [`parallel_for`](crate::Patterns::parallel_for), with a team for each index.
    ///
    /// # Errors
    ///
    /// As for that, and if the teams ask for more than the [limits](Self::team_limits).
    fn team_for<P, C, A, F>(&self, label: &str, teams: Teams<P, C>, args: A, body: F) -> Result<()>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) + Plain + 'static;

    /// Like [`parallel_reduce`](crate::Patterns::parallel_reduce), with one value from each team.
    ///
    /// # Errors
    ///
    /// As for that, and for [`team_for`](Self::team_for).
    fn team_reduce<P, C, A, R, T, S, F>(
        &self,
        label: &str,
        teams: Teams<P, C>,
        args: A,
        reducer: R,
        body: F,
    ) -> Result<T>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static;

    /// Like [`parallel_reduce_into`](crate::Patterns::parallel_reduce_into), with one value from each team.
    ///
    /// # Errors
    ///
    /// As for [`team_for`](Self::team_for).
    fn team_reduce_into<P, C, A, R, T, S, O, F>(
        &self,
        label: &str,
        teams: Teams<P, C>,
        args: A,
        reducer: R,
        result: O,
        body: F,
    ) -> Result<()>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        O: Arg<Raw: Store<T>>,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static;

    /// The most that teams may ask of this space.
    fn team_limits(&self) -> TeamLimits;
}

impl TeamPatterns for ExecutionSpace {
    fn team_for<P, C, A, F>(&self, label: &str, teams: Teams<P, C>, args: A, body: F) -> Result<()>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) + Plain + 'static,
    {
        let mut held = args.hold()?;
        let ((job, room), uses) = (teams.check(self, label, held.raw())?, Uses(&held));
        let _scope = profile::enter(self, Kind::For, label, &uses);
        // SAFETY: `held` borrows the job's views until the launch is queued, and a replay has the same borrows.
        let launch = move |backend: &Backend, label: &str, uses: &dyn Buffers, job: League<P, A::Raw>| unsafe {
            match backend {
                Backend::Host(host) => host.guard(label, uses, &mut || {
                    with_scratch(host, label, job.extent.count, room, |levels| {
                        cpu::for_each(host, label, &job, |part| {
                            seat::<_, Jointly<A::Raw>, _, _, _>(room, None, false, levels(part), body)
                        })
                    })
                }),
                Backend::Device(queue) => gpu::teams::for_each(queue, label, uses, job, room, body),
            }
        };
        // SAFETY: the job has all the addresses.
        unsafe { perform(self, label, &uses, (job, Job::relocate), launch) }?;
        held.finish(label)
    }

    fn team_reduce<P, C, A, R, T, S, F>(
        &self,
        label: &str,
        teams: Teams<P, C>,
        args: A,
        reducer: R,
        body: F,
    ) -> Result<T>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static,
    {
        refuse_while_recording("`team_reduce`")?;
        let mut held = args.hold()?;
        let (job, room) = teams.check(self, label, held.raw())?;
        let _scope = profile::enter(self, Kind::Reduce, label, &Uses(&held));
        with_stack_for::<T, _>(|| {
            // SAFETY: `held` borrows the job's views until the launch has ended.
            let total = unsafe {
                match backend(self) {
                    Backend::Host(host) => {
                        on_host(host, label, &Uses(&held), || reduce(host, label, &job, room, reducer, body))
                    }
                    Backend::Device(queue) => gpu::teams::reduce(
                        queue,
                        label,
                        &Uses(&held),
                        job,
                        room,
                        Mailbox::UNOPENED,
                        (reducer, body),
                    ),
                }
            }?;
            held.finish(label).map(|()| total)
        })
    }

    fn team_reduce_into<P, C, A, R, T, S, O, F>(
        &self,
        label: &str,
        teams: Teams<P, C>,
        args: A,
        reducer: R,
        result: O,
        body: F,
    ) -> Result<()>
    where
        P: Policy,
        C: Scratches,
        A: Arg<Raw: Bind<P::Index>>,
        R: Reduction<T, S>,
        T: Copy + Send + 'static,
        S: 'static,
        O: Arg<Raw: Store<T>>,
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static,
    {
        let mut held = (args, result).hold()?;
        let (args, result) = held.raw();
        let ((job, room), uses) = (teams.check(self, label, args)?, Uses(&held));
        let _scope = profile::enter(self, Kind::Reduce, label, &uses);
        // SAFETY: `held` borrows the views until the launch is queued, and a replay has the same borrows.
        let launch = move |backend: &Backend,
                           label: &str,
                           uses: &dyn Buffers,
                           (job, result): (League<P, A::Raw>, O::Raw)| unsafe {
            with_stack_for::<T, _>(|| match backend {
                Backend::Host(host) => host.guard(label, uses, &mut || {
                    reduce(host, label, &job, room, reducer, body).map(|total| result.store(total))
                }),
                Backend::Device(queue) => {
                    gpu::teams::reduce(queue, label, uses, job, room, Views(result), (reducer, body))
                }
            })
        };
        // SAFETY: the job and the result have all the addresses.
        unsafe { perform(self, label, &uses, ((job, result), Job::relocate_with), launch) }?;
        held.finish(label)
    }

    fn team_limits(&self) -> TeamLimits {
        TeamLimits::of(self)
    }
}

type League<P, A> = Job<P, Jointly<A>>;

impl<P: Policy, C: Scratches> Teams<P, C> {
    fn check<A: Bind<P::Index>>(
        &self,
        space: &ExecutionSpace,
        label: &str,
        args: A,
    ) -> Result<(League<P, A>, Room<C>)> {
        let mut job = Job::new(label, &self.league, Jointly(args), space.is_gpu())?;
        job.extent.work = job.extent.count.saturating_mul(BLOCK as usize);
        Ok((job, self.room(space, label)?))
    }
}

/// Calls `launch` with a function that gives the levels of scratch of each share, by its number.
fn with_scratch<C, T>(
    host: &Host,
    label: &str,
    teams: usize,
    Room { bytes: [small, large], .. }: Room<C>,
    launch: impl FnOnce(&(dyn Fn(usize) -> [*mut u8; 2] + Sync)) -> Result<T>,
) -> Result<T> {
    let bytes = (small + large) * host.shares(teams);
    let layout = Layout::from_size_align(bytes, SHARED_ALIGN).expect("the room was checked");
    let lacking = || {
        error(
            ErrorKind::OutOfMemory,
            format_args!("there is no memory for the {bytes} bytes of scratch of kernel {label:?}"),
        )
    };
    let memory = (bytes > 0).then(|| host.workspace(layout).ok_or_else(lacking)).transpose()?;
    let start = Shared(
        memory.as_ref().map_or(std::ptr::without_provenance_mut(SHARED_ALIGN), |memory| memory.start()),
    );
    launch(&|part| [0, small].map(|level| start.get().wrapping_add(part * (small + large) + level)))
}

/// # Safety
///
/// The job's arguments stay valid during the call.
unsafe fn reduce<P: Policy, A: Bind<P::Index>, C: Scratches, R: Reduction<T, S>, T: Copy + Send, S, F>(
    host: &Host,
    label: &str,
    job: &Job<P, A>,
    room: Room<C>,
    reducer: R,
    body: F,
) -> Result<T>
where
    F: for<'k> Fn(&mut Team, P::Index, A::Item<'k>, C::Parts<'k>) -> T + Plain,
{
    // SAFETY: the caller's promise, and each share has scratch of its own.
    with_scratch(host, label, job.extent.count, room, |levels| unsafe {
        cpu::reduce(host, label, job, reducer, |part| {
            seat::<_, A, _, _, _>(room, None, false, levels(part), body)
        })
    })
}
