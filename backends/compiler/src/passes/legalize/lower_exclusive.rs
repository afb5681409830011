//! `lower-exclusive` replaces each marker of exclusive memory by its pointer, so that later passes see where that is from.
//! A view's pointer keeps the alignment of its elements, which LLVM forgets when it moves a load out of a loop.
//!
//! Requires: `separate-views` has had its turn.

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let views = symbols::calls(module, marker::GLOBAL);
    for call in symbols::calls(module, marker::EXCLUSIVE) {
        if let Some(view) = views.iter().find(|&&view| *view == call.operand(0))
            && let Some(align) = call.operand(2).as_integer()
        {
            view.assume_aligned(align as u64);
        }
        call.replace(call.operand(0));
    }
    Ok(())
}
