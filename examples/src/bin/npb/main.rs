//! Two of the NAS Parallel Benchmarks, with every step on the device. `docs/reference/npb.md` is the manual.

#![forbid(unsafe_code)]

mod ep;
mod generator;
mod mg;
mod report;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use einkorn_examples::{Backend, conclude, note};

/// Runs one of the NAS Parallel Benchmarks, and compares its results with the published ones.
#[derive(Parser)]
#[command(name = "npb", version)]
struct Options {
    /// The benchmark
    #[arg(ignore_case = true)]
    benchmark: Benchmark,

    /// The size of the problem
    #[arg(long, ignore_case = true, default_value = "S")]
    class: Class,

    #[command(flatten)]
    backend: Backend,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Embarrassingly parallel: pairs of Gaussian deviates
    Ep,
    /// Multigrid: V-cycles for Poisson's equation on a periodic cube
    Mg,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Class {
    /// 2^24 pairs, or 32^3 points
    S,
    /// 2^28 pairs, or 256^3 points
    A,
    /// 2^32 pairs, or 512^3 points
    C,
}

fn main() -> ExitCode {
    conclude("npb", run(&Options::parse()))
}

fn run(Options { benchmark, class, backend }: &Options) -> Result<()> {
    let space = backend.open()?;
    note("npb", format_args!("class {class:?} on {space}"));
    let report = match benchmark {
        Benchmark::Ep => ep::run(&space, *class),
        Benchmark::Mg => mg::run(&space, *class),
    }?;
    // A wrong result is a failure even if nobody reads the table.
    let printed = write!(io::stdout(), "{report}");
    ensure!(report.verifies(), "the results differ from the published ones");
    Ok(printed?)
}
