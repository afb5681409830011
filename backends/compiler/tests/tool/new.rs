//! `cargo einkorn new`, and what its project does when plain `cargo` builds it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::build::{attempt, succeed, tool, workspace};

#[test]
fn a_new_project_is_right_under_plain_cargo() {
    let folder = tempfile::tempdir().unwrap();
    let (project, here) = (folder.path().join("heat"), Path::new(env!("CARGO_MANIFEST_DIR")));
    succeed(tool("new").arg(&project));
    fs::copy(here.join("../../Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let run = |backend: &str| {
        let mut cargo = Command::new("cargo");
        cargo.args(["run", "--quiet", "--release"]).current_dir(&project).env("EINKORN_BACKEND", backend);
        cargo.env_remove("RUSTFLAGS").env("CARGO_TARGET_DIR", workspace().join("targets/new"));
        succeed(&mut cargo)
    };
    assert_eq!(run("serial"), "2097152 on serial\n");

    fs::write(project.join("src/main.rs"), include_str!("../workspace/tools/plain.rs")).unwrap();
    for backend in ["threads:2", "emulator"] {
        assert_eq!(run(backend), "[[4, 3, 2, 1], [1, 4, 3, 2], [1, 2, 4, 3]] 1000 [2.0, 8.0]\n");
    }

    let (printed, success) = attempt(tool("new").arg(&project));
    assert!(!success && printed.contains("already exists"), "{printed}");
    assert!(fs::read_to_string(project.join("src/main.rs")).unwrap().contains("reverse"));
}
