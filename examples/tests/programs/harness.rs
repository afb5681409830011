//! Finds and runs the programs, and reads what they print.

use std::env;
use std::process::{Command, Output};

pub const FCC500_DATA: &str = include_str!("../fixtures/fcc500.data");
pub const FCC500_THERMO: &str = include_str!("../fixtures/fcc500.thermo");

/// Step, temperature, pair energy, total energy and pressure.
pub type Row = [f64; 5];

/// The program `name` beside this test, which may have been copied to another machine, or else at `built`.
pub fn command(name: &str, built: &str) -> Command {
    let beside = env::current_exe().unwrap().with_file_name(format!("{name}{}", env::consts::EXE_SUFFIX));
    Command::new(if beside.is_file() { beside } else { built.into() })
}

/// The same command under mpirun.
#[cfg(feature = "mpi")]
pub fn on_ranks(ranks: usize, command: &Command) -> Command {
    let mut job = crate::mpirun::mpirun(ranks);
    job.arg(command.get_program()).args(command.get_args());
    job.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    job
}

/// Makes three tests, which call a function with the name of a GPU's back end.
macro_rules! on_each_gpu {
    ($name:ident: $test:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn cuda() {
                crate::harness::on_gpu("cuda", $test);
            }

            #[test]
            fn hip() {
                crate::harness::on_gpu("hip", $test);
            }

            #[test]
            fn opencl() {
                crate::harness::on_gpu("opencl", $test);
            }
        }
    };
}

pub(crate) use on_each_gpu;

/// Runs `test` if the back end opens.
pub fn on_gpu(backend: &str, test: fn(&str)) {
    einkorn_testing::require_gpu(backend);
    test(backend);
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

/// Asserts that a run failed in an orderly way, with `message` in its error.
#[track_caller]
pub fn assert_refused(output: &Output, message: &str) {
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(matches!(output.status.code(), Some(1 | 2)), "expected {message:?}, but got {output:?}");
    assert!(stderr.contains(message), "expected {message:?} in {stderr:?}");
    assert!(!["inf", "nan", "NaN", "atom-steps"].iter().any(|word| stdout.contains(word)), "{stdout}");
}

/// The number behind `name: ` in what a successful run printed.
#[track_caller]
pub fn value(output: &Output, name: &str) -> f64 {
    assert!(output.status.success(), "{output:?}");
    let mut lines = str::from_utf8(&output.stdout).unwrap().lines();
    let rest = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).expect(name);
    rest.split_whitespace().next().unwrap().parse().unwrap()
}
