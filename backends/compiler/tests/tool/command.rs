//! The command line, and the doctor.

use crate::build::{attempt, succeed, tool, tool_in, workspace};

#[test]
fn mistakes_are_named_with_their_remedy() {
    let cases = [
        ("build --gpu sm_61", "`sm_61` is not a GPU that einkorn knows; choose from sm_70"),
        ("fly", "see `cargo einkorn --help`"),
        ("doctor --gpu sm_90", "takes no arguments, but got `--gpu`"),
        ("build --recursion-bytes many", "many"),
    ];
    for (arguments, message) in cases {
        let (printed, success) = attempt(&mut tool(arguments));
        assert!(!success && printed.contains(message), "{printed}");
    }
}

#[test]
fn the_doctor_reports_each_part_and_what_to_do_about_a_lack() {
    let mut doctor = tool("doctor");
    let printed =
        succeed(doctor.env("EINKORN_LIBDEVICE", "none").env("LD_LIBRARY_PATH", workspace().join("tools")));
    for finding in
        ["toolchain  rustc 1.", "LLVM       2", "install the CUDA toolkit", "for CUDA 13.0", "sm_90, 1 GiB"]
    {
        assert!(printed.contains(finding), "{finding:?} is missing from {printed}");
    }
    let (printed, success) = attempt(tool("doctor").env("EINKORN_LIBDEVICE", "Cargo.toml"));
    assert!(
        !success && printed.contains("problem maths") && printed.contains("libdevice.10.bc"),
        "{printed}"
    );
}

#[test]
fn a_run_names_its_maths_library_and_passes_arguments_on() {
    let mut run = tool_in("default", "run -p app --example portable -- --gpu");
    let printed = succeed(run.env("EINKORN_LIBDEVICE", "none").env("EINKORN_BACKEND", "serial"));
    assert!(
        printed.contains("sm_70, sm_90, with the portable maths library")
            && printed.contains("portable --gpu`"),
        "{printed}"
    );
}
