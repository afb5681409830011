//! `mark-team-writes` finds the writes by which a team's nested closure could change a variable of the team's body.
//!
//! A team's body appears to run once, but on a GPU every thread of the block runs it, each with its own copy of the
//! variables. Safe code can notice that only if a nested closure writes one of those variables. The closure is `Fn` and
//! `Sync`, so it can write only through atomics, as in an `AtomicU32`, a `Mutex` or an `AtomicSlice`. einkorn's own
//! atomics are still calls of primitives here, so the suspects are the LLVM atomic instructions that a nested closure
//! reaches.
//!
//! This pass marks the suspects, and the variables that belong to a closure itself.
//! [`check_team_writes`](super::check_team_writes) decides later, when inlining has shown where each suspect writes.
//!
//! Requires: nothing has been inlined, so each nested closure is still a function of its own.

use std::collections::HashSet;

use anyhow::Result;
use einkorn_primitives::abi::library::NESTED;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker::NESTED_WRITE};
use crate::llvm::{Function, Global, Module, Opcode, Type};

/// Marks a local variable that a nested closure may write, because its function makes no nested call itself.
pub const PRIVATE: &str = "einkorn.private";

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let is_nested =
        |global: &Global<'_>| global.as_function().is_some_and(|each| symbols::is_instance(each, NESTED));
    let inside = reached(module, module.globals().into_iter().filter(is_nested));
    let mut functions = module.definitions();
    functions.retain(|function| inside.contains(&**function));

    let mut has_suspects = false;
    for write in functions.iter().flat_map(|function| function.instructions()) {
        if matches!(write.opcode(), Opcode::Store | Opcode::Update | Opcode::Exchange)
            && write.atomic().is_some()
        {
            let address = write.operand(usize::from(write.opcode() == Opcode::Store));
            write.call_before(NESTED_WRITE, Type::void(module), &[address]);
            has_suspects = true;
        }
    }
    if !has_suspects {
        return Ok(());
    }
    for function in functions {
        let mut variables = function.instructions();
        variables.retain(|each| each.opcode() == Opcode::Alloca);
        // A nested closure that makes nested calls is a vector's body, whose variables are copied like a team's.
        let is_body =
            || reached(module, [*function]).iter().any(|other| *other != *function && is_nested(other));
        if !variables.is_empty() && !is_body() {
            variables.into_iter().for_each(|variable| variable.mark(PRIVATE));
        }
    }
    Ok(())
}

/// Returns `roots` and all that they refer to. An indirect call may reach any function whose address is taken.
fn reached<'m>(module: &'m Module<'_>, roots: impl IntoIterator<Item = Global<'m>>) -> HashSet<Global<'m>> {
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(roots));
    let mut address_taken = module.definitions();
    address_taken.retain(|each| each.is_address_taken());
    while let Some(global) = pending.pop() {
        if found.insert(global) {
            pending.extend(global.references());
            let instructions = global.as_function().map(Function::instructions).unwrap_or_default();
            if instructions.iter().any(|each| each.indirect_type().is_some()) {
                pending.extend(address_taken.drain(..).map(|function| *function));
            }
        }
    }
    found
}
