//! `llvm-O3` is LLVM's own optimiser. It cannot be turned off, because only code that survives it is held against a kernel.
//!
//! Requires: the kernel is legal for the target, apart from what will be refused.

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
