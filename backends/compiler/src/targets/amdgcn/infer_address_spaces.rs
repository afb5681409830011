//! `infer-address-spaces` gives each access its address space, and finds which registers and hidden arguments each
//! function needs.
//!
//! Requires: `cast-to-global` has run, and no marker is left.

use anyhow::Result;

use super::atomic;
use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let passes = "function(infer-address-spaces,early-cse,dce),globaldce,amdgpu-attributor<closed-world>";
    module.run_passes(passes, &context.machine)?;
    atomic::keep_float_sums_apart(module);
    Ok(())
}
