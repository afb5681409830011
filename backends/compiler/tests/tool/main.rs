//! Runs `cargo einkorn` as a user would, through the real cargo, rustc and linker, on `tests/workspace`.
//!
//! `UPDATE_EXPECT=1` rewrites the snapshots of the error messages.

#[macro_use]
extern crate einkorn_testing;

mod amd;
mod atomics;
mod bisect;
mod build;
mod command;
mod emitted;
mod new;
mod objects;
mod rebuilds;
mod refusals;
mod shapes;

use einkorn_testing::main;
