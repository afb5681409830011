//! The options for bisecting a wrong kernel: `--emit-ir` and `--disable-pass`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::build::{attempt, succeed, tool, tool_in};

/// The entries of a folder, in the order of their names.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Builds the stencil with `options`, the last of which takes a folder. Returns what that has for the stencil's kernel.
fn emit(options: &str, folder: &Path) -> PathBuf {
    succeed(tool_in("default", &format!("build -p bisected --gpu sm_70 {options}")).arg(folder));
    let is_stencil = |path: &PathBuf| path.to_string_lossy().contains("/bisected_main_L");
    entries(&folder.join("bisected")).into_iter().find(is_stencil).expect("the kernel has its own entry")
}

fn ptx(options: &str) -> String {
    fs::read_to_string(emit(&format!("{options} --emit-device"), tempfile::tempdir().unwrap().path()))
        .unwrap()
}

/// The names of the files that `--emit-ir` writes.
fn ir_files(options: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let files = entries(&emit(&format!("{options} --emit-ir"), folder.path()));
    assert!(files.iter().all(|file| fs::read_to_string(file).unwrap().contains("@einkorn_kernel(")));
    files.iter().map(|file| file.file_name().unwrap().to_string_lossy().into_owned()).collect()
}

#[test]
fn each_pass_that_changes_a_kernel_leaves_a_numbered_file_even_on_a_warm_cache() {
    ptx("");
    let files = ir_files("");
    assert_eq!(files[0], "00-input.ll");
    let position =
        |files: &[String], pass: &str| files.iter().position(|file| file[2..] == format!("-{pass}.ll"));
    let order =
        ["simplify", "llvm-O3", "sink-past-checks", "cast-to-global"].map(|pass| position(&files, pass));
    assert!(order[0].is_some() && order.is_sorted(), "{files:?}");
    assert_eq!(position(&files, "merge-barriers"), None, "the kernel has no barrier");

    // The other passes keep their numbers, so two builds can be compared file by file.
    let without = ir_files("--disable-pass sink-past-checks");
    assert_eq!((position(&without, "sink-past-checks"), without.last()), (None, files.last()));
}

/// The source stays the same, so either level of the cache would return stale code if its key lacked the option.
#[test]
fn disabling_a_pass_changes_the_code_and_enabling_it_changes_it_back() {
    let usual = ptx("");
    let without_one = ptx("--disable-pass sink-past-checks");
    let without_two = ptx("--disable-pass sink-past-checks,mark-read-only");
    let without_any = ptx("--disable-pass all");
    assert!(usual != without_one && without_one != without_two && without_any != usual);
    assert!(usual.contains("ld.global.nc") && !without_any.contains("ld.global.nc"));
    assert!(ptx("--disable-pass mark-read-only --disable-pass sink-past-checks") == without_two);
    assert!(ptx("") == usual);
}

#[test]
fn an_unknown_or_required_pass_is_an_error_that_lists_the_choices() {
    for (name, problem) in
        [("sink", "there is no pass `sink`"), ("llvm-O3", "the pass `llvm-O3` is required")]
    {
        let (printed, success) = attempt(&mut tool(&format!("build --disable-pass share-addresses,{name}")));
        assert!(!success && printed.contains(problem), "{printed}");
        assert!(
            ["delay-index-checks, ", "drop-fault-check, ", "or all"]
                .iter()
                .all(|choice| printed.contains(choice)),
            "{printed}"
        );
    }
}
