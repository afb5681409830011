//! `cargo einkorn new` creates a project that also builds correctly with plain `cargo`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, bail};
use pico_args::Arguments;

use crate::llvm::NO_ALIAS_SCOPES;

const MAIN: &str = include_str!("../../template/main.rs");

/// Has cargo make the package and add the library, and writes the rest.
pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let library: Option<PathBuf> = arguments.opt_value_from_str("--library")?;
    let (folder, rest) = (arguments.opt_free_from_str::<PathBuf>()?, arguments.finish());
    let Some(folder) = folder.filter(|folder| !folder.to_string_lossy().starts_with('-')) else {
        bail!("`cargo einkorn new` needs the folder of the project first, as in `cargo einkorn new heat`");
    };
    if rest.iter().any(|each| each == "--lib") {
        bail!("`cargo einkorn new` makes a program; add a `src/lib.rs` to it for a library");
    }
    let dependency = dependency(library)?;

    let cargo = |subcommand: &str| {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.arg(subcommand);
        cargo
    };
    let succeeds =
        |command: &mut Command| command.status().map(|it| it.success()).context("cannot run cargo");
    if !succeeds(cargo("new").arg(&folder).args(rest))? {
        return Ok(ExitCode::FAILURE);
    }
    let config = format!(
        "[build]\n\
         # Without this flag, LLVM 22 miscompiles some loops in optimised builds. `cargo einkorn` passes it by itself.\n\
         # The variable RUSTFLAGS replaces this list, so if you set that, repeat the flag there.\n\
         rustflags = [\"-Cllvm-args={NO_ALIAS_SCOPES}\"]\n"
    );
    let write = || {
        fs::create_dir_all(folder.join(".cargo"))?;
        fs::write(folder.join(".cargo/config.toml"), config)?;
        fs::write(folder.join("src/main.rs"), MAIN)
    };
    write().with_context(|| format!("cannot write into {}", folder.display()))?;
    let is_added = succeeds(cargo("add").args(dependency).current_dir(&folder))?;
    Ok(if is_added { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The arguments of `cargo add` for the library. Unless one is given, that is the one beside this tool's source, so
/// that the two match.
fn dependency(given: Option<PathBuf>) -> Result<Vec<OsString>> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../portability").canonicalize().ok();
    let given =
        given.map(|path| path.canonicalize().with_context(|| format!("cannot find {}", path.display())));
    Ok(match given.transpose()?.or_else(beside) {
        Some(path) => vec!["einkorn".into(), "--path".into(), path.into()],
        None => vec![concat!("einkorn@", env!("CARGO_PKG_VERSION")).into()],
    })
}
