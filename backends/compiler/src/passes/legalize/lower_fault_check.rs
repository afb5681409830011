//! `lower-fault-check` turns the marker that [`drop_fault_check`](crate::passes::optimize::drop_fault_check) may have
//! left into a plain test, by which a thread exits if an earlier launch has faulted.
//!
//! Requires: nothing.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    symbols::calls(module, marker::SKIPS).into_iter().for_each(|call| call.replace(call.operand(0)));
    Ok(())
}
