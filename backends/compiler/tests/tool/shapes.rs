//! However a program is built, each of its kernels is in it, and computes the same.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use einkorn_testing::skip;

use crate::build::{attempt, backends, built, has_gpu, kernels_loaded_by, succeed, tool_in, workspace};

/// Checks what `app` prints, and that it loads the kernels that it launches and no others.
fn check(app: &Path, has_users_flag: bool) {
    let value = |i: usize| {
        let mut list = [7, 11, 3, 5, 13].map(|divisor| i % divisor);
        list.sort();
        (0..i % 9).map(|k| list[k % 5] * k).sum::<usize>() % 50
    };
    let norm = ((0..1000).map(|i| value(i).pow(2)).sum::<usize>() as f64).sqrt();
    for backend in backends() {
        assert_eq!(
            succeed(Command::new(app).env("EINKORN_BACKEND", backend)),
            format!("{norm} {has_users_flag}\n")
        );
    }
    let launched = ["app_sorted", "dependency_map_f64_app_main", "dependency_norm"];
    assert_eq!(kernels_loaded_by(&mut Command::new(app)), launched);
    assert_eq!(kernels_loaded_by(Command::new(app).arg("all"))[0], "app_unused");
}

/// Whether an optimised program runs its kernels' second loops.
fn is_wide() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Checks that a fused range fuses on the CPU in all its iterations or in none, and that a plain one never does.
fn check_fusing(app: &Path, is_optimised: bool) {
    for backend in ["serial", "threads:3"] {
        let printed = succeed(Command::new(app).arg("fused").env("EINKORN_BACKEND", backend));
        assert_eq!(printed, if is_optimised && is_wide() { "[0, 101]\n" } else { "[0, 0]\n" });
    }
}

/// Builds with settings of the release profile, and checks.
fn shape(target: &str, settings: &str, rustflags: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut build = tool_in(target, "build --release -p app --emit-device");
    build.arg(folder.path()).env("RUSTFLAGS", rustflags);
    settings
        .split(' ')
        .for_each(|setting| _ = build.args(["--config", &format!("profile.release.{setting}")]));
    succeed(&mut build);
    check(&built(target, "release/app"), rustflags.contains("users_flag"));
    check_fusing(&built(target, "release/app"), true);
    let exchanged = succeed(Command::new(built(target, "release/app")).arg("exchange"));
    assert_eq!(exchanged, format!("{} {}\n", 200 * 9 + 200 * 7, 13 * 2));

    // The primitives have like bodies on the host, and must not have been merged.
    let code = fs::read_to_string(folder.path().join("app/dependency_norm_L17.sm_70.ptx")).unwrap();
    assert!(
        ["%tid.x", "%ctaid.x", "%nctaid.x", "ld.global.nc"].iter().all(|word| code.contains(word)),
        "{code}"
    );
}

#[test]
fn debug_and_release() {
    for (profile, folder) in [("dev", "debug"), ("release", "release")] {
        succeed(&mut tool_in("default", &format!("build -p app --profile {profile}")));
        check(&built("default", &format!("{folder}/app")), false);
        check_fusing(&built("default", &format!("{folder}/app")), profile == "release");
    }
    let answer = |question| {
        succeed(Command::new(built("default", "release/app")).arg(question).env("EINKORN_BACKEND", "serial"))
    };
    assert_eq!(answer("order"), format!("[true, {}]\n", !is_wide()));
    assert_eq!(answer("gathers"), format!("[false, {}]\n", is_wide()));
}

#[test]
fn level_1_thin_lto_one_unit_and_aborting() {
    shape("thin", "opt-level=1 lto='thin' codegen-units=1 panic='abort'", "");
}

#[test]
fn level_2_fat_lto_many_units_and_the_native_cpu() {
    shape("fat", "opt-level=2 lto='fat' codegen-units=256", "-C target-cpu=native --cfg users_flag");
}

#[test]
fn small_without_lto_and_with_debug_information() {
    shape("small", "opt-level='s' lto='off' debug=2 overflow-checks=true", "-C symbol-mangling-version=v0");
}

#[test]
fn smallest_with_fat_lto_stripped_and_aborting() {
    shape("smallest", "opt-level='z' lto=true codegen-units=1 panic='abort' strip=true", "");
}

#[test]
fn unit_integration_and_doc_tests_and_benches() {
    let loaded = |arguments| kernels_loaded_by(&mut tool_in("default", arguments));
    assert_eq!(loaded("test -p app --bins"), ["app_unit"]);
    assert_eq!(loaded("test -p app --test integration"), ["integration_integration"]);
    assert_eq!(loaded("bench -p app --bench timing"), ["timing_main"]);
    let documented = loaded("test -p dependency --doc");
    assert!(documented.len() == 2 && documented[1] == "dependency_norm", "{documented:?}");
}

#[test]
fn two_shared_libraries_in_one_process() {
    succeed(&mut tool_in("default", "build -p left -p right"));
    let libraries = built("default", "debug");
    let mut rustc = Command::new("rustc");
    succeed(
        rustc
            .args(["--edition=2024", "host.rs", "-L"])
            .arg(&libraries)
            .current_dir(workspace().join("tools")),
    );
    let host = || {
        let mut host = Command::new(workspace().join("tools/host"));
        host.env("LD_LIBRARY_PATH", &libraries);
        host
    };
    let expected = [
        "dependency_map_f64_left_left",
        "dependency_norm",
        "dependency_map_f64_right_right",
        "dependency_norm",
    ];
    assert_eq!(kernels_loaded_by(&mut host()), expected);
    for backend in backends() {
        assert_eq!(succeed(host().env("EINKORN_BACKEND", backend)), "4 6 [400000, 400000, 400000]\n");
    }
}

#[test]
fn a_static_library_brings_its_gpu_code() {
    succeed(&mut tool_in("default", "build -p left -p right"));
    let (tools, mut cc) = (workspace().join("tools"), Command::new("cc"));
    cc.arg("caller.c").arg(built("default", "debug/libleft.a")).current_dir(&tools);
    succeed(cc.args(["-Wl,--gc-sections", "-ldl", "-lm", "-lpthread", "-o", "caller"]));
    let caller = || Command::new(tools.join("caller"));
    assert_eq!(kernels_loaded_by(&mut caller()), ["dependency_map_f64_left_left", "dependency_norm"]);
    for backend in backends() {
        assert_eq!(succeed(caller().env("EINKORN_BACKEND", backend)), "4\n");
    }
}

/// The other tests use a GPU if there is one, and pass without. This one records that they could not.
#[test]
fn the_programs_also_run_on_a_gpu() {
    if !has_gpu() {
        let required = std::env::var("EINKORN_REQUIRE").unwrap_or_default();
        assert!(!required.contains("cuda"), "a GPU is required, and there is none");
        skip("there is no GPU");
    }
    let mut run = tool_in("default", "run --quiet -p app --example portable");
    succeed(run.env("EINKORN_BACKEND", "cuda"));
}

/// A script that notes the start of its arguments in `NAME.log`, and then runs `command` on them.
fn script(folder: &Path, name: &str, command: &str) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, format!("#!/bin/sh\necho \"$1 $2\" >>\"$0.log\"\nexec {command} \"$@\"\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn a_users_linker_and_wrapper_with_response_files_and_a_stray_llvm() {
    let folder = tempfile::Builder::new().prefix("own tools").tempdir().unwrap();
    let (linker, wrapper) = (script(folder.path(), "my-gcc", "cc"), script(folder.path(), "wrapper", ""));
    fs::write(folder.path().join("libLLVM.so"), "not a library").unwrap();
    let mut build = tool_in("own", "build -p app");
    build
        .env("CARGO_ENCODED_RUSTFLAGS", format!("-Clinker={}", linker.display()))
        .env("RUSTC_WRAPPER", wrapper);
    succeed(build.env("LONG_COMMAND", "1").env("LD_LIBRARY_PATH", folder.path()));
    check(&built("own", "debug/app"), false);

    let log = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(log("my-gcc.log").lines().any(|line| line.starts_with('@')));
    assert!(log("wrapper.log").lines().any(|line| line.contains("rustc @")));
    fs::remove_dir_all(workspace().join("targets/own")).unwrap();
}

#[test]
fn a_plain_build_keeps_its_cache_and_says_that_it_has_no_gpu_code() {
    let plain = |command| {
        let mut cargo = Command::new("cargo");
        cargo.args([command, "-p", "app", "--target-dir", "targets/default"]).current_dir(workspace());
        attempt(cargo.env("EINKORN_BACKEND", "cuda"))
    };
    assert!(plain("build").1);
    succeed(&mut tool_in("default", "build -p app"));
    let (printed, success) = plain("run");
    assert!(
        !success && !printed.contains("Compiling") && printed.contains("cargo einkorn build"),
        "{printed}"
    );
}

#[test]
fn a_second_toolchain() {
    let version =
        |toolchain: &str| attempt(Command::new("rustc").arg("-V").env("RUSTUP_TOOLCHAIN", toolchain));
    let own = succeed(Command::new("rustc").arg("-V"));
    let list = Command::new("rustup").args(["toolchain", "list"]).output().map(|output| output.stdout);
    let list = String::from_utf8(list.unwrap_or_default()).unwrap();
    let mut names = list.lines().filter_map(|line| line.split(' ').next());
    let Some(other) = names.find(|name| matches!(version(name), (text, true) if text != own)) else {
        skip("no second toolchain is installed");
    };
    let mut build = tool_in("other", "build -p app");
    match attempt(build.env("RUSTUP_TOOLCHAIN", other).env_remove("CARGO").env_remove("LD_LIBRARY_PATH")) {
        (_, true) => check(&built("other", "debug/app"), false),
        (printed, false) => assert!(printed.contains("einkorn needs Rust 1.95 or later"), "{printed}"),
    }
}
