//! `pass-parameters` replaces the markers for the launch's status and sequence number by the kernel's first two
//! parameters.
//!
//! Functions that were not inlined into the kernel keep their markers, which the target then defines.
//!
//! Requires: no later pass looks for those markers in the kernel.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    for (marker, parameter) in [marker::STATUS, marker::SEQUENCE].into_iter().zip(kernel.parameters()) {
        let calls = symbols::calls(module, marker).into_iter();
        calls.filter(|call| call.function() == kernel).for_each(|call| call.replace(parameter));
    }
    Ok(())
}
