//! How much stack a thread needs.
//!
//! The driver sizes the stack from the call graph, unless that has a cycle or a call through a pointer. In that case the
//! compiler asks for a size, and has each function check it, because a GPU would overflow in silence.

use super::has_cycle;
use crate::ir::symbols::KERNEL;
use crate::llvm::{Function, Module};

/// For what a frame holds besides its variables: saved and spilled registers, and arguments.
const FRAME_SLACK: u64 = 2048;

#[derive(Clone, Copy, Default)]
pub struct Stack {
    /// The variables of all functions, were each on the stack once.
    total: u64,
    /// How far below the kernel's frame another may end, if the functions check.
    limit: Option<u64>,
    largest_callee: u64,
    /// The kernel's own variables.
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

    /// The most that one function other than the kernel takes.
    pub fn largest_frame(&self) -> u64 {
        self.largest_callee + FRAME_SLACK
    }

    /// The most that the kernel is taken to need for itself.
    pub fn kernel_frame(&self) -> u64 {
        self.own + FRAME_SLACK
    }

    /// The limit, and the frame that finds itself beyond it. Zero without a limit.
    pub fn depth(&self) -> u64 {
        self.limit.map_or(0, |limit| (limit + self.largest_frame()).next_multiple_of(16))
    }

    /// The bytes that must fit the target's limit.
    pub fn bytes(&self) -> u64 {
        self.total.max(self.depth())
    }
}
