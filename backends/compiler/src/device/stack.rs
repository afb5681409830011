//! The stack of a lane.
//!
//! The driver sizes it from the call graph, unless that has a cycle or a call through a pointer. Then the
//! compiler asks for a size, and has each function check it: a GPU would overflow in silence.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::code::{Cause, Violation};
use super::faults;
use super::split::{HOOKS, OVERFLOW_HOOK};
use super::target::KERNEL;
use crate::llvm::{Function, Machine, Module, Opcode, Type};

/// For what a frame holds besides its variables: saved and spilled registers, and arguments.
const FRAME_SLACK: u64 = 2048;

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

    pub fn violation(&self, most: u64) -> Option<Violation> {
        let bytes = self.total.max(self.depth());
        (bytes > most).then(|| Violation { cause: Cause::LargeFrame { bytes, most }, chain: Vec::new() })
    }

    /// Starts each function with the check if there is a limit, and else removes its hook.
    pub fn guard(&self, module: &mut Module<'_>, machine: &Machine) -> Result<()> {
        if self.limit.is_none() {
            let Some(hook) = module.global(OVERFLOW_HOOK) else { return Ok(()) };
            hook.internalise();
            return module.run_passes("globaldce", machine);
        }
        for function in module.definitions() {
            let name = function.name();
            if name != KERNEL && !faults::is_reporting(function) && HOOKS.iter().all(|hook| hook.0 != name) {
                let first = function.instructions().into_iter().find(|each| each.opcode() != Opcode::Alloca);
                let first = first.expect("a block has a terminator");
                first.call_before("einkorn.frame.check", Type::void(module), &[]);
            }
        }
        Ok(())
    }
}
