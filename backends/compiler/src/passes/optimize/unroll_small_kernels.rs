//! `unroll-small-kernels` replaces `simt::is_small(limit)` by true, if the kernel has at most `limit` instructions.
//!
//! ```text
//! if is_small(limit) { four iterations } else { one iteration }      becomes      four iterations
//! ```
//!
//! The library asks this to decide whether each thread runs several iterations at once. A large kernel would gain
//! nothing from the copies of its body, and one that loops would spend its registers on two sets of counters. Either answer
//! is legal: the results are the same, apart from the grouping of a reduction.
//!
//! Requires: `simplify` and `expand-messages` have run, so that only the kernel's own work is counted.

use anyhow::Result;

use crate::analysis::failing::working_size;
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if context.facts.loops {
        return Ok(());
    }
    let working = module.definitions().into_iter().filter(|&each| !symbols::is_reporting(each));
    let size: usize = working.map(working_size).sum();
    for call in symbols::calls(module, marker::IS_SMALL) {
        if call.operand(0).as_integer().is_some_and(|most| size as i64 <= most) {
            call.replace(call.ty().constant(1));
            context.facts.is_unrolled = true;
        }
    }
    Ok(())
}
