//! Follows instructions through the optimiser, by giving each its [ordinal](super::source_map) as a line.

use std::collections::HashMap;

use crate::llvm::{Instruction, Module};

pub fn number(module: &Module<'_>) {
    module.add_scopes();
    let instructions = module.definitions().into_iter().flat_map(|function| function.instructions());
    (1..).zip(instructions).for_each(|(ordinal, instruction)| instruction.set_line(ordinal));
}

/// The ordinals of the calls that were inlined down to an instruction, and then its own.
pub fn chain(instruction: Instruction<'_>) -> Vec<u32> {
    let locations = std::iter::successors(instruction.location(), |location| location.inlined_at());
    let mut ordinals: Vec<_> = locations.map(|location| location.line()).filter(|&line| line > 0).collect();
    ordinals.reverse();
    ordinals
}

/// Gives each distinct chain one line, from one, and returns the chains in that order.
pub fn flatten(module: &Module<'_>) -> Vec<Vec<u32>> {
    let (mut chains, mut lines) = (Vec::new(), HashMap::new());
    for function in module.definitions().into_iter().filter(|function| function.scope().is_some()) {
        for instruction in function.instructions().into_iter().filter(|each| each.location().is_some()) {
            instruction.set_line(*lines.entry(chain(instruction)).or_insert_with_key(|chain| {
                chains.push(chain.clone());
                chains.len() as u32
            }));
        }
    }
    chains
}
