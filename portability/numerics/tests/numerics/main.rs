//! Each test runs on every back end. It compares with plain loops in `Complex<f64>`, or with the values of NumPy and SciPy.

#[macro_use]
extern crate einkorn_testing;

mod batched;
mod dense;
mod fft;
mod market;
#[cfg(feature = "mpi")]
#[path = "../../../tests/suite/mpirun.rs"]
mod mpirun;
mod simd;
mod solvers;
mod sparse;
mod support;
mod team;

use einkorn_testing::main;
