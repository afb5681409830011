//! `measure-teams` records the most threads that a team's nested calls can keep busy, and removes the markers that say so.
//!
//! ```text
//! team.for_each(0..27, ...); team.single(...)      gives      27
//! ```
//!
//! The runtime then gives such teams small blocks. If the length of a nested range is not constant, there is no limit.
//!
//! Requires: `simplify` has inlined the nested calls.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let calls = symbols::calls(module, marker::BUSY_THREADS);
    let threads: Option<Vec<_>> = calls.iter().map(|call| call.operand(0).as_integer()).collect();
    context.facts.busy_threads =
        threads.and_then(|all| all.into_iter().max()).map_or(0, |most| most.max(1) as u32);
    calls.into_iter().for_each(|call| call.remove());
    Ok(())
}
