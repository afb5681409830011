//! What cannot run on a GPU fails the build, with all its messages at once.

use expect_test::expect_file;

use crate::build::{attempt, tool_in};

fn errors(program: &str, profile: &str) -> String {
    let arguments = format!("build --quiet --profile {profile} -p refused --bin {program}");
    let (printed, success) = attempt(&mut tool_in("default", &arguments));
    assert!(!success, "{printed}");
    printed
}

/// The whole text in a debug build. The optimiser shortens chains of calls, but must hide no error.
fn check(program: &str) {
    let debug = errors(program, "dev");
    expect_file![format!("{}/tests/snapshots/{program}.txt", env!("CARGO_MANIFEST_DIR"))].assert_eq(&debug);
    let kernels = |text: &str| {
        let mut notes: Vec<_> = text
            .lines()
            .filter_map(|line| line.split_once("the kernel is"))
            .map(|parts| parts.1.to_owned())
            .collect();
        notes.dedup();
        notes
    };
    let release = errors(program, "release");
    assert_eq!(kernels(&release), kernels(&debug), "{release}");
}

#[test]
fn allocation_io_foreign_calls_and_catching() {
    check("system");
}

#[test]
fn mutable_statics_and_thread_locals() {
    check("statics");
}

#[test]
fn captured_addresses_and_oversized_data() {
    check("captures");
}

#[test]
fn variables_that_a_team_shares() {
    check("teams");
}

#[test]
fn the_hosts_instructions() {
    if cfg!(target_arch = "x86_64") { check("x86") } else { einkorn_testing::skip("the host is not x86-64") }
}

#[test]
fn a_newcomers_mistakes_come_with_what_to_do() {
    let printed = errors("mistakes", "dev");
    let cases = [
        ("x.len()", "pass a view as an argument"),
        ("\"range\"", "`&mut view` needs a range of the view's rank"),
        ("u[i]", "indexed by an array as long as its rank"),
        ("u.slice", "an index or a range of `usize` for each axis"),
        ("\"scalar\"", "plain values are captured by a `move` closure"),
        ("self.dt * x[i]", "as in `let dt = self.dt;`"),
        ("*x += dt", "use the `move` keyword"),
        ("\"swap\"", "use `split_at_mut`"),
        ("outer[i]", "as arguments, not as captures"),
        ("y[i] = x[i]", "so write `*y = …`"),
        ("old[b][i]", "as arguments, not as captures"),
        ("seen[i]", "as arguments, not as captures"),
        ("z[i] = 1.0", "so write `*y = …`"),
        ("x[0]", "`x.to_vec()?[i]`"),
        ("\"again\"", "`(x, &mut *y)`"),
        ("einkorn::Arguments", "a field is a `View`"),
    ];
    // Each shows once for a kernel, a function or a struct.
    for (text, count) in [("as arguments, not as captures", 3), ("x.to_vec()", 1), ("cannot be a field", 1)] {
        assert_eq!(printed.matches(text).count(), count, "{printed}");
    }
    for (code, remedy) in cases {
        let error = printed.split("error[").find(|error| error.contains(code));
        assert!(error.is_some_and(|error| error.contains(remedy)), "{code}: {printed}");
    }
}
