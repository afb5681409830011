//! How much stack a thread needs.
//!
//! The GPU's driver sizes the stack from the call graph, unless that has a cycle or an indirect call. In that case the
//! compiler requests a size, and has each function check for overflow, which a GPU would not detect.

use super::has_cycle;
use crate::ir::symbols::KERNEL;
use crate::llvm::{Function, Module};

/// An allowance for what a frame holds besides its variables: saved and spilled registers, and arguments.
const FRAME_SLACK: u64 = 2048;

#[derive(Clone, Copy, Default)]
pub struct Stack {
    /// The bytes of the local variables of all functions together.
    total: u64,
    /// How many bytes the frames below the kernel's may take. `None` if the depth of the calls is known.
    limit: Option<u64>,
    largest_callee: u64,
    /// The bytes of the kernel's own local variables.
    own: u64,
}

fn frame_bytes(function: Function<'_>) -> u64 {
    function.instructions().iter().filter_map(|each| each.allocated_bytes()).sum()
}

/// Whether the depth of the calls is not known.
pub fn is_unbounded(module: &Module<'_>) -> bool {
    let all = module.instructions();
    all.iter().any(|each| each.indirect_type().is_some())
        || has_cycle(all.iter().filter_map(|call| Some((**call.function(), **call.called_function()?))))
}

pub fn measure(module: &Module<'_>, recursion_bytes: u64) -> Stack {
    let (kernel, callees): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|each| each.name() == KERNEL);
    let frames: Vec<_> = callees.into_iter().map(frame_bytes).collect();
    let (below_kernel, own) = (frames.iter().sum::<u64>(), kernel.into_iter().map(frame_bytes).sum());
    Stack {
        total: below_kernel + own,
        own,
        limit: is_unbounded(module).then_some(below_kernel + recursion_bytes),
        largest_callee: frames.into_iter().max().unwrap_or(0),
    }
}

impl Stack {
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// An upper bound on the frame of any function other than the kernel.
    pub fn largest_frame(&self) -> u64 {
        self.largest_callee + FRAME_SLACK
    }

    /// An upper bound on the kernel's own frame.
    pub fn kernel_frame(&self) -> u64 {
        self.own + FRAME_SLACK
    }

    /// The stack to request: the limit, plus the frame that detects an overflow. Zero without a limit.
    pub fn depth(&self) -> u64 {
        self.limit.map_or(0, |limit| (limit + self.largest_frame()).next_multiple_of(16))
    }

    /// The bytes that must fit the target's limit.
    pub fn bytes(&self) -> u64 {
        self.total.max(self.depth())
    }
}
