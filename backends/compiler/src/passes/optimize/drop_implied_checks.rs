//! `drop-implied-checks` has LLVM remove the bounds checks that earlier ones imply: if `i + 3` is in bounds, so is `i + 1`.
//!
//! LLVM has tried that before it unrolled the loops, which is where most such checks arise.
//!
//! Requires: `llvm-O3` has run.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    module.run_passes("function(constraint-elimination)", &context.machine)
}
