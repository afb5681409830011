//! `drop-fault-check` removes a kernel's check of the fault flag, if the kernel is harmless on garbage input.
//!
//! Each thread first loads the flag, and exits if an earlier launch has faulted. The kernel's own loads wait for that
//! test, which makes a tiny kernel a fifth slower:
//!
//! ```text
//! if faulted { return }; y[i] = a * x[i]      becomes      y[i] = a * x[i]
//! ```
//!
//! After a fault, the kernel may then run on incomplete data. That is legal if it only does plain loads and stores, and
//! no loaded value decides an address or a branch: it cannot hang or fault anew, and its output is poisoned anyway.
//! A fast copy keeps the test, since it must not run behind a launch that has failed the checks which it lacks.
//!
//! Requires: `llvm-O3` has inlined all that it will.

use std::collections::HashSet;

use anyhow::Result;

use crate::analysis::failing::failing_blocks;
use crate::analysis::provenance::derived_from;
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Function, Instruction, Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if !context.facts.is_fast_copy && is_data_independent(symbols::kernel(module)) {
        symbols::calls(module, marker::SKIPS)
            .into_iter()
            .for_each(|call| call.replace(call.ty().constant(0)));
    }
    Ok(())
}

fn is_data_independent(kernel: Function<'_>) -> bool {
    let (failing, in_parameters) = (failing_blocks(kernel), derived_from(kernel.parameters().split_off(2)));
    let mut loaded = Vec::new();
    for each in kernel.instructions().into_iter().filter(|each| !failing.contains(&each.block())) {
        match each.opcode() {
            Opcode::Load | Opcode::Store if !each.is_plain_access() => return false,
            Opcode::Load if !in_parameters.contains(&each.operand(0)) => loaded.push(*each),
            Opcode::Call if !is_harmless(each) => return false,
            Opcode::Update | Opcode::Exchange | Opcode::Fence => return false,
            _ => {}
        }
    }
    let mut from_data: HashSet<Value<'_>> = loaded.iter().copied().collect();
    while let Some(value) = loaded.pop() {
        for user in value.users().into_iter().filter_map(Value::as_instruction) {
            if user.pointer() == Some(value) || user == user.block().terminator() {
                return false;
            }
            if user.called_function().is_none_or(|callee| callee.name() != marker::SKIPS)
                && from_data.insert(*user)
            {
                loaded.push(*user);
            }
        }
    }
    true
}

/// Whether a call is to a marker, to a hint for the optimiser, or to an intrinsic that only computes a value.
fn is_harmless(call: Instruction<'_>) -> bool {
    call.called_function().map(|callee| callee.name()).is_some_and(|name| {
        let computes =
            call.ty().size() > 0 && !call.arguments().iter().any(|argument| argument.ty().is_pointer());
        name.starts_with(marker::PREFIX)
            || ["llvm.assume", "llvm.experimental.noalias.scope.decl"].contains(&name.as_str())
            || name.starts_with("llvm.") && computes
    })
}
