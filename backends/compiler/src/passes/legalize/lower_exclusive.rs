//! `lower-exclusive` replaces each marker of exclusive memory by its pointer, so that later passes see where that is from.
//! A view's pointer keeps the alignment of its elements, which LLVM forgets when it moves a load out of a loop. That of
//! scratch goes to its accesses.
//!
//! Requires: `separate-views` has had its turn.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::Module;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let (views, mut with_scratch) = (symbols::calls(module, marker::GLOBAL), BTreeSet::new());
    for call in symbols::calls(module, marker::EXCLUSIVE) {
        let Some(align) = call.operand(2).as_integer() else { continue };
        let view = views.iter().find(|&&view| *view == call.operand(0));
        view.unwrap_or(&call).assume_aligned(align as u64);
        with_scratch.extend(view.is_none().then(|| call.function().name()));
    }
    for name in with_scratch {
        module.run_passes_on(&name, "instcombine<no-verify-fixpoint>,infer-alignment")?;
    }
    symbols::calls(module, marker::EXCLUSIVE).into_iter().for_each(|call| call.replace(call.operand(0)));
    Ok(())
}
