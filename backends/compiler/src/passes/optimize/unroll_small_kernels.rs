//! `unroll-small-kernels` answers yes where the library asks whether the kernel is small, if it is.
//!
//! The library then has each thread run several iterations at once. A large kernel would gain nothing from that, and is spared the
//! copies of its body. Either answer gives the same results, apart from the grouping of a reduction.
//!
//! Requires: `simplify` and `expand-messages` have run, so that the size is that of the kernel's own work.

use anyhow::Result;

use crate::analysis::failing::working_size;
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let working = module.definitions().into_iter().filter(|&each| !symbols::is_reporting(each));
    let size: usize = working.map(working_size).sum();
    for call in symbols::calls(module, marker::IS_SMALL) {
        if call.operand(0).as_integer().is_some_and(|most| size as i64 <= most) {
            call.replace(call.ty().constant(1));
        }
    }
    Ok(())
}
