//! `mark-read-only` marks each load that can only read from a view that the launch does not write.
//!
//! Such a load may move past stores, and uses the GPU's read-only cache. This is legal because the borrow checker keeps every
//! writer away from a `&view` while the launch runs.
//!
//! Requires: the markers of read-only pointers are still there. It finds more once more has been inlined.

use anyhow::Result;

use crate::analysis::provenance::{derived, users};
use crate::interface::PassContext;
use crate::ir::symbols::marker;
use crate::llvm::{Instruction, Module, Opcode};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let users = derived(module, marker::READ_ONLY).into_iter().flat_map(users);
    users.filter(|user| user.opcode() == Opcode::Load).for_each(Instruction::mark_invariant);
    Ok(())
}
