//! `plain-barriers` makes the barriers of a fast copy as cheap as CUDA's, if no thread of the copy can fault.
//!
//! ```text
//! if barrier_count() != block_size { exit if faulted }; barrier_count() ...      becomes      barrier()
//! ```
//!
//! The library counts the threads at a barrier only to notice one that has faulted. Of two barriers with no access of
//! memory between them, the second is removed as well.
//!
//! Requires: `drop-proven-checks` has run, and `reoptimise` has deleted the failing paths of the checks that it removed.

use anyhow::Result;
use einkorn_primitives::bundle::Field;
use einkorn_primitives::kernel::{BLOCK, MAX_BLOCK};

use crate::analysis::failing::is_pure;
use crate::analysis::parameters;
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::{Function, Instruction, Module, Type};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let Some(names) = context.target.intrinsics() else { return Ok(()) };
    let is_alone = symbols::kernel(module).instructions().into_iter().all(|each| {
        each.indirect_type().is_none() && each.called_function().is_none_or(|callee| !callee.is_defined())
    });
    if !is_alone || symbols::calls(module, names.barrier_count).is_empty() {
        return Ok(());
    }
    stop_counting(module, context)?;

    for block in symbols::kernel(module).blocks() {
        let mut is_behind_barrier = false;
        for each in block.instructions() {
            let is_barrier = each.calls(names.barrier);
            if is_barrier && is_behind_barrier {
                each.remove();
            }
            is_behind_barrier = is_barrier || is_behind_barrier && is_private(each);
        }
    }
    Ok(())
}

/// Makes each barrier that counts its threads a plain one, at which none is missing.
pub fn stop_counting(module: &mut Module<'_>, context: &PassContext<'_>) -> Result<()> {
    let Some(names) = context.target.intrinsics() else { return Ok(()) };
    for count in symbols::calls(module, names.barrier_count) {
        count.call_before(names.barrier, Type::void(module), &[count.operand(0)]);
        count.replace(match context.job.kernel.tuning.block {
            block @ 1..=MAX_BLOCK => count.ty().constant(block.into()),
            _ if context.facts.has_default_block => count.ty().constant(BLOCK.into()),
            _ => count.call_before(names.block_size, count.ty(), &[]),
        });
    }
    module.run_passes("function(early-cse,instsimplify,simplifycfg,adce)", &context.machine)
}

/// Whether no other thread can tell when this instruction runs.
fn is_private(instruction: Instruction<'_>) -> bool {
    let computes =
        |callee: Function<'_>| callee.has_attribute("speculatable") && !callee.has_attribute("convergent");
    is_pure(instruction)
        || parameters::field(instruction, Field::PROOF).is_some()
        || instruction.called_function().is_some_and(computes)
}
