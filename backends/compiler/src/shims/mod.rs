//! The roles in which cargo and rustc run this executable, through symbolic links to it.

mod archive;
mod flags;
mod hints;
mod host;
mod linker;
mod rustc;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::interface::settings::Settings;

#[derive(Clone, Copy)]
pub enum Role {
    Rustc,
    Rustdoc,
    Linker,
}

impl Role {
    /// The name of the symbolic link's directory, which selects the role. The link's own name cannot, since rustc
    /// infers the kind of linker from it.
    fn directory(self) -> &'static str {
        match self {
            Self::Rustc => "einkorn-as-rustc",
            Self::Rustdoc => "einkorn-as-rustdoc",
            Self::Linker => "einkorn-as-linker",
        }
    }

    pub fn of(program: &Path) -> Option<Self> {
        let directory = program.parent()?.file_name()?;
        [Self::Rustc, Self::Rustdoc, Self::Linker].into_iter().find(|role| directory == role.directory())
    }

    /// Creates the symbolic link `name` for this role unless it exists, and returns its path.
    pub fn install(self, settings: &Settings, name: &OsStr) -> Result<PathBuf> {
        let which = xxh3_64(settings.executable.as_os_str().as_encoded_bytes());
        let directory = settings.cache.join(format!("shims-{which:016x}")).join(self.directory());
        let link = directory.join(name);
        match fs::create_dir_all(&directory)
            .and_then(|()| std::os::unix::fs::symlink(&settings.executable, &link))
        {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists || !link.exists() => {
                Err(cause).with_context(|| format!("cannot create {}", link.display()))
            }
            _ => Ok(link),
        }
    }

    pub fn play(self, arguments: Vec<OsString>) -> Result<ExitCode> {
        let settings = Settings::inherited()?;
        match self {
            Self::Rustc => rustc::wrap(&settings, arguments),
            Self::Rustdoc => rustc::rustdoc(&settings, arguments),
            Self::Linker => linker::link(&settings, arguments),
        }
    }
}

/// Runs a command, and returns what this process should exit with.
pub fn wait_for(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    Ok(exit_code(command, status))
}

fn exit_code(command: &Command, status: ExitStatus) -> ExitCode {
    status.code().map(|code| ExitCode::from(code as u8)).unwrap_or_else(|| {
        eprintln!("error: {:?} ended with {status}", command.get_program());
        ExitCode::FAILURE
    })
}
