//! `drop-proven-checks` removes from the fast copy each check that an earlier launch has proven.
//!
//! ```text
//! check (i + 1) % n < len; y = x[(i + 1) % n]      becomes      y = x[(i + 1) % n]
//! ```
//!
//! A check is any branch with one side that leads only to a fault: a bounds check, an `assert!`, a test for a division by
//! zero. If its condition and its block are [repeatable](crate::analysis::repeatable), it has the same outcomes in every
//! launch with the same parameters and grid. The pass lists the parameters that matter. The runtime uses the fast copy
//! only behind a launch of the checked code with the same values of those, which either has passed every check, or has
//! faulted and so makes the fast copy exit at once.
//!
//! Requires: `llvm-O3` has inlined all that it will, and the kernel's test for an earlier fault is still there.

use anyhow::Result;

use crate::analysis::repeatable::Repeatable;
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Instruction, Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    let exits_after_fault =
        symbols::calls(module, marker::SKIPS).iter().any(|call| call.function() == kernel);
    let Some(intrinsics) = context.target.intrinsics().filter(|_| exits_after_fault) else { return Ok(()) };
    let mut indices = [intrinsics.other_indices, &[intrinsics.thread_index, intrinsics.block_size]].concat();
    // Which block gets which index in any order differs between launches, so only one of the two is repeatable.
    indices.extend(symbols::calls(module, marker::ANY_BLOCK).is_empty().then_some(intrinsics.block_index));
    let repeatable = Repeatable::new(kernel, &indices);
    let (mut proven, mut blocks) = (Vec::new(), Vec::new());
    for block in kernel.blocks().into_iter().filter(|&block| repeatable.has_block(block)) {
        let (branch, before) = (block.terminator(), proven.len());
        if let (Opcode::Branch, &[if_true, if_false]) = (branch.opcode(), &block.successors()[..])
            && repeatable.is_doomed(if_true) != repeatable.is_doomed(if_false)
        {
            find(&repeatable, branch, 0, repeatable.is_doomed(if_false), &mut proven);
            blocks.extend((proven.len() > before).then_some(block));
        }
    }
    let conditions = proven.iter().map(|&(user, position, _)| user.operand(position)).collect();
    let mut fields = repeatable.inputs(conditions, blocks);
    fields.retain(|field| !context.facts.fields.contains(field));
    context.facts.fields.extend(fields);
    context.facts.needs_optimising |= !proven.is_empty();
    for (user, position, outcome) in proven {
        user.set_operand(position, user.operand(position).ty().constant(outcome.into()));
    }
    Ok(())
}

/// The operand `position` of `user` is `outcome` in a launch that does not fault. Adds it to `proven` if it is repeatable.
/// Otherwise it may be several checks that LLVM has merged, of which some are.
fn find<'m>(
    repeatable: &Repeatable<'m>,
    user: Instruction<'m>,
    position: usize,
    outcome: bool,
    proven: &mut Vec<(Instruction<'m>, usize, bool)>,
) {
    let condition: Value<'m> = user.operand(position);
    let Some(computed) = condition.as_instruction() else { return };
    if repeatable.has_value(condition) {
        proven.push((user, position, outcome));
    } else if let Some((inputs, is_and)) = computed.logic()
        && is_and == outcome
        && condition.users().len() == 1
    {
        inputs.into_iter().for_each(|input| find(repeatable, computed, input, outcome, proven));
    }
}
