//! `mark-read-only` marks each load that can only read from a view that the launch does not write.
//!
//! ```text
//! load double, ptr %x      becomes      load double, ptr %x, !invariant.load !{}
//! ```
//!
//! A marked load may move past stores, and uses the read-only cache, like CUDA's `__ldg`. This is legal because the
//! borrow checker keeps every writer away from a `&view` while the launch runs.
//!
//! Requires: the markers of read-only pointers are still there. The pass runs twice, since inlining reveals more loads.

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
