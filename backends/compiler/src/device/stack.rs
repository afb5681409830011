//! The stack of a lane.
//!
//! The driver sizes it from the call graph, unless that has a cycle or a call through a pointer. Then the
//! compiler asks for a size, and has each function check it: a GPU would overflow in silence.

use std::collections::{HashMap, HashSet};

use super::code::{Cause, Violation};
use super::compile::fault_function;
use super::nvptx::{KERNEL, MAX_LOCAL_BYTES};
use super::split::OVERFLOW_HOOK;
use crate::llvm::{Function, Module, Opcode, Type};

/// For what a frame holds besides its variables: saved and spilled registers, and arguments.
const FRAME_SLACK: u64 = 2048;

pub struct Stack {
    /// The variables of all functions, were each on the stack once.
    total: u64,
    /// How far below the kernel's frame another may end, if the functions check.
    limit: Option<u64>,
    largest_callee: u64,
}

fn frame_bytes(function: Function<'_>) -> u64 {
    function.instructions().iter().filter_map(|each| each.allocated_bytes()).sum()
}

/// Whether the depth of the calls is not known.
pub fn is_unbounded(module: &Module<'_>) -> bool {
    let mut callees = HashMap::new();
    for function in module.definitions() {
        let instructions = function.instructions();
        if instructions.iter().any(|each| each.indirect_type().is_some()) {
            return true;
        }
        let called = instructions.iter().filter_map(|each| each.called_function());
        callees.insert(function, called.collect::<Vec<_>>());
    }
    has_cycle(callees)
}

/// Removes the nodes without edges to others that remain, until only cycles and their callers are left.
pub fn has_cycle<T: Copy + Eq + std::hash::Hash>(mut edges: HashMap<T, Vec<T>>) -> bool {
    loop {
        let left: HashSet<T> = edges.keys().copied().collect();
        edges.retain(|_, targets| targets.iter().any(|target| left.contains(target)));
        if edges.len() == left.len() {
            return !left.is_empty();
        }
    }
}

pub fn measure(module: &Module<'_>, recursion_bytes: u64) -> Stack {
    let (kernel, callees): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|each| each.name() == KERNEL);
    let frames: Vec<_> = callees.into_iter().map(frame_bytes).collect();
    let below_kernel: u64 = frames.iter().sum();
    Stack {
        total: below_kernel + kernel.into_iter().map(frame_bytes).sum::<u64>(),
        limit: is_unbounded(module).then_some(below_kernel + recursion_bytes),
        largest_callee: frames.into_iter().max().unwrap_or(0),
    }
}

impl Stack {
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// What the runtime must reserve: the limit, and the frame that finds itself beyond it.
    pub fn bytes(&self) -> u64 {
        self.limit.map_or(0, |limit| (limit + self.largest_callee + FRAME_SLACK).next_multiple_of(16))
    }

    pub fn violation(&self) -> Option<Violation> {
        let bytes = self.total.max(self.bytes());
        (bytes > MAX_LOCAL_BYTES).then(|| Violation { cause: Cause::LargeFrame(bytes), chain: Vec::new() })
    }

    /// Starts each function with the check, if there is a limit.
    pub fn guard(&self, module: &Module<'_>) {
        let exempt = [KERNEL.to_owned(), OVERFLOW_HOOK.to_owned(), fault_function()];
        for function in module.definitions() {
            if self.limit.is_some() && !exempt.contains(&function.name()) {
                let first = function.instructions().into_iter().find(|each| each.opcode() != Opcode::Alloca);
                first.expect("a block has a terminator").call_before(
                    "einkorn.frame.check",
                    Type::void(module),
                    &[],
                );
            }
        }
    }
}
