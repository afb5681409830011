//! Finds and runs programs, and reads what they print. The tests of the numerical examples share this file.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Output};

use einkorn_testing::skip;

/// The program `name` beside this test, which may have been copied to another machine, or else at `built`.
pub fn command(name: &str, built: &str) -> Command {
    let beside = env::current_exe().unwrap().with_file_name(format!("{name}{}", env::consts::EXE_SUFFIX));
    Command::new(if beside.is_file() { beside } else { built.into() })
}

/// Makes three tests, which call a function with the name of a GPU's back end.
macro_rules! on_each_gpu {
    ($name:ident: $test:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn cuda() {
                crate::running::on_gpu("cuda", $test);
            }

            #[test]
            fn hip() {
                crate::running::on_gpu("hip", $test);
            }

            #[test]
            fn opencl() {
                crate::running::on_gpu("opencl", $test);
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

/// Finds a file or a folder of an example. A staged one lies beside this test, and cargo puts one into `examples`.
pub fn built(file: &str) -> Option<PathBuf> {
    let test = env::current_exe().unwrap();
    let places = [test.with_file_name(file), test.with_file_name("../examples").join(file)];
    places.into_iter().find_map(|path| path.canonicalize().ok())
}

fn executable(name: &str) -> Option<PathBuf> {
    built(&format!("{name}{}", env::consts::EXE_SUFFIX)).filter(|path| path.is_file())
}

/// Runs the examples that are there, and then counts as skipped if any is not.
pub fn run_examples(names: &[&str], backends: &[&str]) {
    let mut missing = Vec::new();
    for &name in names {
        let Some(path) = executable(name) else {
            missing.push(name);
            continue;
        };
        for backend in backends {
            let output = Command::new(&path).env("EINKORN_BACKEND", backend).output().unwrap();
            let ran_there = String::from_utf8_lossy(&output.stdout).contains(&format!("on {backend}"));
            assert!(output.status.success() && ran_there, "{name} on {backend}: {output:?}");
        }
    }
    if !missing.is_empty() {
        // `cargo test --test` builds no examples, and `scripts/stage` takes them only with `STAGE_EXAMPLES=1`.
        skip(format_args!("not built or not staged: {}", missing.join(", ")));
    }
}
