//! The one-file examples in `examples/examples`. Each checks its own result.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use einkorn_testing::skip;

use crate::harness::on_each_gpu;

/// Listed here because a staged test has no source folder to look in.
const EXAMPLES: [&str; 15] = [
    "atomics",
    "axpy",
    "dot",
    "errors",
    "graph",
    "histogram",
    "layouts",
    "random",
    "scan",
    "slices",
    "sort",
    "sparse_rows",
    "stencil",
    "streams",
    "team_tiles",
];

/// A staged example lies beside this test, and cargo puts one into `examples`.
fn executable(name: &str) -> Option<PathBuf> {
    let test = env::current_exe().unwrap();
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let places = [test.with_file_name(&file), test.with_file_name("../examples").join(&file)];
    places.into_iter().find(|path| path.is_file())
}

/// Runs the examples that are there, and then counts as skipped if any is not.
fn run_on(backends: &[&str]) {
    let mut missing = Vec::new();
    for name in EXAMPLES {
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

#[test]
fn each_checks_itself_on_the_cpu_and_the_emulator() {
    run_on(&["serial", "threads:3", "emulator:32", "emulator:64"]);
}

on_each_gpu!(each_checks_itself_on_a_gpu: |backend| {
    run_on(&[backend]);
});

#[test]
fn the_list_is_complete() {
    let Ok(files) = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")) else {
        skip("the source is not on this machine");
    };
    let name = |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".rs")?.to_owned());
    let mut names: Vec<_> = files.map(Result::unwrap).filter_map(name).collect();
    names.sort();
    assert_eq!(names, EXAMPLES);
}
