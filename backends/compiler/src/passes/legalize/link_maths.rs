//! `link-maths` links the vendor's maths library, if the build has it and the kernel calls a function of it.
//!
//! The vendor's functions also replace those of the portable library, which the module holds if another target needs
//! them.
//!
//! Requires: nothing has been inlined, so the portable functions are still called by name.

use anyhow::Result;
use einkorn_primitives::{abi, maths};

use crate::interface::PassContext;
use crate::ir::symbols::{VENDOR_MATHS, function_name};
use crate::llvm::Module;

pub fn run<'c>(module: &mut Module<'c>, context: &mut PassContext<'c>) -> Result<()> {
    let mut is_used = false;
    for name in maths::NAMES.iter().filter(|_| !context.maths.is_empty()) {
        let ours = [format!("{VENDOR_MATHS}{name}"), function_name(&format!("{}::{name}", abi::MATHS))];
        for function in ours.iter().filter_map(|name| module.function(name)) {
            function.replace_uses(*module.declare(&context.target.maths_name(name), function.value_type()));
            is_used = true;
        }
    }
    if !is_used {
        return Ok(());
    }
    context.maths.iter().try_for_each(|bitcode| module.link_needed(module.context().open(bitcode)?))?;
    context.target.configure_maths(module)
}
