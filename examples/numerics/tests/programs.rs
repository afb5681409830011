//! Runs the one-file examples, which check their own results, and compares `cg` with a plain loop.

#[macro_use]
extern crate einkorn_testing;

#[path = "../../tests/programs/running.rs"]
mod running;

use std::process::{Command, Output};

use einkorn_testing::main;
use running::{assert_refused, command, on_each_gpu, run_examples, value};

const EXAMPLES: [&str; 2] = ["poisson", "reactions"];

#[test]
fn the_examples_run_on_the_cpu_and_the_emulator() {
    run_examples(&EXAMPLES, &["threads:3", "emulator"]);
}

on_each_gpu!(the_examples_run_on_a_gpu: |backend| {
    run_examples(&EXAMPLES, &[backend]);
});

type Entry = (usize, usize, f64);

fn cg(args: &str) -> Command {
    let mut cg = command("cg", env!("CARGO_BIN_EXE_cg"));
    cg.env("EINKORN_BACKEND", "serial").args(args.split_whitespace());
    cg
}

fn cg_file(text: &str, args: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    cg(args).arg(file.path()).output().unwrap()
}

fn market(kind: &str, n: usize, entries: &[Entry]) -> String {
    let kept: Vec<_> = entries.iter().filter(|(i, j, _)| i >= j || kind.ends_with("general")).collect();
    let lines: String = kept.iter().map(|(i, j, a)| format!("{} {} {a}\n", i + 1, j + 1)).collect();
    format!("%%MatrixMarket matrix coordinate {kind}\n{n} {n} {}\n{lines}", kept.len())
}

/// The iterations of the textbook's method.
fn iterations(n: usize, entries: &[Entry]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut r: Vec<_> = (0..n).map(|i| 2.0 + (i as f64).sin()).collect();
    let (mut p, goal, mut count) = (r.clone(), 1e-16 * dot(&r, &r), 0.0);
    while dot(&r, &r) > goal {
        let (mut q, old) = (vec![0.0; n], dot(&r, &r));
        entries.iter().for_each(|&(i, j, a)| q[i] += a * p[j]);
        let alpha = old / dot(&p, &q);
        (0..n).for_each(|i| r[i] -= alpha * q[i]);
        let beta = dot(&r, &r) / old;
        (0..n).for_each(|i| p[i] = r[i] + beta * p[i]);
        count += 1.0;
    }
    count
}

/// The entries that `entry` gives, which are not zero.
fn entries(n: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<Entry> {
    (0..n * n).map(|k| (k / n, k % n, entry(k / n, k % n))).filter(|entry| entry.2 != 0.0).collect()
}

fn band(n: usize, half: usize) -> Vec<Entry> {
    entries(n, |i, j| if i == j { (2 * half + 1 + i % 7) as f64 } else { -f64::from(i.abs_diff(j) <= half) })
}

#[track_caller]
fn assert_solves(output: &Output, n: usize, entries: &[Entry]) {
    let (found, expected) = (value(output, "Iterations"), iterations(n, entries));
    assert!(
        (found - expected).abs() <= 1.0 && value(output, "True residual") < 1.1e-8,
        "{expected}: {output:?}"
    );
}

fn solves_on(backend: &str) {
    let distance =
        |i: usize, j: usize| [1, 7, 49].map(|step| (i / step % 7).abs_diff(j / step % 7)).iter().sum();
    let poisson = entries(343, |i, j| *[6.0, -1.0].get::<usize>(distance(i, j)).unwrap_or(&0.0));
    assert_solves(&cg(&format!("--poisson 7 --backend {backend}")).output().unwrap(), 343, &poisson);
    // Their rows are long enough for each length of a vector.
    for half in [12, 60] {
        let entries = band(130, half);
        assert_solves(
            &cg_file(&market("real general", 130, &entries), &format!("--backend {backend}")),
            130,
            &entries,
        );
    }
}

#[test]
fn it_solves_on_the_cpu_and_the_emulator() {
    ["threads:3", "emulator:64"].into_iter().for_each(solves_on);
}

on_each_gpu!(it_solves_on_a_gpu: solves_on);

#[test]
#[cfg(feature = "hdf5")]
fn a_restart_goes_on_from_the_saved_solution() {
    let folder = tempfile::tempdir().unwrap();
    let run = |args: &str| cg(args).current_dir(folder.path()).output().unwrap();
    let straight = run("--poisson 6 --checkpoint whole.h5 --vtk x.vtkhdf");
    assert_refused(&run("--poisson 6 --max-iterations 9 --checkpoint part.h5"), "no convergence in 9");
    let rest = run("--poisson 6 --restart part.h5 --backend emulator");
    assert!(
        value(&rest, "Iterations") < value(&straight, "Iterations") && value(&rest, "True residual") < 1e-8
    );
    let again = run("--poisson 6 --restart whole.h5");
    assert_eq!(
        ["Iterations", "True residual"].map(|name| value(&again, name)),
        [0.0, value(&straight, "True residual")]
    );
    assert_refused(&run("--poisson 5 --restart whole.h5"), "[216], and not [125]");
    assert_refused(&run("--poisson 5 --vtk no/such.vtkhdf"), "cannot write no/such.vtkhdf");

    std::fs::write(folder.path().join("old.h5"), include_bytes!("cg.h5")).unwrap();
    assert_eq!(value(&run("--poisson 2 --restart old.h5"), "Iterations"), 0.0);
}

#[test]
fn every_kind_of_file_gives_the_same_however_it_was_saved() {
    let result = |text: &str| ["Iterations", "True residual"].map(|name| value(&cg_file(text, ""), name));
    let clean = market("real general", 40, &band(40, 2));
    for kind in ["real symmetric", "integer general", "Integer Symmetric"] {
        assert_eq!(result(&market(kind, 40, &band(40, 2))), result(&clean), "{kind}");
    }
    let messy = format!("\u{feff}{}", clean.replace(' ', "\t ").replace('\n', " \r\n\r\n% a comment\r\n"));
    assert_eq!(result(&messy), result(&clean));
    assert_eq!(result("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 2"), [1.0, 0.0]);
}

#[test]
fn a_matrix_that_is_not_positive_definite_is_named_so() {
    let cases: [&[Entry]; 5] = [
        &[(0, 0, 1.0), (1, 1, 1.0), (0, 1, 2.0), (1, 0, 2.0)],
        &[(0, 0, 1.0), (1, 1, 1.0), (0, 1, -1.0), (1, 0, -1.0)],
        &[(0, 0, 1.0), (1, 1, -1.0)],
        &[(0, 0, 4.0), (1, 1, 4.0), (1, 0, 1.0)],
        &[(0, 0, 1.0)],
    ];
    for entries in cases {
        assert_refused(&cg_file(&market("real general", 2, entries), ""), "not positive definite");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let header = "%%MatrixMarket matrix coordinate real general\n";
    for (text, message) in [
        ("", "it is empty"),
        ("1 1 1\n1 1 1\n", "first line"),
        ("%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 0\n", "complex"),
        (&format!("{header}2 3 1\n1 1 1\n"), "square"),
        (&format!("{header}2 2 3\n1 1 1\n"), "entries"),
        (&format!("{header}1 1 1\n2 1 1\n"), "cannot read"),
        (&format!("{header}1 1 1\n1 1 one\n"), "one"),
        (&format!("{header}1 1 1\n1 1 NaN\n"), "(1, 1) is NaN"),
        (&format!("{header}4000000000 4000000000 1\n1 1 1\n"), "only 1 entries"),
        (&format!("{header}9000000000000 9000000000000 1\n1 1 1\n"), "below 2^32"),
        (&format!("{header}1 1 9000000000000\n1 1 1\n"), "entries"),
    ] {
        assert_refused(&cg_file(text, ""), message);
    }
    for (args, message) in [
        ("", "required"),
        ("missing.mtx", "cannot read missing.mtx"),
        ("--poisson 850", "1..=849"),
        ("--poisson 4 --tolerance 0", "between 0 and 1"),
        ("--poisson 9 --max-iterations 3", "no convergence in 3"),
    ] {
        assert_refused(&cg(args).output().unwrap(), message);
    }
}
