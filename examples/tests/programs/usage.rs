//! The command line of `melt`, and the form of its output.

use crate::harness::*;

#[test]
fn rows_come_at_the_start_at_each_interval_and_at_the_end() {
    let steps = |args| -> Vec<f64> {
        rows(&melt(&format!("--cells 2 {args}")).output().unwrap()).iter().map(|row| row[0]).collect()
    };
    assert_eq!(steps(""), [0.0, 50.0, 100.0]);
    assert_eq!(steps("--steps 7 --thermo 3"), [0.0, 3.0, 6.0, 7.0]);
    assert_eq!(steps("--steps 7 --thermo 0"), [0.0, 7.0]);
    assert_eq!(steps("--steps 0"), [0.0]);
}

#[test]
fn rows_have_the_digits_that_lammps_prints() {
    let stdout = String::from_utf8(melt_file(FCC500_DATA, "--steps 0").stdout).unwrap();
    assert_eq!(stdout.lines().nth(1), FCC500_THERMO.lines().nth(1));
}

#[test]
fn the_default_lattice_has_32000_atoms() {
    let output = melt("--steps 0").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "melt: 32000 atoms on serial\n");
}

#[test]
fn the_lattice_run_is_repeatable() {
    let run = || rows(&melt("--cells 3 --steps 5").output().unwrap());
    assert_eq!(run(), run());
}

#[test]
fn bad_arguments_are_refused() {
    for (args, message) in [
        ("--cells 0", "at least 2 cells"),
        ("--cells 1", "at least 2 cells"),
        ("--cells 1000", "limit of 134217728 atoms"),
        ("--cells 18446744073709551615", "limit of 134217728 atoms"),
        ("--steps -1", "invalid value '-1'"),
        ("--cells 3 --data in.data", "cannot be used with"),
        ("--data missing.data", "cannot read missing.data"),
        ("--backend abacus", "is not a back end"),
    ] {
        assert_refused(&melt(args).output().unwrap(), message);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = melt("--cells 2 --steps 1000000000 --thermo 1").stdout(writer).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "melt: 32 atoms on serial\n");
}
