//! Gathers a run of checks in front of the work that they guard.
//!
//! A GPU issues instructions in order, and moves no load across a branch. In `u[i] + u[j] + u[k]`, each
//! bounds check is such a branch, so the sum would wait for two loads before the third is even started.
//! Behind the checks, the work is one block, whose loads are all in flight at once.

use std::collections::HashSet;

use super::faults::{self, BEGIN_MESSAGE, RAISE};
use super::markers::{self, GLOBAL};
use super::messages;
use crate::llvm::{Block, Function, Instruction, Module, Opcode, Value};

/// Moves what only the passing side of a check needs behind that check, and behind those that follow.
pub fn gather(module: &Module<'_>) {
    let in_views = markers::derived(module, GLOBAL);
    for function in module.definitions() {
        let checks = Checks { failing: failing_blocks(function), in_views: &in_views };
        while function.blocks().into_iter().filter(|&block| checks.sink(block)).count() > 0 {}
    }
}

/// The blocks that do nothing but lead to a fault.
pub fn failing_blocks(function: Function<'_>) -> HashSet<Block<'_>> {
    let ends = [faults::name(RAISE), faults::name(BEGIN_MESSAGE), "llvm.nvvm.exit".to_owned()];
    let is_idle = |instruction: Instruction<'_>| match instruction.opcode() {
        Opcode::Phi | Opcode::Branch => true,
        Opcode::Call => instruction.called_function().is_some_and(|callee| {
            ends.contains(&callee.name()) || callee.name().starts_with("einkorn.marker.")
        }),
        _ => is_pure(instruction),
    };
    let mut idle = function.blocks();
    idle.retain(|block| block.instructions().into_iter().all(is_idle));
    let (mut failing, mut grew) = (messages::blocks(function), true);
    while std::mem::take(&mut grew) {
        for &block in idle.iter().rev() {
            grew |= block.successors().iter().all(|next| failing.contains(next)) && failing.insert(block);
        }
    }
    failing
}

pub fn is_pure(instruction: Instruction<'_>) -> bool {
    match instruction.opcode() {
        Opcode::Load => instruction.is_invariant(),
        Opcode::Offset | Opcode::Select | Opcode::SameBits | Opcode::Member | Opcode::Fusable => true,
        Opcode::Arithmetic | Opcode::SignedToFloat | Opcode::UnsignedToFloat => true,
        _ => false,
    }
}

struct Checks<'a, 'm> {
    failing: HashSet<Block<'m>>,
    /// The pointers into views that the launch writes.
    in_views: &'a HashSet<Value<'m>>,
}

impl<'m> Checks<'_, 'm> {
    /// If `from` ends in a check, moves what it can behind that, and says whether there was anything.
    fn sink(&self, from: Block<'m>) -> bool {
        let (failing, passing): (Vec<_>, Vec<_>) =
            from.successors().into_iter().partition(|next| self.failing.contains(next));
        let ([to], [_]) = (&passing[..], &failing[..]) else { return false };
        if !to.has_one_predecessor() {
            return false;
        }
        // Every other user lies behind `to`.
        let needs_it_early = |user: Instruction<'m>| {
            let block = user.block();
            block == from || self.failing.contains(&block) || block == *to && user.opcode() == Opcode::Phi
        };
        let (mut moved, mut memory_is_passed) = (false, false);
        for instruction in from.instructions().into_iter().rev().skip(1) {
            let is_pure = is_pure(instruction);
            let is_free = is_pure || !memory_is_passed && self.is_view_access(instruction);
            if is_free
                && !instruction.users().into_iter().filter_map(Value::as_instruction).any(needs_it_early)
            {
                instruction.move_to_start(*to);
                moved = true;
            } else {
                memory_is_passed |= !is_pure;
            }
        }
        moved
    }

    /// A fault marks the views that its launch writes as incomplete, so nobody misses a store to one.
    fn is_view_access(&self, instruction: Instruction<'m>) -> bool {
        let pointer = match instruction.opcode() {
            Opcode::Load => instruction.operand(0),
            Opcode::Store => instruction.operand(1),
            _ => return false,
        };
        self.in_views.contains(&pointer) && instruction.is_plain_access()
    }
}
