//! `guard-stack` starts each function with a check of the stack, if the depth of the calls is not known.
//!
//! The target defines `einkorn.frame.check`, so each target runs this pass among its own.
//!
//! Requires: `measure` has run.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, KERNEL, hook};
use crate::llvm::{Module, Opcode, Type};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if context.facts.stack.limit().is_none() {
        let Some(hook) = module.global(hook::OVERFLOW) else { return Ok(()) };
        hook.internalise();
        return module.run_passes("globaldce", &context.machine);
    }
    for function in module.definitions() {
        let name = function.name();
        if name != KERNEL && !symbols::is_reporting(function) && !hook::is_one(&name) {
            let first = function.instructions().into_iter().find(|each| each.opcode() != Opcode::Alloca);
            first.expect("a block has a terminator").call_before(
                "einkorn.frame.check",
                Type::void(module),
                &[],
            );
        }
    }
    Ok(())
}
