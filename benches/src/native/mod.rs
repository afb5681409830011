//! The native side: sources that the executable carries, compiles and loads while it runs.
//!
//! So building the benchmarks needs only Rust, and running them needs no cargo.

mod compiler;
mod library;

pub use compiler::{Built, Compiler};
pub use library::{Instance, Library};
