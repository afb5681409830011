//! `avoid-flag-casts` replaces each conversion of a `bool` to a float by a `select` between two floats.
//!
//! ptxas 13.0 can drop the conversion, and leave the integer 1. It compiles the `select` correctly, and to less code.
//!
//! Requires: no later pass simplifies instructions, which would turn the `select` back into a conversion.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Module, Opcode};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    for cast in module.instructions() {
        let set = match cast.opcode() {
            Opcode::UnsignedToFloat => 1.0,
            Opcode::SignedToFloat => -1.0,
            _ => continue,
        };
        if cast.operand(0).ty().integer_bits() == Some(1) {
            cast.replace(cast.select_before(cast.operand(0), [set, 0.0].map(|value| cast.ty().float(value))));
        }
    }
    Ok(())
}
