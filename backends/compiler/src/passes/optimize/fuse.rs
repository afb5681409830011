//! `fuse` turns multiplications and additions into fused multiply-adds, if the kernel's range is `fused()`.
//!
//! ```text
//! p = a * x; s = p + y      becomes      s = fma(a, x, y)
//! ```
//!
//! LLVM's code generator and ptxas would do that too, but each by the shape of the code that it gets. The copies of a kernel
//! would then round differently. So this pass decides once for all copies, and forbids any later fusing.
//!
//! Requires: `llvm-O3` has brought products and sums together, and the fast copy has not been made yet.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Instruction, Module};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    module.instructions().into_iter().for_each(Instruction::contract);
    module.sweep();
    for each in module.instructions().into_iter().filter(|each| each.may_fuse()) {
        if each.users().is_empty() { each.remove() } else { each.forbid_fusion() }
    }
    Ok(())
}
