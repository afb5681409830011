//! The one-file examples in `examples/examples`. Each checks its own result.

use std::fs;
use std::path::Path;

use einkorn_testing::skip;

use crate::running::{on_each_gpu, run_examples};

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

#[test]
fn each_checks_itself_on_the_cpu_and_the_emulator() {
    run_examples(&EXAMPLES, &["serial", "threads:3", "emulator:32", "emulator:64"]);
}

on_each_gpu!(each_checks_itself_on_a_gpu: |backend| {
    run_examples(&EXAMPLES, &[backend]);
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
