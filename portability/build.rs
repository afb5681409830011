//! Warns of a build that LLVM may miscompile.

use std::env;

fn main() {
    // `cargo einkorn` sets it.
    println!("cargo::rustc-check-cfg=cfg(has_device_compiler)");
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_guarded = env::var_os("EINKORN_BUILD_SETTINGS").is_some()
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("-enable-scoped-noalias=false");
    if variable("OPT_LEVEL") != "0" && !is_guarded {
        println!(
            "cargo::warning=LLVM 22 miscompiles some loops in optimised builds. Build with `cargo einkorn`, or add \
             `-Cllvm-args=-enable-scoped-noalias=false` to `build.rustflags` in .cargo/config.toml, and to RUSTFLAGS if that is set"
        );
    }
}
