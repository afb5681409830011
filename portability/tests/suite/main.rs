//! The tests of einkorn's public interface. Each is written once and runs on every back end.
//!
//! To add one, put a `fn name(space: &ExecutionSpace) -> Result<()>` into the `on_every_space!` of its
//! topic, and check it against plain loops. `cargo einkorn test` compiles its kernels for the GPU, so
//! unless they are `host_only` they must not allocate or capture references.
//!
//! | To run | Pass |
//! |---|---|
//! | one back end | `::serial`, `::threads`, `::emulator_32`, `::emulator_64`, `::cuda` or `::hip` |
//! | on a GPU, or else fail | `EINKORN_REQUIRE=cuda`, or `hip` |
//! | under compute-sanitizer | what `scripts/stage` does |
//! | the soak test for five minutes | `EINKORN_SOAK_SECONDS=300`, and `soak` |
//! | another schedule of the emulator | `EINKORN_EMULATOR_SEED=N` |

#[macro_use]
extern crate einkorn_testing;

mod algorithms;
mod arguments;
mod arithmetic;
mod atomics;
mod containers;
mod copies;
mod delivery;
mod derived;
mod elements;
mod errors;
mod exchange;
#[cfg(feature = "hdf5")]
mod files;
mod finite;
mod generic;
mod graphs;
mod instances;
mod interop;
mod lanes;
mod large;
mod layouts;
mod lifetimes;
mod memory;
mod messages;
mod mirrors;
#[cfg(feature = "mpi")]
mod mpi;
#[cfg(feature = "mpi")]
mod mpirun;
mod operations;
mod orderings;
mod packs;
mod panics;
mod particles;
mod policies;
#[cfg(feature = "profile")]
mod profilers;
mod progress;
mod random;
mod ranges;
mod recipes;
mod reducers;
mod reductions;
mod refused;
mod repeats;
mod scans;
mod scatter;
mod scratch;
mod selection;
mod slices;
mod soak;
mod strategies;
mod stress;
mod subviews;
mod sums;
mod support;
mod teams;
mod vectors;
mod views;

use einkorn_testing::main;
