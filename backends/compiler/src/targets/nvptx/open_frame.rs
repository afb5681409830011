//! `open-frame` has the kernel store its first two parameters and the limit of its stack in shared memory, if another
//! function needs them. `frame.ll` defines the functions that read them there.
//!
//! Requires: `guard-stack` and `pass-parameters` have run.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, KERNEL, marker};
use crate::llvm::{Module, Opcode, Type};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (kernel, limit) = (symbols::kernel(module), context.facts.stack.limit());
    let mut markers =
        [marker::STATUS, marker::SEQUENCE].into_iter().flat_map(|marker| symbols::calls(module, marker));
    if limit.is_none() && markers.next().is_none() {
        return Ok(());
    }
    drop(markers);
    let (parameters, instructions) = (kernel.parameters(), kernel.instructions());
    let first =
        instructions.iter().find(|each| each.opcode() != Opcode::Alloca).expect("a block has a terminator");
    let arguments = [parameters[0], parameters[1], parameters[1].ty().constant(limit.unwrap_or(0))];
    first.call_before("einkorn.frame.open", Type::void(module), &arguments);

    module.link_needed(module.context().parse(include_str!("frame.ll"))?)?;
    module.definitions().iter().filter(|each| each.name() != KERNEL).for_each(|each| each.internalise());
    module.run_passes("always-inline,globaldce", &context.machine)
}
