//! `drop-implied-checks` has LLVM remove the bounds checks that earlier ones imply.
//!
//! ```text
//! check i + 3; check i + 1      becomes      check i + 3
//! ```
//!
//! This is legal if `i + 3` does not wrap, which LLVM must prove. `llvm-O3` runs the same LLVM pass, but before it
//! unrolls loops, and unrolling is where most of these checks come from.
//!
//! Requires: `llvm-O3` has run.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    module.run_passes("function(constraint-elimination)", &context.machine)
}
