//! Runs a test again in a process of its own, to see what it prints and how it exits.

use std::process::{Command, Output};

use crate::test_name;

const VARIABLE: &str = "EINKORN_SUITE_CHILD";

/// Whether this process is one that [`child`] started.
pub fn is_child() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// The command that runs the current test again, alone.
pub fn child() -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the tests know their executable"));
    command.args([&test_name(), "--exact"]).env(VARIABLE, "1");
    command
}

/// Standard output, and then standard error.
pub fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Runs [`child`] with these variables, asserts that it passes, and returns all that it printed.
#[track_caller]
pub fn in_child(variables: &[(&str, &str)]) -> String {
    let output = child().envs(variables.iter().copied()).output().expect("the child starts");
    let printed = printed(&output);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{}\n{printed}", output.status);
    printed
}
