//! Warns of a build that LLVM may miscompile.

use std::env;

fn main() {
    // `cargo einkorn` sets it.
    println!("cargo::rustc-check-cfg=cfg(has_device_compiler)");
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("OPT_LEVEL") == "0" || env::var_os("EINKORN_BUILD_SETTINGS").is_some() {
        return;
    }
    let has_masks =
        variable("CARGO_CFG_TARGET_FEATURE").split(',').any(|each| ["avx", "sve"].contains(&each));
    for (flag, is_needed) in [
        ("-enable-scoped-noalias=false", true),
        ("-enable-if-conversion=false", has_masks),
        ("-force-tail-folding-style=none", has_masks),
    ] {
        if is_needed && !variable("CARGO_ENCODED_RUSTFLAGS").contains(flag) {
            println!(
                "cargo::warning=LLVM 22 miscompiles some loops in optimised builds. Build with `cargo einkorn`, or add \
                 `-Cllvm-args={flag}` to `build.rustflags` in .cargo/config.toml, and to RUSTFLAGS if that is set"
            );
        }
    }
}
