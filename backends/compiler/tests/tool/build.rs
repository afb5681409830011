//! A copy of the test workspace, and the means to build and run it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

/// It stays between runs, so that they build only what changed. Its path has spaces.
pub fn workspace() -> &'static Path {
    static ROOT: OnceLock<PathBuf> = OnceLock::new();
    ROOT.get_or_init(|| {
        let (here, root) = (
            Path::new(env!("CARGO_MANIFEST_DIR")),
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("a work space"),
        );
        succeed(Command::new("cp").arg("-rpT").arg(here.join("tests/workspace")).arg(&root));
        let (manifest, checkout) = (root.join("Cargo.toml"), here.join("../..").canonicalize().unwrap());
        let text = fs::read_to_string(&manifest).unwrap().replace("../../../..", checkout.to_str().unwrap());
        fs::write(manifest, text).unwrap();
        fs::copy(checkout.join("Cargo.lock"), root.join("Cargo.lock")).unwrap();
        succeed(Command::new("cargo").args(["metadata", "--format-version=1"]).current_dir(&root));

        let mut rustc = Command::new("rustc");
        succeed(
            rustc
                .args(["--edition=2024", "--crate-type=cdylib", "cuda.rs", "-o", "libcuda.so.1"])
                .current_dir(root.join("tools")),
        );
        root
    })
}

/// `cargo einkorn` with the words of `arguments`.
pub fn tool(arguments: &str) -> Command {
    let mut tool = Command::new(env!("CARGO_BIN_EXE_cargo-einkorn"));
    tool.arg("einkorn").args(arguments.split_whitespace()).current_dir(workspace());
    tool.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS").env("CARGO_TERM_COLOR", "never");
    tool
}

/// The same, in a target directory of that name. Builds that share one must write different files.
pub fn tool_in(target: &str, arguments: &str) -> Command {
    let mut tool = tool(arguments);
    tool.env("CARGO_TARGET_DIR", workspace().join("targets").join(target));
    tool
}

/// A file that [`tool_in`] built.
pub fn built(target: &str, file: &str) -> PathBuf {
    workspace().join("targets").join(target).join("einkorn").join(file)
}

/// Standard output and standard error, and whether the command succeeded.
pub fn attempt(command: &mut Command) -> (String, bool) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned(), status.success())
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let (printed, success) = attempt(command);
    assert!(success, "{command:?} failed:\n{}", printed.chars().take(9000).collect::<String>());
    printed
}

/// Runs a command on a stand-in for the driver, and returns the kernels that it loads, less their lines.
#[track_caller]
pub fn kernels_loaded_by(command: &mut Command) -> Vec<String> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let inherited =
        command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH").and_then(|(_, paths)| paths);
    let paths = [workspace().join("tools")].into_iter().chain(inherited.map(PathBuf::from));
    let paths = std::env::join_paths(paths).unwrap();
    // A kernel's fast copies have its name too.
    command.env("EINKORN_SPECIALISE", "0");
    succeed(command.env("LD_LIBRARY_PATH", paths).env("LOADED", log.path()).env("EINKORN_BACKEND", "cuda"));
    let name = |line: &str| line.rsplit_once("_L").unwrap().0.to_owned();
    fs::read_to_string(log).unwrap().lines().map(name).collect()
}

/// Whether this machine has an NVIDIA GPU.
pub fn has_gpu() -> bool {
    einkorn_runtime::survey().is_ok_and(|survey| !survey.devices.is_empty())
}

/// The back ends on which a program must give its result: with `cuda` if this machine has a GPU.
pub fn backends() -> Vec<&'static str> {
    ["serial", "emulator"].into_iter().chain(has_gpu().then_some("cuda")).collect()
}
