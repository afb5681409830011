//! `assume-large` replaces by false each `simt::is_small` that
//! [`unroll_small_kernels`](crate::passes::optimize::unroll_small_kernels) has left.
//!
//! Requires: nothing.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    for call in symbols::calls(module, marker::IS_SMALL) {
        call.replace(call.ty().constant(0));
        context.facts.is_long = true;
    }
    Ok(())
}
