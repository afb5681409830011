//! Finds the loads of a kernel's own parameters: extents, strides, pointers and captures.

use einkorn_primitives::bundle::Field;

use crate::llvm::{Instruction, Opcode};

/// If this loads an integer or a pointer from a constant offset in the arguments or the captures, returns that field
/// with the given role.
pub fn field(load: Instruction<'_>, role: u8) -> Option<Field> {
    let ty = load.ty();
    let is_word = ty.is_pointer() || ty.integer_bits().is_some_and(|bits| bits <= 64);
    if load.opcode() != Opcode::Load || !load.is_plain_access() || !is_word {
        return None;
    }
    let (mut pointer, mut offset) = (load.operand(0), 0_i64);
    while let Some(step) = pointer.as_instruction() {
        offset = offset.checked_add(step.constant_offset()?)?;
        pointer = step.operand(0);
    }
    let parameter = load.function().parameters().iter().skip(2).position(|&each| each == pointer)?;
    // The size of a type such as `i24` includes padding, which may lie behind the parameter.
    let bytes = ty.stored_bytes() as u8;
    Some(Field { parameter: parameter as u8, offset: offset.try_into().ok()?, bytes, role })
}
