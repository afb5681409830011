//! Tracks instructions through LLVM's optimiser. Each has its instruction id as its debug line, which the [source
//! map](super::source_map) turns back into a source location.

use std::collections::HashMap;

use crate::llvm::{Instruction, Module};

/// The ids of the calls through which an instruction was inlined, outermost first, and then its own id.
pub fn chain(instruction: Instruction<'_>) -> Vec<u32> {
    let locations = std::iter::successors(instruction.location(), |location| location.inlined_at());
    let mut numbers: Vec<_> = locations.map(|location| location.line()).filter(|&line| line > 0).collect();
    numbers.reverse();
    numbers
}

/// Numbers the distinct [`chain`]s from one, and makes those numbers the debug lines. Returns the chains in order.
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
