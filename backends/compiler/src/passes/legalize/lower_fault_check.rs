//! `lower-fault-check` makes a thread end at once if an earlier launch has faulted, wherever
//! [`drop_fault_check`](crate::passes::optimize::drop_fault_check) has left that check.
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
