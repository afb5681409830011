//! `reoptimise` runs LLVM's optimiser again on the fast copy. Without their checks, its loops can be unrolled, its arrays
//! can go into registers, and an element that a loop updates is stored once.
//!
//! Requires: nothing. It does nothing unless `drop-proven-checks` or `assume-aligned` has changed the copy.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if std::mem::take(&mut context.facts.needs_optimising) {
        module.run_passes("globaldce,default<O3>", &context.machine)?;
    }
    Ok(())
}
