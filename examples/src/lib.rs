//! What the command lines of the examples share.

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
