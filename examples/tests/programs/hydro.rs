//! Gas dynamics: against the exact solution, and the same bits everywhere.

use std::process::Command;

use crate::harness::{assert_refused, command, on_each_gpu, value};

/// Short runs, with sizes that the ranks do not divide.
const RUNS: [&str; 2] = ["kh --cells 19 --time 0.05", "sod --cells 13 --time 0.4"];

pub fn hydro(args: &str) -> Command {
    let mut hydro = command("hydro", env!("CARGO_BIN_EXE_hydro"));
    hydro.env("EINKORN_BACKEND", "serial").args(args.split_whitespace());
    hydro
}

/// The shape and the numbers of the last state.
pub fn state(mut run: Command) -> (Vec<u64>, Vec<f64>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(value(&run.arg("--npy").arg(file.path()).output().unwrap(), "Steps") > 3.0);
    let array = npyz::NpyFile::new(file.reopen().unwrap()).unwrap();
    (array.shape().to_vec(), array.into_vec().unwrap())
}

#[test]
fn sods_tube_converges_to_the_exact_solution() {
    let error = |cells| value(&hydro(&format!("sod --cells {cells}")).output().unwrap(), "Density error");
    let errors = [32, 64, 128].map(error);
    assert!(errors[1] < 0.62 * errors[0] && errors[2] < 0.62 * errors[1] && errors[2] < 4e-3, "{errors:?}");

    // The published densities on both sides of the contact, and the momentum between the waves.
    let (shape, numbers) = state(hydro("sod --cells 100"));
    assert_eq!(shape, [4, 4, 100]);
    for (at, expected) in [(58, 0.42632), (77, 0.26557), (400 + 77, 0.26557 * 0.92745)] {
        assert!((numbers[at] / expected - 1.0).abs() < 0.005, "{} at {at}", numbers[at]);
    }
}

#[test]
fn a_periodic_run_keeps_its_mass_and_energy_and_draws_its_density() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let [start, end] = [0.0, 0.2]
        .map(|time| hydro(&format!("kh --cells 24 --time {time} --png")).arg(file.path()).output().unwrap());
    for name in ["Mean density", "Mean energy"] {
        assert!((value(&end, name) / value(&start, name) - 1.0).abs() < 1e-14, "{name}");
    }
    let mut reader = png::Decoder::new(std::io::BufReader::new(file.reopen().unwrap())).read_info().unwrap();
    let mut pixels = [0; 24 * 24];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 24);
    assert!(pixels[0] < 30 && pixels[12 * 24] > 225, "the band is dense");
}

fn same_bits_on(backend: &str) {
    for run in RUNS {
        assert_eq!(
            state(hydro(&format!("{run} --backend {backend}"))),
            state(hydro(run)),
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
        ("blast", "possible values: sod, kh"),
        ("--cells 3", "4..=16000"),
        ("--time nan", "must be finite"),
        ("--png no/such/folder.png", "cannot write no/such/folder.png"),
    ] {
        assert_refused(&hydro(args).output().unwrap(), message);
    }
}

#[cfg(feature = "mpi")]
mod ranks {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use super::*;
    use crate::harness::on_ranks;

    fn job(ranks: usize, args: &str) -> Command {
        on_ranks(ranks, &hydro(args))
    }

    fn same_bits(ranks: usize, backend: &str) {
        for run in RUNS {
            let found = state(job(ranks, &format!("{run} --backend {backend}")));
            assert_eq!(found, state(hydro(run)), "{run} on {ranks} ranks of {backend}");
        }
    }

    #[test]
    fn the_same_bits_on_one_two_and_four() {
        [(1, "serial"), (2, "threads:2"), (4, "serial"), (4, "emulator")]
            .into_iter()
            .for_each(|(ranks, backend)| same_bits(ranks, backend));
    }

    on_each_gpu!(the_same_bits_on_two_that_share_a_gpu: |backend| same_bits(2, backend));

    #[test]
    fn killing_one_ends_the_job() {
        let mut job =
            job(2, "kh --cells 64 --time 1e9 --backend serial").stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("cells on serial")));
        let children =
            Command::new("pkill").args(["-KILL", "--newest", "--parent", &job.id().to_string()]).status();
        assert!(children.unwrap().success());
        let said: String = lines.collect();
        assert!(!job.wait().unwrap().success() && said.contains("signal 9"), "{said}");
    }
}
