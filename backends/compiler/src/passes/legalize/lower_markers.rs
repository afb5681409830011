//! `lower-markers` replaces the markers that have served the optimisations by their arguments. One is the test by which a
//! thread exits if an earlier launch has faulted, and the other is the index of a block in any order.
//!
//! Requires: no later pass looks for those markers.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let calls =
        [marker::SKIPS, marker::ANY_BLOCK].into_iter().flat_map(|marker| symbols::calls(module, marker));
    calls.for_each(|call| call.replace(call.operand(0)));
    Ok(())
}
