//! `register-hints` tells ptxas how many blocks a multiprocessor must hold, which sets the registers that a thread may
//! use.
//!
//! It adds the attribute `nvvm.minctasm` to the kernel, like the second argument of CUDA's `__launch_bounds__`. That
//! only affects register allocation, so it is always legal. A kernel whose range has `launch_bounds` keeps those.
//!
//! Requires: `measure` has run.

use anyhow::Result;
use einkorn_primitives::kernel::{BLOCK, Tuning};
use einkorn_primitives::tuning::gpu::FULL_FLOAT_REGISTERS;

use crate::analysis::load_bound::needs_many_registers;
use crate::analysis::pressure::float_registers;
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    if context.facts.has_default_block {
        // ptxas aims at a whole number of resident blocks only if it knows their size.
        kernel.set_attribute("nvvm.maxntid", &BLOCK.to_string());
    }
    let Tuning { block: block @ 1.., min_blocks: 0, .. } = context.job.kernel.tuning else { return Ok(()) };
    if context.facts.load_bound.is_some() || float_registers(kernel) >= FULL_FLOAT_REGISTERS {
        // With a minimum of one block, ptxas spends registers on keeping many loads in flight, and not on occupancy. Without one, it
        // may give a kernel that must spill only 32 registers.
        kernel.set_attribute("nvvm.minctasm", "1");
    } else if block <= BLOCK && needs_many_registers(kernel) {
        // Hold the kernel to 128 registers. A few more would cost up to half of the multiprocessor's occupancy.
        kernel.set_attribute("nvvm.minctasm", &(2 * BLOCK / block).to_string());
    }
    Ok(())
}
