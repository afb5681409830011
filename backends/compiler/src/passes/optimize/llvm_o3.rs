//! `llvm-O3` runs LLVM's own optimiser. It cannot be disabled, because validation relies on it to remove dead code that
//! a GPU could not run.
//!
//! Requires: the kernel is legal for the target, apart from what validation will refuse.

use anyhow::Result;

use crate::analysis::stack;
use crate::interface::PassContext;
use crate::ir::symbols::hook;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if !stack::is_unbounded(module) {
        module.release(hook::OVERFLOW);
    }
    module.run_passes("globaldce,default<O3>", &context.machine)
}
