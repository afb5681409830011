//! Launches that are recorded once and replayed.

use std::fmt;

use einkorn_runtime::{ExecutionSpace, Recording, Result};
use einkorn_views::{Arg, UsesOf};

/// Launches that [`Patterns::record`](crate::Patterns::record) has recorded: a CUDA graph on an NVIDIA GPU, and a list
/// elsewhere. [`replay`](Self::replay) has an example.
#[doc(alias = "cudaGraph_t", alias = "cudaGraphExec_t")]
#[must_use = "the launches run only in `replay`"]
pub struct Graph(Recording);

impl Graph {
    pub(crate) fn record(space: &ExecutionSpace, launches: impl FnOnce() -> Result<()>) -> Result<Self> {
        let mut launches = Some(launches);
        let mut once = || launches.take().map_or(Ok(()), |launches| launches());
        Recording::new(space, Recording::prologue(), &mut once).map(Self)
    }

    /// Makes the launches again, on the views that are passed.
    ///
    /// ```
    /// # use einkorn::prelude::*;
    /// # let space = ExecutionSpace::from_env()?;
    /// let (mut old, mut new) = (View::<u32, 1>::zeros(&space, [4])?, View::<u32, 1>::zeros(&space, [4])?);
    /// let mut step = space.record(|| space.parallel_for("step", 0..4, (&old, &mut new), |i, (old, new)| *new = old[i] + 1))?;
    /// for _ in 0..3 {
    ///     step.replay((&old, &mut new))?;
    ///     std::mem::swap(&mut old, &mut new);
    /// }
    /// assert_eq!(old.to_vec()?, [3; 4]);
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    ///
    /// `views` lends the graph what its launches use, grouped as any argument: each whole view as `&view`, or as `&mut view`
    /// if a launch writes it. That keeps a replay as free of races as a launch.
    ///
    /// The first replay takes the recorded variables in any order, and so learns what each position stands for. Later replays
    /// that pass a list of the same types and shapes go by position, and so take any such views. A list that differs starts
    /// anew. If it has other views in place of recorded ones, they come in the order in which the launches first used those.
    ///
    /// # Errors
    ///
    /// If a view is missing, and nothing runs. Otherwise as for the launches. A panic poisons all that the graph writes.
    #[doc(alias = "cudaGraphLaunch", alias = "submit")]
    pub fn replay(&mut self, views: impl Arg) -> Result<()> {
        // SAFETY: the views stay borrowed until the call returns.
        unsafe { self.0.replay(&UsesOf(&views.borrow_views()?)) }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
