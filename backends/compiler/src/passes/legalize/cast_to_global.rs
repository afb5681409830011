//! `cast-to-global` replaces each marker of global memory by a cast to that address space and back. The code generator
//! then uses the instructions for global memory, which are faster than the generic ones.
//!
//! Requires: no later pass simplifies instructions, which would fold the casts away.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

/// The number that NVIDIA's and AMD's code generators both give global memory.
pub const GLOBAL_SPACE: u32 = 1;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    for call in
        [marker::GLOBAL, marker::READ_ONLY].into_iter().flat_map(|marker| symbols::calls(module, marker))
    {
        call.replace(call.cast_before(call.cast_before(call.operand(0), GLOBAL_SPACE), 0));
    }
    module.sweep();
    Ok(())
}
