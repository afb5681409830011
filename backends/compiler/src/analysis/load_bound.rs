//! Recognises kernels whose time goes into code that does little but load, such as a stencil or a dot product.

use einkorn_primitives::tuning::gpu;

use super::failing::working_size;
use crate::llvm::{Block, Function, Instruction, Opcode};

/// The kind of block that a kernel spends its time in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoadBound {
    Straight,
    Loop,
}

fn view_loads(instructions: &[Instruction<'_>]) -> usize {
    instructions.iter().filter(|each| each.opcode() == Opcode::Load && each.is_invariant()).count()
}

pub fn find(kernel: Function<'_>) -> Option<LoadBound> {
    let size = working_size(kernel);
    let kind = |block: Block<'_>| {
        let all = block.instructions();
        let loads = view_loads(&all);
        let (kind, fits) = if block.successors().contains(&block) {
            (LoadBound::Loop, gpu::LOAD_BOUND_LOOP_LOADS.contains(&loads))
        } else {
            let is_most = size <= all.len() * gpu::LOAD_BOUND_KERNEL_RATIO;
            (LoadBound::Straight, is_most && gpu::LOAD_BOUND_BLOCK_LOADS.contains(&loads))
        };
        (fits && all.len() <= loads * gpu::LOAD_BOUND_INSTRUCTIONS_PER_LOAD).then_some(kind)
    };
    kernel.blocks().into_iter().filter_map(kind).max()
}

/// Whether a kernel computes so much from so many loads that it would take more than 128 registers.
pub fn needs_many_registers(kernel: Function<'_>) -> bool {
    gpu::MANY_REGISTERS_INSTRUCTIONS.contains(&working_size(kernel))
        && view_loads(&kernel.instructions()) >= gpu::MANY_REGISTERS_LOADS
}
