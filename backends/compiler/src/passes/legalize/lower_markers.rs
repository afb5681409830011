//! `lower-markers` replaces the markers that have served the optimisations by their arguments. They are the test by which a
//! thread exits if an earlier launch has faulted, the index of a block in any order, and the address of a table.
//!
//! Requires: no later pass looks for those markers.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let calls = [marker::SKIPS, marker::ANY_BLOCK, marker::TABLE]
        .into_iter()
        .flat_map(|marker| symbols::calls(module, marker));
    calls.for_each(|call| call.replace(call.operand(0)));
    Ok(())
}
