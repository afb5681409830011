//! `measure` records the facts about the optimised kernel that the target's passes and the runtime need: its stack
//! size, its loops, and whether it is bound by its loads. It does not change the module.
//!
//! Requires: all shared passes that change the module have run.

use anyhow::Result;

use crate::analysis::{load_bound, loops, provenance, stack};
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (kernel, facts) = (symbols::kernel(module), &mut context.facts);
    facts.stack = stack::measure(module, context.recursion_bytes);
    facts.load_bound = load_bound::find(kernel);
    facts.loops = facts.loops || loops::is_looping(kernel, facts.load_bound, facts.is_fast_copy);
    // A thread that loads 16 bytes at a time has enough in flight with one iteration.
    facts.is_long |= facts.loops || facts.fields.iter().any(|field| field.role == 16);
    facts.may_diverge |= provenance::shows_addresses(module);
    Ok(())
}
