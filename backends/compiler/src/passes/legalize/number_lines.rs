//! `number-lines` gives each instruction its number as its debug line, if an error message or a line table will need to know
//! where instructions came from. That slows LLVM, so other builds go without.
//!
//! Requires: no instruction has been added or moved since extraction, whose source map has the same numbers.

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
