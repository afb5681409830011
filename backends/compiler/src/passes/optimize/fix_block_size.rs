//! `fix-block-size` makes the block size a constant, in the copy of a team's kernel that is only for the default size.
//!
//! ```text
//! for (i = threadIdx.x; i < 512; i += blockDim.x)      becomes      i = threadIdx.x; i = threadIdx.x + 256
//! ```
//!
//! This is legal because the runtime launches that copy with no other size.
//!
//! Requires: `reoptimise` follows.

use anyhow::Result;
use einkorn_primitives::kernel::BLOCK;

use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let Some(intrinsics) = context.target.intrinsics().filter(|_| context.facts.has_default_block) else {
        return Ok(());
    };
    for call in symbols::calls(module, intrinsics.block_size) {
        call.replace(call.ty().constant(BLOCK.into()));
    }
    symbols::calls(module, intrinsics.thread_index)
        .into_iter()
        .for_each(|call| call.assume_below(BLOCK.into()));
    context.facts.needs_optimising = true;
    Ok(())
}
