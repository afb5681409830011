//! `overlap-launches` prepares a fast copy to start while the kernel before it is still running.
//!
//! It puts a comment at the start of the kernel. On a GPU with programmatic dependent launch, the runtime replaces that by
//! `griddepcontrol.wait`, which returns when the earlier kernel has ended. Only the latency of the launch overlaps.
//!
//! ptxas may move a load through the read-only cache ahead of that instruction. So the pass makes the load of the fault
//! flag an atomic one, which stays behind it. Every other access of memory is behind the test of that flag.
//!
//! Requires: the markers for the status and for read-only memory are still there.

use anyhow::Result;
use einkorn_primitives::bundle::OVERLAP_COMMENT;

use crate::analysis::provenance::{derived_from, sources, users};
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Module, Opcode, Type};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    let statuses = Vec::from_iter(symbols::calls(module, marker::STATUS).into_iter().map(|call| *call));
    let mut flags = symbols::calls(module, marker::READ_ONLY);
    flags.retain(|call| {
        call.function() == kernel && sources(call.operand(0)).iter().all(|source| statuses.contains(source))
    });
    let pointers = derived_from(flags.into_iter().map(|call| *call).collect());
    let loads =
        Vec::from_iter(pointers.into_iter().flat_map(users).filter(|user| user.opcode() == Opcode::Load));
    if context.facts.is_fast_copy && !loads.is_empty() {
        loads.into_iter().for_each(|load| context.target.pin(load));
        let first = kernel.instructions().into_iter().find(|each| each.opcode() != Opcode::Alloca);
        first.expect("a block has a terminator").assembly_before(
            [OVERLAP_COMMENT, "~{memory}"],
            Type::void(module),
            &[],
        );
    }
    Ok(())
}
