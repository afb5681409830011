//! `number-lines` stores each instruction's id as its debug line, if an error message or a line table must map
//! instructions back to the source. Debug lines slow LLVM down, so other builds go without.
//!
//! Requires: no instruction has been added or moved since extraction, whose source map uses the same ids.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    if context.tracks_lines {
        module.add_scopes();
        (1..).zip(module.instructions()).for_each(|(number, instruction)| instruction.set_line(number));
    }
    Ok(())
}
