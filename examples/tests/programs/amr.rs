//! The adaptive mesh: conservation, Sedov's solution, and the same bits everywhere.

use std::process::{Command, Output};

use crate::harness::{assert_refused, command, on_each_gpu, value};

/// Short runs in which blocks are refined and merged.
pub const RUNS: [&str; 2] = [
    "--block 4 --levels 3 --steps 40",
    "--dimensions 3 --block 4 --levels 2 --steps 9 --eos stiffened --single",
];

pub fn amr(args: &str) -> Command {
    let mut amr = command("amr", env!("CARGO_BIN_EXE_amr"));
    amr.env("EINKORN_BACKEND", "serial").args(args.split_whitespace());
    amr
}

/// The steps, the time, the blocks and the hash of all cells.
#[track_caller]
pub fn state(run: &mut Command) -> Vec<String> {
    let output = run.output().unwrap();
    assert!(value(&output, "Blocks") > 8.0);
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    lines
        .filter(|line| ["Steps", "Time", "Blocks", "Checksum"].iter().any(|name| line.starts_with(name)))
        .map(str::to_owned)
        .collect()
}

fn run(args: &str) -> Output {
    amr(args).output().unwrap()
}

#[test]
fn mass_and_energy_are_conserved_across_levels_and_new_meshes() {
    for (args, tolerance) in [
        ("--block 4 --levels 3 --time 0.15", 1e-14),
        ("--block 4 --levels 3 --time 0.05 --eos stiffened", 1e-14),
        ("--block 6 --levels 2 --time 0.1 --single", 1e-6),
        ("--dimensions 3 --block 4 --levels 2 --time 0.1", 1e-14),
    ] {
        let [start, end] = [" --steps 0", ""].map(|more| run(&format!("{args}{more}")));
        assert!(value(&end, "Blocks") > value(&start, "Blocks"), "{args}");
        for name in ["Mass", "Energy"] {
            assert!(
                (value(&end, name) / value(&start, name) - 1.0).abs() < tolerance,
                "{name} with {args}: {end:?}"
            );
        }
    }
}

#[test]
fn the_shock_approaches_sedovs_radius_on_fewer_cells_than_a_uniform_mesh_has() {
    let [coarse, fine] = [2, 4].map(|levels| run(&format!("--block 4 --levels {levels} --time 0.2")));
    // For a cylinder and γ = 1.4, R = 1.004 (E t² / ρ)^(1/4).
    let error = |output| value(output, "Shock radius") / (1.004 * 0.2_f64.sqrt()) - 1.0;
    assert!(
        error(&fine).abs() < 0.07 && error(&fine).abs() < 0.7 * error(&coarse).abs(),
        "{coarse:?}\n{fine:?}"
    );
    assert!(value(&fine, "Cells") < 0.4 * 64.0 * 64.0, "{fine:?}");
}

fn same_bits_on(backend: &str) {
    for run in RUNS {
        assert_eq!(
            state(&mut amr(&format!("{run} --backend {backend}"))),
            state(&mut amr(run)),
            "{run} on {backend}"
        );
    }
}

#[test]
fn the_same_bits_on_threads_and_the_emulator() {
    ["threads:3", "emulator"].into_iter().for_each(same_bits_on);
}

on_each_gpu!(the_same_bits_on_a_gpu: same_bits_on);

#[test]
fn bad_arguments_are_refused() {
    for (args, message) in [
        ("--block 5", "even number"),
        ("--dimensions 1", "2..=3"),
        ("--time=-1", "not negative"),
        ("--eos steam", "ideal"),
    ] {
        assert_refused(&run(args), message);
    }
}

#[cfg(feature = "mpi")]
mod ranks {
    use super::*;
    use crate::harness::on_ranks;

    fn same_bits(ranks: usize, backend: &str) {
        for run in RUNS {
            let found = state(&mut on_ranks(ranks, &amr(&format!("{run} --backend {backend}"))));
            assert_eq!(found, state(&mut amr(run)), "{run} on {ranks} ranks of {backend}");
        }
    }

    #[test]
    fn the_same_bits_on_three_and_four() {
        [(3, "emulator"), (4, "serial")].into_iter().for_each(|(ranks, backend)| same_bits(ranks, backend));
    }

    #[test]
    fn a_rank_may_have_no_block() {
        let alone = amr("--levels 0 --steps 3 --backend serial");
        let [one, two] = [1, 2].map(|ranks| on_ranks(ranks, &alone).output().unwrap());
        assert_eq!((value(&two, "Time"), value(&two, "Blocks")), (value(&one, "Time"), 1.0));
    }

    on_each_gpu!(the_same_bits_on_four_that_share_a_gpu: |backend| same_bits(4, backend));
}
