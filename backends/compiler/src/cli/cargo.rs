//! Runs cargo with the shims in place, in a target directory of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use anyhow::{Context as _, Result, bail};
use cargo_config2::Config;
use pico_args::Arguments;

use super::Options;
use crate::interface::settings::{self, Settings, fingerprint};
use crate::interface::toolchain::Toolchain;
use crate::shims::{self, Role};
use crate::targets::{self, maths};

/// The variables that would take precedence over the shims. Their values reach the shims as settings.
const OVERRIDES: [&str; 4] = ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER", "RUSTDOC", "CARGO_BUILD_RUSTDOC"];

pub(super) fn run(
    subcommand: &str,
    options: Options,
    mut arguments: Arguments,
    for_program: Vec<OsString>,
) -> Result<ExitCode> {
    let config = Config::load()?;
    let toolchain = Toolchain::find(&config)?;
    let chosen: Option<PathBuf> = arguments.opt_value_from_str("--target-dir")?;
    let arguments = arguments.finish();

    let mut temporary = None;
    let target = match chosen.or_else(|| config.build.target_dir.clone()) {
        Some(chosen) => std::path::absolute(chosen)?,
        None if subcommand == "install" => temporary.insert(tempfile::tempdir()?).path().to_owned(),
        None => match workspace(config.cargo(), &arguments)? {
            Some(root) => root.join("target"),
            None => return Ok(ExitCode::FAILURE),
        },
    };
    // A target directory of its own keeps these builds and plain ones, whose flags differ, from invalidating each
    // other.
    let target = target.join("einkorn");

    let mut maths = BTreeMap::new();
    for targets in targets::by_vendor(&options.targets) {
        let files = targets[0].find_maths()?;
        if !arguments.iter().any(|each| each == "-q" || each == "--quiet") {
            let names = Vec::from_iter(targets.iter().map(|target| target.name())).join(", ");
            eprintln!("{:>12} GPU code for {names}, with {}", "einkorn", maths::describe(targets[0], &files));
        }
        let stamped = files.into_iter().map(|path| fingerprint(&path).map(|stamp| (path, stamp)));
        maths.insert(targets[0].vendor().to_owned(), stamped.collect::<Result<_>>()?);
    }
    let tool = std::env::current_exe()?;
    let settings = Settings {
        tool: fingerprint(&tool)?,
        toolchain,
        architectures: options.targets.iter().map(|target| target.name()).collect(),
        recursion_bytes: options.recursion_bytes,
        maths,
        disabled_passes: options.disabled_passes,
        always_vectorises: match std::env::var_os("EINKORN_VECTORISE") {
            Some(text) if text != "always" => bail!("EINKORN_VECTORISE: expected `always`, not {text:?}"),
            text => text.is_some(),
        },
        emit_time: (options.emit_device.is_some() || options.emit_ir.is_some()).then(SystemTime::now),
        emit_device: options.emit_device,
        emit_ir: options.emit_ir,
        cache: target.join("cache"),
        executable: tool,
        wrapper: config.build.rustc_wrapper.clone().filter(|wrapper| !wrapper.as_os_str().is_empty()),
        rustdoc: config.build.rustdoc.clone(),
    };

    let mut cargo = Command::new(config.cargo());
    cargo.arg(subcommand).arg("--target-dir").arg(&target);
    for (key, role, name) in [("rustc-wrapper", Role::Rustc, "rustc"), ("rustdoc", Role::Rustdoc, "rustdoc")]
    {
        cargo.arg("--config").arg(path_setting(key, &role.install(&settings, name.as_ref())?)?);
    }
    if let Some(shared) = &config.build.build_dir {
        cargo.arg("--config").arg(path_setting("build-dir", &shared.join("einkorn"))?);
    }
    OVERRIDES.iter().for_each(|name| _ = cargo.env_remove(name));
    cargo.args(arguments).args(for_program).env(settings::VARIABLE, serde_json::to_string(&settings)?);
    match temporary {
        Some(_directory) => shims::wait_for(&mut cargo),
        None => Err(cargo.exec()).context("cannot run cargo"),
    }
}

/// A `--config` argument that sets a path. A JSON string is also a valid TOML string.
fn path_setting(key: &str, path: &Path) -> Result<String> {
    Ok(format!("build.{key}={}", serde_json::to_string(path)?))
}

/// The root of the workspace that cargo will build. `None` if cargo has printed an error instead.
fn workspace(cargo: &OsStr, arguments: &[OsString]) -> Result<Option<PathBuf>> {
    let manifest: Option<PathBuf> =
        Arguments::from_vec(arguments.to_vec()).opt_value_from_str("--manifest-path")?;
    let mut locate = Command::new(cargo);
    locate.args(["locate-project", "--workspace", "--message-format=plain"]).stderr(Stdio::inherit());
    locate.args(manifest.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
    let output = locate.output().context("cannot run cargo")?;
    let manifest = String::from_utf8(output.stdout)?;
    Ok(Path::new(manifest.trim_end_matches('\n'))
        .parent()
        .filter(|_| output.status.success())
        .map(Path::to_owned))
}
