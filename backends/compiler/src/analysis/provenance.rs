//! Where pointers come from.

use std::collections::HashSet;

use crate::ir::symbols::{SHARED, calls};
use crate::llvm::{Instruction, Module, Opcode, Value};

/// The input pointers of a `getelementptr`, a phi or a select.
pub fn origins(instruction: Instruction<'_>) -> Option<Vec<Value<'_>>> {
    match instruction.opcode() {
        Opcode::Offset => Some(vec![instruction.operand(0)]),
        Opcode::Phi => Some(instruction.operands().collect()),
        Opcode::Select => Some(instruction.operands().skip(1).collect()),
        _ => None,
    }
}

pub fn users<'m>(pointer: Value<'m>) -> impl Iterator<Item = Instruction<'m>> {
    pointer.users().into_iter().filter_map(Value::as_instruction)
}

/// The plain loads and stores that go through one of `pointers`.
pub fn plain_accesses<'m>(pointers: &HashSet<Value<'m>>) -> impl Iterator<Item = Instruction<'m>> {
    pointers.iter().flat_map(|&pointer| {
        users(pointer).filter(move |user| user.is_plain_access() && user.pointer() == Some(pointer))
    })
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
    // The search above is optimistic, so that it covers loops. Now drop each pointer that also has another origin.
    while let Some(step) = steps.pop() {
        let is_mixed =
            origins(step).is_some_and(|origins| origins.iter().any(|each| !derived.contains(each)));
        if is_mixed && derived.remove(&*step) {
            steps.extend(users(*step));
        }
    }
    derived
}

/// Whether the kernel casts the address of a local variable to an integer. That integer is the same in all threads of a
/// GPU, but differs between the emulator's threads.
pub fn shows_addresses(module: &Module<'_>) -> bool {
    module.instructions().into_iter().any(|cast| {
        cast.opcode() == Opcode::SameBits
            && cast.ty().integer_bits().is_some()
            && cast.operand(0).ty().is_pointer()
            && sources(cast.operand(0)).iter().any(is_variable)
    })
}

/// Whether a pointer is that of a local variable.
pub fn is_variable(pointer: &Value<'_>) -> bool {
    pointer.as_instruction().is_some_and(|each| each.opcode() == Opcode::Alloca)
}

/// The pointers that `address` is an offset from.
pub fn sources(address: Value<'_>) -> Vec<Value<'_>> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![address]);
    while let Some(pointer) = pending.pop() {
        let earlier = pointer.as_instruction().and_then(|each| match each.opcode() {
            Opcode::SameBits if each.operand(0).ty().is_pointer() => Some(vec![each.operand(0)]),
            _ => origins(each),
        });
        match earlier {
            Some(earlier) => pending.extend(earlier.into_iter().filter(|&each| seen.insert(each))),
            None => found.push(pointer),
        }
    }
    found
}
