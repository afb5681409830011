//! `separate-views` tells LLVM that a store to one view, or to one array of scratch, does not change any other.
//!
//! ```text
//! for k { *sum += a[k] * b[k] }      becomes      s = *sum; for k { s += a[k] * b[k] }; *sum = s
//! ```
//!
//! It is the `__restrict__` of CUDA, and legal because the borrow checker has kept the arguments apart. Each access through
//! a marker of exclusive memory gets a type for LLVM's type-based alias analysis, which is named after the marker's key.
//! All loads of read-only memory share one more type.
//!
//! Requires: `simplify` has run, so that a key is loaded straight from the parameters.

use anyhow::Result;
use einkorn_primitives::bundle::Field;

use crate::analysis::parameters;
use crate::analysis::provenance::{derived_from, plain_accesses};
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Module, Opcode, Value};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    // LLVM keeps a store in its loop if a load there might see it, even an invariant one.
    classify(symbols::calls(module, marker::READ_ONLY).into_iter().map(|call| *call).collect(), "read-only");
    for call in symbols::calls(module, marker::EXCLUSIVE).into_iter().filter(|call| call.function() == kernel)
    {
        let mut key = call.operand(1).as_instruction();
        if let Some(cast) = key.filter(|key| key.opcode() == Opcode::SameBits) {
            key = cast.operand(0).as_instruction();
        }
        let Some(Field { parameter, offset, .. }) = key.and_then(|key| parameters::field(key, Field::PROOF))
        else {
            continue;
        };
        classify(vec![*call], &format!("{parameter}+{offset}"));
    }
    Ok(())
}

fn classify(roots: Vec<Value<'_>>, class: &str) {
    plain_accesses(&derived_from(roots)).for_each(|access| access.set_alias_class(&[class]));
}
