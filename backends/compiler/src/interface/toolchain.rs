//! The parts of the active Rust toolchain that the device compiler borrows.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use cargo_config2::Config;
use serde::{Deserialize, Serialize};

/// The first release with LLVM 22.
const OLDEST_RUST: u32 = 95;
/// The LLVM that einkorn is tested with. A newer one is tried, with a warning.
pub const TESTED_LLVM: u32 = 22;

const ARCHITECTURES: [&str; 2] = ["x86_64", "aarch64"];

#[derive(Serialize, Deserialize)]
pub struct Toolchain {
    /// The first line of `rustc -vV`.
    pub version: String,
    pub host: String,
    pub llvm_version: String,
    /// The libLLVM that rustc loads.
    pub llvm: PathBuf,
    pub lld: PathBuf,
}

impl Toolchain {
    pub fn find(config: &Config) -> Result<Self> {
        let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let ask = |arguments: &[&str]| {
            let output = Command::new(&rustc)
                .args(arguments)
                .output()
                .with_context(|| format!("cannot run {rustc:?}"))?;
            ensure!(
                output.status.success(),
                "rustc failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
            Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
        };
        let description = ask(&["-vV"])?;
        let field = |name| {
            description.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().to_owned()
        };
        let (release, host, llvm_version) = (field("release: "), field("host: "), field("LLVM version: "));
        let number = |version: &str, index| version.split('.').nth(index).and_then(|n| n.parse::<u32>().ok());
        ensure!(
            number(&release, 1) >= Some(OLDEST_RUST) && number(&llvm_version, 0) >= Some(TESTED_LLVM),
            "einkorn needs Rust 1.{OLDEST_RUST} or later with LLVM {TESTED_LLVM} or later, and this is Rust {release} \
             with LLVM {llvm_version}; run `rustup update`"
        );
        check_target(&host)?;
        if number(&llvm_version, 0) > Some(TESTED_LLVM) {
            eprintln!(
                "warning: this einkorn is tested with LLVM {TESTED_LLVM}, and this Rust has LLVM {llvm_version}"
            );
        }

        let sysroot = PathBuf::from(ask(&["--print", "sysroot"])?);
        let lacks = |what| {
            format!("the toolchain in {} has no {what}; use one that rustup installs", sysroot.display())
        };
        // Beside the library lies a linker script of nearly the same name.
        let files = sysroot.join("lib").read_dir().into_iter().flatten().flatten();
        let llvm = files.map(|entry| entry.path()).find(|path| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libLLVM.so."))
        });
        let lld = sysroot.join("lib/rustlib").join(&host).join("bin/rust-lld");
        ensure!(lld.exists(), lacks("rust-lld"));
        let version = description.lines().next().unwrap_or_default().to_owned();
        Ok(Self { version, host, llvm_version, llvm: llvm.with_context(|| lacks("libLLVM"))?, lld })
    }
}

/// A GPU shares its types with the host, so the host has 64-bit pointers and is little-endian.
pub fn check_target(triple: &str) -> Result<()> {
    let (architecture, system) = triple.split_once('-').unwrap_or_default();
    ensure!(
        ARCHITECTURES.contains(&architecture)
            && (system.ends_with("linux-gnu") || system.ends_with("linux-musl")),
        "einkorn builds GPU code for Linux on {}, not for {triple}; plain `cargo` builds the program for CPUs",
        ARCHITECTURES.join(" and ")
    );
    Ok(())
}
