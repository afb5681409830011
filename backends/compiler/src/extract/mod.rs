//! Finds the kernels in a program's bitcode, and makes a module of each.
//!
//! [`descriptor`] finds the kernels. [`reachable`] pulls all that they reach into one module, and on the way applies
//! the [`substitutes`] and the [`libcalls`]. [`split`] cuts that module into one for each kernel.

pub mod barrier_copies;
pub mod descriptor;
mod libcalls;
mod program;
pub mod reachable;
pub mod split;
mod substitutes;

use anyhow::Result;

use crate::llvm::Machine;

/// Makes the machine whose triple and data layout the extracted modules have. That layout must be the host's.
pub type NewMachine = fn() -> Result<Machine>;
