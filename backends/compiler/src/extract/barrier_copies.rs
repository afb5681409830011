//! Marks the copies that rustc has made of a barrier, for [`merge_barriers`](crate::passes::legalize::merge_barriers).
//!
//! Copies of one call have the same source location, so they must be found before debug information is stripped.

use std::collections::HashMap;

use crate::ir::symbols::marker::BARRIER_COPY;
use crate::llvm::{Instruction, Type};

/// The primitives that are barriers.
pub const PRIMITIVES: [&str; 2] = ["einkorn.simt.barrier", "einkorn.simt.barrier_count"];

/// Marks the copies among `calls`, which are those in one function that may lead to a barrier.
pub fn mark<'m>(calls: impl Iterator<Item = Instruction<'m>>) {
    let (mut numbers, mut sets) = (HashMap::new(), Vec::new());
    for call in calls {
        let Some(location) = call.location() else { continue };
        let number = *numbers.entry((call.callee(), location.key())).or_insert(sets.len());
        sets.resize_with(numbers.len(), Vec::new);
        sets[number].push(call);
    }
    for (number, copies) in (0..).zip(sets) {
        // Copies from loop unrolling run one after another, and need no merging.
        let are_alternatives = |a, b| a != b && can_avoid(a, b) && can_avoid(b, a);
        if copies.iter().any(|&a| copies.iter().any(|&b| are_alternatives(a, b))) {
            for copy in copies {
                let module = copy.module();
                copy.call_before(BARRIER_COPY, Type::void(module), &[Type::word(module).constant(number)]);
            }
        }
    }
}

/// Whether a thread can get to `goal` without passing through the block of `obstacle`.
fn can_avoid(obstacle: Instruction<'_>, goal: Instruction<'_>) -> bool {
    goal.function().blocks()[0].reach(|block| block != obstacle.block()).contains(&goal.block())
}
