//! Runs `melt` and jobs of MPI, and reads their tables.

use std::process::{Command, Output};

pub(crate) use crate::running::{assert_refused, command, on_each_gpu, on_gpu, value};

pub const FCC500_DATA: &str = include_str!("../fixtures/fcc500.data");
pub const FCC500_THERMO: &str = include_str!("../fixtures/fcc500.thermo");

/// Step, temperature, pair energy, total energy and pressure.
pub type Row = [f64; 5];

/// The same command under mpirun.
#[cfg(feature = "mpi")]
pub fn on_ranks(ranks: usize, command: &Command) -> Command {
    let mut job = crate::mpirun::mpirun(ranks);
    job.arg(command.get_program()).args(command.get_args());
    job.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    job
}

/// `melt` with the words of `args`. It runs on `serial` unless they name a back end.
pub fn melt(args: &str) -> Command {
    let mut melt = command("melt", env!("CARGO_BIN_EXE_melt"));
    melt.env("EINKORN_BACKEND", "serial").args(args.split_whitespace());
    melt
}

/// Runs `melt` on a file called `in.data` that holds `data`.
pub fn melt_file(data: impl AsRef<[u8]>, args: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.data");
    std::fs::write(&path, data).unwrap();
    melt(args).arg("--data").arg(path).output().unwrap()
}

/// The rows of a run that succeeded.
#[track_caller]
pub fn rows(output: &Output) -> Vec<Row> {
    assert!(output.status.success(), "{output:?}");
    let (table, rate) = str::from_utf8(&output.stdout).unwrap().trim_end().rsplit_once('\n').unwrap();
    let rate: f64 = rate.strip_suffix(" atom-steps per second").unwrap().parse().unwrap();
    assert!(rate.is_finite());
    parse_table(table)
}

/// The rows under the header of a table.
pub fn parse_table(table: &str) -> Vec<Row> {
    let mut lines = table.lines();
    assert_eq!(lines.next(), Some("Step Temp E_pair TotEng Press"));
    let numbers = |line: &str| line.split(' ').map(|word| word.parse().unwrap()).collect::<Vec<_>>();
    lines.map(|line| numbers(line).try_into().unwrap()).collect()
}

/// Asserts agreement to a relative 10⁻⁸.
#[track_caller]
pub fn assert_close(found: &[Row], expected: &[Row], case: &str) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-8 * b.abs();
    let agree =
        found.len() == expected.len() && found.as_flattened().iter().zip(expected.as_flattened()).all(close);
    assert!(agree, "{case}:\n   found {found:?}\nexpected {expected:?}");
}
