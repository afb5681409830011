//! Hierarchical parallelism: a league of teams, the vectors of a team, and the lanes of a vector.

mod fold;
mod gpu;
mod launches;
mod policy;
mod range;
mod team;

use std::borrow::Borrow;

use einkorn_runtime::{ExecutionSpace, Result, refuse_while_recording};
use einkorn_views::{Arg, Bind, Scratches, Store, TeamItem};

use crate::launch::{self, HostResult, ViewResult};
use crate::sealed::Sealed;
use crate::{Plain, Policy, Reduction};
use launches::{TeamFor, TeamReduce};
pub(crate) use policy::ScratchSizes;
pub use policy::{TeamLimits, Teams};
pub(crate) use range::MAX_NESTED;
pub use range::TeamRange;
pub(crate) use team::team_kernel;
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
pub trait TeamPatterns: Sealed + Borrow<ExecutionSpace> {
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
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) + Plain + 'static,
    {
        let pattern = TeamFor(teams.scratch_sizes(self.borrow(), label)?, body);
        launch::run(self.borrow(), label, &teams.league, (args, ()).borrow_views()?, ViewResult, &pattern)
    }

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
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static,
    {
        refuse_while_recording("`team_reduce`")?;
        let pattern = TeamReduce(teams.scratch_sizes(self.borrow(), label)?, reducer, body);
        launch::run(
            self.borrow(),
            label,
            &teams.league,
            (args, ()).borrow_views()?,
            HostResult::new,
            &pattern,
        )
    }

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
        F: for<'k> Fn(&mut Team, P::Index, TeamItem<'k, A>, C::Parts<'k>) -> T + Plain + 'static,
    {
        let pattern = TeamReduce(teams.scratch_sizes(self.borrow(), label)?, reducer, body);
        launch::run(self.borrow(), label, &teams.league, (args, result).borrow_views()?, ViewResult, &pattern)
    }

    /// The most that teams may ask of this space.
    fn team_limits(&self) -> TeamLimits {
        TeamLimits::of(self.borrow())
    }
}

impl TeamPatterns for ExecutionSpace {}
