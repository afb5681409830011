//! Reads environment variables: the user's settings, and this process's place in a job of `mpirun` or `srun`.

use std::num::NonZero;
use std::thread::available_parallelism;

use crate::Result;

/// The trimmed value of an environment variable. An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().trim().to_owned()).filter(|v| !v.is_empty())
}

/// Reads an environment variable that must be 0 or 1. Returns `None` if it is unset.
pub fn switch(name: &str) -> Result<Option<bool>> {
    match variable(name).as_deref() {
        None => Ok(None),
        Some("0") => Ok(Some(false)),
        Some("1") => Ok(Some(true)),
        Some(text) => Err(err!(InvalidName, "{name}: {text:?} is neither 0 nor 1")),
    }
}

/// The number in the first of these variables that has one. Callers name Slurm's variable last, since the other
/// launchers run within Slurm's allocations. Of a Slurm count such as `4(x2),3`, the first number is taken.
fn first_of(names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| variable(name)?.split(['(', ',']).next()?.parse().ok())
}

/// The rank of this process, if a launcher started it.
#[cfg(feature = "profile")]
pub(crate) fn rank() -> Option<usize> {
    let in_step = || variable("SLURM_STEP_ID").and_then(|_| first_of(&["SLURM_PROCID"]));
    first_of(&["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "FLUX_TASK_RANK"])
        .or_else(in_step)
}

/// Which of `count` GPUs this process uses. The ranks of a node take them round-robin.
pub(crate) fn own_gpu(count: usize) -> usize {
    let names = [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "PALS_LOCAL_RANKID",
        "FLUX_TASK_LOCAL_ID",
        "SLURM_LOCALID",
    ];
    first_of(&names).unwrap_or(0) % count.max(1)
}

/// The number of CPU threads that this process may run on, but at most the node's divided by the node's ranks.
pub(crate) fn own_threads() -> usize {
    let allowed = available_parallelism().map_or(1, NonZero::get);
    let names = [
        "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MV2_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS",
        "PALS_LOCAL_SIZE",
        "SLURM_STEP_TASKS_PER_NODE",
    ];
    let Some(ranks) = first_of(&names).filter(|&ranks| ranks > 1) else { return allowed };
    // SAFETY: the call takes no address.
    let online = usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(allowed);
    allowed.min(online / ranks).max(1)
}
