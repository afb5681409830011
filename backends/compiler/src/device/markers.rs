//! The primitives that stay opaque calls until the optimiser is done, since it would lose what they say.

use std::collections::HashSet;

use super::target::{GLOBAL_SPACE, KERNEL, SHARED};
use crate::llvm::{Function, Instruction, Module, Opcode, Value};

/// Returns its pointer, which addresses global memory.
pub const GLOBAL: &str = "einkorn.marker.global";
/// Returns its pointer, which addresses global memory that does not change.
pub const READ_ONLY: &str = "einkorn.marker.read_only";
/// Returns the address of the queue's status.
pub const STATUS: &str = "einkorn.marker.status";
/// Ends the lane, where the target has no instruction for that.
pub const EXIT: &str = "einkorn.marker.exit";
/// Return the kernel's first two parameters.
const PARAMETERS: [&str; 2] = [STATUS, "einkorn.marker.sequence"];

pub fn kernel<'m>(module: &'m Module<'_>) -> Function<'m> {
    module.function(KERNEL).expect("the kernel is exported")
}

pub fn calls<'m>(module: &'m Module<'_>, marker: &str) -> Vec<Instruction<'m>> {
    module.function(marker).map(|marker| marker.calls()).unwrap_or_default()
}

/// The pointers from which an instruction makes its own, if that is all it does.
pub fn origins(instruction: Instruction<'_>) -> Option<Vec<Value<'_>>> {
    match instruction.opcode() {
        Opcode::Offset => Some(vec![instruction.operand(0)]),
        Opcode::Phi => Some(instruction.operands().collect()),
        Opcode::Select => Some(instruction.operands().skip(1).collect()),
        _ => None,
    }
}

fn users<'m>(pointer: Value<'m>) -> impl Iterator<Item = Instruction<'m>> {
    pointer.users().into_iter().filter_map(Value::as_instruction)
}

/// The pointers that can only come from calls of `marker`.
pub fn derived<'m>(module: &'m Module<'_>, marker: &str) -> HashSet<Value<'m>> {
    derived_from(calls(module, marker).into_iter().map(|call| *call).collect())
}

/// The constant pointers into a block's shared memory.
pub fn shared_constants<'m>(module: &'m Module<'_>) -> Vec<Value<'m>> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(module.global(SHARED).map(|shared| *shared)));
    while let Some(constant) = pending.pop() {
        found.push(constant);
        let offsets = constant.users().into_iter().filter(|user| user.as_instruction().is_none());
        pending.extend(offsets.filter(|user| user.ty().is_pointer()));
    }
    found
}

/// The pointers that can only come from `roots`.
pub fn derived_from(mut pending: Vec<Value<'_>>) -> HashSet<Value<'_>> {
    let mut derived: HashSet<_> = pending.iter().copied().collect();
    let mut steps = Vec::new();
    while let Some(pointer) = pending.pop() {
        for user in users(pointer).filter(|user| origins(*user).is_some()) {
            if derived.insert(*user) {
                pending.push(*user);
                steps.push(user);
            }
        }
    }
    // A loop's pointer counts if it is assumed to; drop those that also have another origin.
    while let Some(step) = steps.pop() {
        let is_mixed =
            origins(step).is_some_and(|origins| origins.iter().any(|each| !derived.contains(each)));
        if is_mixed && derived.remove(&*step) {
            steps.extend(users(*step));
        }
    }
    derived
}

/// Marks each load that can only read from a read-only view. It may then move past stores, and use the
/// GPU's read-only path.
pub fn mark_read_only(module: &Module<'_>) {
    let users = derived(module, READ_ONLY).into_iter().flat_map(users);
    users.filter(|user| user.opcode() == Opcode::Load).for_each(Instruction::mark_invariant);
}

/// Replaces the markers of global memory by a cast there and back. Any pass that simplifies would fold those away.
pub fn cast_to_global(module: &mut Module<'_>) {
    for call in [GLOBAL, READ_ONLY].into_iter().flat_map(|marker| calls(module, marker)) {
        call.replace(call.cast_before(call.cast_before(call.operand(0), GLOBAL_SPACE), 0));
    }
    module.sweep();
}

/// Gives the kernel its own parameters in place of their markers. Returns whether other functions have such.
pub fn pass_parameters(module: &Module<'_>) -> bool {
    let (kernel, mut has_others) = (kernel(module), false);
    for (marker, parameter) in PARAMETERS.into_iter().zip(kernel.parameters()) {
        for call in calls(module, marker) {
            if call.function() == kernel { call.replace(parameter) } else { has_others = true }
        }
    }
    has_others
}
