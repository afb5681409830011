//! `inline-lone-calls` inlines each function that is called from one place.
//!
//! LLVM leaves a very large one, such as the body of a team or of a reduction. Its accessors would then be in local memory, and later
//! passes could not follow them to their views.
//!
//! Requires: `simplify` has run.

use anyhow::Result;

use super::simplify::LLVM_PASSES;
use crate::interface::PassContext;
use crate::ir::symbols::{KERNEL, hook};
use crate::llvm::{Function, Module};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if !module.definitions().into_iter().any(may_inline) {
        return Ok(());
    }
    // Some calls may be behind a condition that has just become constant.
    module.run_passes("function(sccp,simplifycfg),globaldce", &context.machine)?;
    let is_lone = |&function: &Function<'_>| match function.users()[..] {
        [user] => user.as_instruction().is_some_and(|call| call.called_function() == Some(function)),
        _ => false,
    };
    let lone =
        Vec::from_iter(module.definitions().into_iter().filter(|&each| may_inline(each)).filter(is_lone));
    lone.iter().for_each(|function| function.add_attribute("alwaysinline"));
    if lone.is_empty() { Ok(()) } else { module.run_passes(LLVM_PASSES, &context.machine) }
}

fn may_inline(function: Function<'_>) -> bool {
    let name = function.name();
    name != KERNEL && !hook::is_one(&name) && !function.has_attribute("noinline")
}
