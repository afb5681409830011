//! Tells the blocks that only lead to a fault from those that do a kernel's work.

use std::collections::HashSet;

use einkorn_primitives::abi::fault::{BEGIN_MESSAGE, RAISE};

use crate::ir::symbols::{self, function_name, marker};
use crate::llvm::{Block, Function, Instruction, Opcode};

/// The blocks from which every path ends the thread, with no side effect but the report of a fault.
pub fn failing_blocks(function: Function<'_>) -> HashSet<Block<'_>> {
    let ends = [RAISE, BEGIN_MESSAGE].map(function_name);
    let is_idle = |instruction: Instruction<'_>| match instruction.opcode() {
        Opcode::Phi | Opcode::Branch => true,
        Opcode::Call => instruction.called_function().is_some_and(|callee| {
            let name = callee.name();
            // An intrinsic that does not return is the target's instruction that ends a thread.
            ends.contains(&name)
                || name.starts_with(marker::PREFIX)
                || name.starts_with("llvm.") && callee.has_attribute("noreturn")
        }),
        _ => is_pure(instruction),
    };
    let mut idle = function.blocks();
    idle.retain(|block| block.instructions().into_iter().all(is_idle));
    let (mut failing, mut grew) = (message_blocks(function), true);
    while std::mem::take(&mut grew) {
        for &block in idle.iter().rev() {
            grew |= block.successors().iter().all(|next| failing.contains(next)) && failing.insert(block);
        }
    }
    failing
}

/// Whether an instruction only computes a value, from its operands and from memory that does not change.
pub fn is_pure(instruction: Instruction<'_>) -> bool {
    match instruction.opcode() {
        Opcode::Load => instruction.is_invariant(),
        Opcode::Offset | Opcode::Select | Opcode::SameBits | Opcode::Member | Opcode::Fusable => true,
        Opcode::Arithmetic | Opcode::SignedToFloat | Opcode::UnsignedToFloat => true,
        // Such as a fused multiply-add, a root or a minimum.
        Opcode::Call => instruction.called_function().is_some_and(|callee| {
            callee.name().starts_with("llvm.")
                && callee.has_attribute("speculatable")
                && !callee.has_attribute("convergent")
        }),
        _ => false,
    }
}

/// The blocks that run only once the message of a panic has begun.
pub fn message_blocks(function: Function<'_>) -> HashSet<Block<'_>> {
    let begins = symbols::calls(function.module(), &function_name(BEGIN_MESSAGE)).into_iter();
    let firsts = begins.filter(|call| call.function() == function).flat_map(|call| call.block().successors());
    firsts.flat_map(|first| first.reach(|_| true)).collect()
}

/// The number of a function's instructions, without those of its failing blocks.
pub fn working_size(function: Function<'_>) -> usize {
    let failing = failing_blocks(function);
    let working = function.blocks().into_iter().filter(|block| !failing.contains(block));
    working.map(|block| block.instructions().len()).sum()
}
