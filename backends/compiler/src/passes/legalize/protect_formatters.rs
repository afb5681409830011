//! `protect-formatters` keeps `core::fmt::write` and the formatters of numbers from being inlined, so that
//! [`expand_messages`](super::expand_messages) still finds their calls.
//!
//! Requires: `device-attributes` has run, which would remove the attribute again.

use anyhow::Result;
use einkorn_primitives::abi::FORMAT;

use crate::interface::PassContext;
use crate::ir::symbols::{function_name, number_kind};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    for function in module.definitions() {
        if function.name() == function_name(FORMAT) || number_kind(function).is_some() {
            function.add_attribute("noinline");
        }
    }
    Ok(())
}
