//! Runs the example programs as a user would.

#[macro_use]
extern crate einkorn_testing;

mod amr;
mod callers;
#[cfg(feature = "hdf5")]
mod checkpoints;
mod data_files;
mod dynamics;
mod examples;
mod harness;
mod hydro;
mod integrations;
#[cfg(feature = "mpi")]
#[path = "../../../portability/tests/suite/mpirun.rs"]
mod mpirun;
mod npb;
mod pic;
mod reference;
mod running;
mod usage;

use einkorn_testing::main;
use harness::{command, on_each_gpu};

fn tour_on(backend: &str) {
    let mut tour = command("tour", env!("CARGO_BIN_EXE_tour"));
    let output = tour.env("EINKORN_BACKEND", backend).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    // The sum of 1 + 2i below n is n², and the n deposits fall evenly on 64 counters.
    let n = 1_u64 << 16;
    assert_eq!(String::from_utf8_lossy(&output.stdout), format!("{} {:?}\n", n * n, [n / 64; 64]));
}

#[test]
fn tour_on_the_cpu_and_the_emulator() {
    ["serial", "threads:3", "emulator"].into_iter().for_each(tour_on);
}

on_each_gpu!(tour_on_a_gpu: |backend| {
    tour_on(backend);
});
