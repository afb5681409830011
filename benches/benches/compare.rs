//! Times einkorn beside native CUDA and OpenMP. `docs/benchmarks.md` is the manual.

use std::env;

use clap::Parser;
use einkorn_benches::Options;

fn main() -> anyhow::Result<()> {
    // `cargo bench` passes this flag. `cargo test --benches` passes the test harness's flags instead.
    if !env::args_os().any(|argument| argument == "--bench") {
        eprintln!("nothing is measured without --bench, which `cargo bench` passes");
        return Ok(());
    }
    if env::var_os("OMP_PROC_BIND").is_none() {
        // SAFETY: the process has no other thread yet.
        unsafe { env::set_var("OMP_PROC_BIND", "spread") };
    }
    einkorn_benches::run(&Options::parse())
}
