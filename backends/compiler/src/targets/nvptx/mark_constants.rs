//! `mark-constants` has a fast copy load each integer parameter once, in a line of PTX that the runtime can find.
//!
//! ```text
//! ld.param.b64 %rd1, [kernel_param_2+40]; // constant 0      may become      mov.b64 %rd1, 512;
//! ```
//!
//! For a kernel that is launched often with the same extents, strides and captures, the runtime makes that replacement.
//! ptxas then folds the index arithmetic into the addresses. It is always legal, since parameters do not change.
//!
//! Requires: no later pass optimises, since LLVM cannot see through inline PTX.

use std::collections::BTreeMap;

use anyhow::Result;
use einkorn_primitives::bundle::{CONSTANT_COMMENT, Field};

use crate::analysis::parameters;
use crate::interface::PassContext;
use crate::ir::symbols::{self, KERNEL};
use crate::llvm::{Module, Opcode};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if !context.facts.is_fast_copy {
        return Ok(());
    }
    let (instructions, mut values) = (symbols::kernel(module).instructions(), BTreeMap::new());
    let first =
        instructions.iter().find(|each| each.opcode() != Opcode::Alloca).expect("a block has a terminator");
    for &load in &instructions {
        let Some(field @ Field { parameter, offset, bytes, .. }) = parameters::field(load, Field::CONSTANT)
        else {
            continue;
        };
        let (bits, register) = match load.ty().integer_bits() {
            _ if load.alignment() < bytes.into() => continue,
            Some(16) => (16, "=h"),
            Some(32) => (32, "=r"),
            Some(64) => (64, "=l"),
            _ => continue,
        };
        let number = values.len();
        load.replace(*values.entry(field).or_insert_with(|| {
            context.facts.fields.push(field);
            let line = format!(
                "ld.param.b{bits} $0, [{KERNEL}_param_{}+{offset}]; {CONSTANT_COMMENT}{number}",
                parameter + 2
            );
            first.assembly_before([&line, register], load.ty(), &[])
        }));
    }
    Ok(())
}
