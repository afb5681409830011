//! `register-hints` tells ptxas how many blocks a multiprocessor must hold, which sets the registers that a thread may use.
//!
//! A kernel whose range has `launch_bounds` keeps those.
//!
//! Requires: `measure` has run.

use anyhow::Result;
use einkorn_primitives::kernel::{BLOCK, Tuning};

use crate::analysis::load_bound::needs_many_registers;
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let Tuning { block: block @ 1.., min_blocks: 0, .. } = context.job.kernel.tuning else { return Ok(()) };
    let kernel = symbols::kernel(module);
    if context.facts.load_bound.is_some() {
        // If one block is enough, ptxas takes the registers to start many loads before it waits for one. It would otherwise
        // save them for more blocks.
        kernel.set_attribute("nvvm.minctasm", "1");
    } else if block <= BLOCK && needs_many_registers(kernel) {
        // A few registers beyond 128 would cost up to half the threads that a multiprocessor holds.
        kernel.set_attribute("nvvm.minctasm", &(2 * BLOCK / block).to_string());
    }
    Ok(())
}
