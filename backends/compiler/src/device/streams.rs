//! Finds kernels whose time goes into a loop that does little but load, such as a dot product for each lane.

use super::nvptx::KERNEL;
use crate::llvm::{Block, Module, Opcode};

/// Unrolling gives such a loop at least this many loads.
const MIN_LOADS: usize = 8;

/// With more instructions for each load, other lanes have enough to do meanwhile.
const MAX_WORK: usize = 6;

pub fn waits_for_memory(module: &Module<'_>) -> bool {
    let streams = |block: &Block<'_>| {
        let all = block.instructions();
        let loads = all.iter().filter(|each| each.opcode() == Opcode::Load && each.is_invariant()).count();
        block.successors().contains(block) && loads >= MIN_LOADS && all.len() <= loads * MAX_WORK
    };
    module.function(KERNEL).expect("the kernel is exported").blocks().iter().any(streams)
}
