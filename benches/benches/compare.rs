//! Times einkorn beside native CUDA and OpenMP. `docs/how-to/benchmarks.md` is the manual.

use std::env;

use clap::Parser;
use einkorn_benches::Options;

fn main() -> anyhow::Result<()> {
    // `cargo bench` passes this flag. `cargo test --benches` passes the test harness's flags instead.
    if !env::args_os().any(|argument| argument == "--bench") {
        eprintln!("nothing is measured without --bench, which `cargo bench` passes");
        return Ok(());
    }
    // The stacks hold the copies of an array reduction.
    for (name, value) in [("OMP_PROC_BIND", "spread"), ("OMP_STACKSIZE", "160M")] {
        if env::var_os(name).is_none() {
            // SAFETY: the process has no other thread yet.
            unsafe { env::set_var(name, value) };
        }
    }
    einkorn_benches::run(&Options::parse())
}
