//! `sink-past-checks` moves work behind a run of bounds checks, so that all its loads start together.
//!
//! A GPU issues instructions in order, and moves no load across a branch. Each bounds check is such a branch:
//!
//! ```text
//! check i; a = u[i]; check j; b = u[j]; a + b      becomes      check i; check j; a = u[i]; b = u[j]; a + b
//! ```
//!
//! Only pure instructions and plain accesses of views move, and accesses keep their order. A store that moves behind a
//! check is lost if the check fails. That is legal because a fault poisons every view that the launch writes. A store
//! stays if the panic's message may read a written view, as in `*y = f(x); assert!(*y > 0.0, "{y}")`.
//!
//! Requires: `llvm-O3` has run, since it would move the work back. `mark-read-only` lets more loads move.

use std::collections::HashSet;

use anyhow::Result;

use crate::analysis::failing::{failing_blocks, is_pure};
use crate::analysis::provenance::{derived, sources};
use crate::interface::PassContext;
use crate::ir::symbols::marker;
use crate::llvm::{Block, Instruction, Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let in_views = derived(module, marker::GLOBAL);
    for function in module.definitions() {
        let checks = Checks { failing: failing_blocks(function), in_views: &in_views };
        while function.blocks().into_iter().filter(|&block| checks.sink(block)).count() > 0 {}
    }
    Ok(())
}

struct Checks<'a, 'm> {
    failing: HashSet<Block<'m>>,
    /// The pointers into views that the launch writes.
    in_views: &'a HashSet<Value<'m>>,
}

impl<'m> Checks<'_, 'm> {
    /// If `from` ends in a check, moves what it can behind the check. Returns whether anything moved.
    fn sink(&self, from: Block<'m>) -> bool {
        let (failing, passing): (Vec<_>, Vec<_>) =
            from.successors().into_iter().partition(|next| self.failing.contains(next));
        let ([to], [fault]) = (&passing[..], &failing[..]) else { return false };
        if !to.has_one_predecessor() {
            return false;
        }
        // Any other user is dominated by `to`, so it still comes after the instruction.
        let needs_it_early = |user: Instruction<'m>| {
            let block = user.block();
            block == from || self.failing.contains(&block) || block == *to && user.opcode() == Opcode::Phi
        };
        let (mut moved, mut memory_is_passed) = (false, false);
        for instruction in from.instructions().into_iter().rev().skip(1) {
            let is_pure = is_pure(instruction);
            let is_shown = || instruction.opcode() == Opcode::Store && self.may_read_views(*fault);
            let is_free = is_pure || !memory_is_passed && self.is_view_access(instruction) && !is_shown();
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

    fn is_view_access(&self, instruction: Instruction<'m>) -> bool {
        instruction.is_plain_access() && instruction.pointer().is_some_and(|at| self.in_views.contains(&at))
    }

    /// Whether the failing path from `fault` loads from a written view, or passes on a pointer into one.
    fn may_read_views(&self, fault: Block<'m>) -> bool {
        let all = fault.reach(|_| true).into_iter().flat_map(Block::instructions);
        let accesses =
            all.filter(|each| matches!(each.opcode(), Opcode::Load | Opcode::Store | Opcode::Call));
        let pointers = accesses.flat_map(|each| each.operands()).filter(|each| each.ty().is_pointer());
        pointers.flat_map(sources).any(|source| self.in_views.contains(&source))
    }
}
