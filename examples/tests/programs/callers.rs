//! Programs in Fortran and C++, which CMake links with a static library of kernels.

use std::path::Path;
use std::process::Command;

use einkorn_testing::skip;

use crate::harness::{on_gpu, value};
use crate::running::built;

/// Builds the folder `caller` with these options, and runs the programs.
fn build_and_run(tools: &[&str], options: &[&str], programs: &[&str]) {
    let source = built("caller").unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("caller"));
    if let Some(tool) = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err()) {
        skip(format_args!("{tool} is not installed"));
    }
    let Some(library) = built("libheat_kernels.a") else {
        skip("`cargo test` builds examples unless it is given `--test`")
    };
    let folder = tempfile::tempdir().unwrap();
    let cmake = |command: &mut Command| {
        let output = command.current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    cmake(Command::new("cmake").arg(source).arg(format!("-DKERNELS={}", library.display())).args(options));
    cmake(Command::new("cmake").args(["--build", "."]));
    for program in programs {
        assert!(
            value(&Command::new(folder.path().join(program)).output().unwrap(), "Difference") < 1e-14,
            "{program}"
        );
    }
}

#[test]
fn fortran_and_cpp_run_a_kernel_on_their_arrays() {
    build_and_run(&["cmake", "gfortran"], &[], &["from-fortran", "from-cpp"]);
}

#[test]
fn cpp_runs_it_on_its_own_stream_of_cuda() {
    on_gpu("cuda", |_| {
        build_and_run(&["cmake", "nvcc"], &["-DWITH_CUDA=ON", "-DWITH_FORTRAN=OFF"], &["from-cpp"])
    });
}
