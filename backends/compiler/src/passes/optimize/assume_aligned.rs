//! `assume-aligned` lets the fast copy assume that a view starts at a multiple of 8 or 16 bytes, if its elements are arrays
//! or structs of a size that keeps that alignment.
//!
//! ```text
//! four loads of an `[f32; 4]`, aligned to 4      become      one load, aligned to 16
//! ```
//!
//! The code generator does the merging. This is legal because the pass lists the pointer, and the runtime uses the fast
//! copy only in a launch where it has that alignment. Every view that einkorn allocates does, and so do its slices.
//!
//! Requires: `llvm-O3` has run, so that a view's pointer is loaded straight from the parameters.

use std::collections::HashSet;

use anyhow::Result;

use crate::analysis::parameters;
use crate::analysis::provenance::{derived_from, plain_accesses};
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Module, Value};

/// The bytes of a GPU's widest load.
const WIDEST: u64 = 16;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let kernel = symbols::kernel(module);
    let views =
        [marker::GLOBAL, marker::READ_ONLY].into_iter().flat_map(|marker| symbols::calls(module, marker));
    for view in views.filter(|view| view.function() == kernel) {
        let pointers = derived_from(vec![*view]);
        let claimed = plain_accesses(&pointers).map(|access| access.alignment()).min();
        if let Some(wanted) = element_alignment(&pointers)
            .filter(|&wanted| wanted >= 8 && claimed.is_some_and(|claimed| claimed < wanted))
            && let Some(field) =
                view.operand(0).as_instruction().and_then(|load| parameters::field(load, wanted as u8))
        {
            view.assume_aligned(wanted);
            context.facts.fields.push(field);
            context.facts.needs_optimising = true;
        }
    }
    Ok(())
}

/// The largest power of two, up to [`WIDEST`], that divides the largest step by which a variable index moves a pointer.
fn element_alignment(pointers: &HashSet<Value<'_>>) -> Option<u64> {
    let offsets = pointers.iter().filter_map(|pointer| pointer.as_instruction()?.scaled_index());
    let step = offsets.filter(|(index, _)| !index.is_constant()).map(|(_, step)| step).max()?;
    Some(1 << (step | WIDEST).trailing_zeros())
}
