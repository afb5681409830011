//! The settings that `cargo einkorn` passes to its shims.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::toolchain::Toolchain;

/// Holds the settings as JSON. Each linked crate depends on it, so cargo links again when it changes.
pub const VARIABLE: &str = "EINKORN_BUILD_SETTINGS";

/// The length of a file and the time of its last change.
pub type Fingerprint = (u64, SystemTime);

#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// This executable.
    pub executable: PathBuf,
    pub tool: Fingerprint,
    pub toolchain: Toolchain,
    /// The values of `--gpu`, by vendor and from the oldest. There is at least one.
    pub architectures: Vec<String>,
    pub recursion_bytes: u64,
    /// The files of each vendor's maths library. The GPUs of a vendor without any get the portable library.
    pub maths: BTreeMap<String, Vec<(PathBuf, Fingerprint)>>,
    pub disabled_passes: Vec<String>,
    /// Whether `EINKORN_VECTORISE` is `always`.
    pub always_vectorises: bool,
    pub emit_device: Option<PathBuf>,
    pub emit_ir: Option<PathBuf>,
    /// When `--emit-device` or `--emit-ir` was given. It differs in each build, which makes cargo link again.
    pub emit_time: Option<SystemTime>,
    /// The folder for the shims, the compiled kernels and the host's objects.
    pub cache: PathBuf,
    /// The user's own wrapper of rustc, and their own rustdoc.
    pub wrapper: Option<PathBuf>,
    pub rustdoc: Option<PathBuf>,
}

impl Settings {
    pub fn inherited() -> Result<Self> {
        let json = std::env::var(VARIABLE).context("this program is meant to be run by `cargo einkorn`")?;
        Ok(serde_json::from_str(&json)?)
    }
}

pub fn fingerprint(path: &Path) -> Result<Fingerprint> {
    let stamp = path.metadata().and_then(|data| Ok((data.len(), data.modified()?)));
    stamp.with_context(|| format!("cannot read {}", path.display()))
}
