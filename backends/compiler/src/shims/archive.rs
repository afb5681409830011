//! Gives a `staticlib` its GPU code.
//!
//! rustc runs no linker for one, so this does the [linker's](super::linker) work on the archive that rustc has left. The compiled
//! bitcode and the GPU code become one member, so that a program that takes the one gets the other.

use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};

use super::host::PartialLink;
use super::linker::{self, LinkOptions};
use crate::interface::report::Diagnostic;
use crate::interface::settings::Settings;
use crate::ir::inputs::Input;

/// Rewrites the archive. `options` are those for link-time optimisation. If a kernel is refused, returns why, and removes the archive.
pub fn finish(
    settings: &Settings,
    path: &Path,
    link_options: &LinkOptions,
    options: Vec<String>,
) -> Result<Vec<Diagnostic>> {
    let (inputs, scratch) = ([Input::open_any(path)?], tempfile::tempdir_in(&settings.cache)?);
    let host = PartialLink::of_archive(&inputs[0], options);
    let program = linker::program_name(path);
    let program = program.strip_prefix("lib").unwrap_or(&program);
    let objects = match linker::compile(settings, link_options, &inputs, &host, program, scratch.path())? {
        Ok(objects) => objects,
        Err(errors) => return Ok(fs::remove_file(path).map(|()| errors)?),
    };
    let (merged, mut lld) = (scratch.path().join("einkorn.o"), Command::new(&settings.toolchain.lld));
    let status = lld.args(["-flavor", "gnu", "--relocatable", "-o"]).arg(&merged).args(objects).status();
    ensure!(
        status.context("cannot run rust-lld")?.success(),
        "rust-lld could not join the host's code and the GPU's"
    );

    let merged = fs::read(merged)?;
    let kept = inputs[0].members().into_iter().filter(|(_, bytes)| !host.has(bytes));
    let members = [(&b"einkorn.o"[..], &merged[..])].into_iter().chain(kept);
    let members = Vec::from_iter(members.map(|(name, bytes)| {
        NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, String::from_utf8_lossy(name).into_owned())
    }));
    let mut archive = Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None)?;
    // The old file is still mapped, so it is replaced and not overwritten.
    fs::remove_file(path)
        .and_then(|()| fs::write(path, archive.into_inner()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Vec::new())
}
