//! What the examples share: their command lines, and the fluxes of a gas.

pub mod gas;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use einkorn::ExecutionSpace;

/// The option `--backend`.
#[derive(clap::Args)]
pub struct Backend {
    /// serial, threads[:N], cuda[:ID], hip[:ID] or emulator[:32|64] [default: EINKORN_BACKEND, else the best there is]
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
}

impl Backend {
    /// Opens the space that the option names.
    pub fn open(&self) -> einkorn::Result<ExecutionSpace> {
        self.backend.as_deref().map_or_else(ExecutionSpace::from_env, ExecutionSpace::open)
    }
}

/// The options for checkpoints and for ParaView.
#[cfg(feature = "hdf5")]
#[derive(clap::Args)]
pub struct Files {
    /// Saves the state at the end, in an HDF5 file. An earlier file is replaced only when the new one is whole
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<std::path::PathBuf>,

    /// Saves the checkpoint every N steps as well
    #[arg(long, value_name = "N", requires = "checkpoint")]
    checkpoint_every: Option<std::num::NonZeroU64>,

    /// Goes on from a checkpoint
    #[arg(long, value_name = "FILE")]
    pub restart: Option<std::path::PathBuf>,

    /// Writes the last state for ParaView, which expects the extension .vtkhdf
    #[arg(long, value_name = "FILE")]
    pub vtk: Option<std::path::PathBuf>,
}

#[cfg(feature = "hdf5")]
impl Files {
    /// The files that the run will write.
    pub fn outputs(&self) -> impl Iterator<Item = &std::path::Path> {
        [&self.checkpoint, &self.vtk].into_iter().flat_map(Option::as_deref)
    }

    /// The checkpoint, if it is to be saved after this step.
    pub fn due(&self, step: u64) -> Option<&std::path::Path> {
        self.checkpoint
            .as_deref()
            .filter(|_| self.checkpoint_every.is_some_and(|every| step.is_multiple_of(every.get())))
    }
}

/// Fails if a program without MPI has been started as one of several ranks.
pub fn refuse_ranks() -> anyhow::Result<()> {
    let is_alone = |name| !std::env::var(name).is_ok_and(|size| size != "1");
    anyhow::ensure!(
        ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().all(is_alone),
        "this is one of several ranks, but was built without MPI; build it with `--features mpi`"
    );
    Ok(())
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(program: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{program}: {message}");
}

/// Reports how a program ended. A reader that closes the pipe early is no failure.
pub fn conclude(program: &str, outcome: anyhow::Result<()>) -> ExitCode {
    let reader_left = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
    match outcome {
        Err(error) if !error.downcast_ref().is_some_and(reader_left) => {
            note(program, format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
