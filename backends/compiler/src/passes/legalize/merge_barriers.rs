//! `merge-barriers` undoes the copying of barriers.
//!
//! All threads of a warp must reach a barrier by the same instruction. rustc's optimisers do not know what a barrier
//! is, and may give each side of a branch its own copy of a barrier that lies behind the branch. This pass joins the
//! sides again at one call, and branches anew behind it, so every thread still does just what it did.
//!
//! Requires: the copies are [marked](crate::extract::barrier_copies), and nothing has been inlined since.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::interface::PassContext;
use crate::ir::symbols::{self, marker::BARRIER_COPY};
use crate::llvm::{Function, Module, merge_calls};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    if module.function(BARRIER_COPY).is_none() {
        return Ok(());
    }
    module.run_passes("function(lower-invoke)", None)?;
    if !symbols::calls(module, BARRIER_COPY).is_empty() {
        module.definitions().into_iter().for_each(merge_in);
    }
    module.run_passes("function(reg2mem,sroa)", None)
}

fn merge_in(function: Function<'_>) {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for pair in function.instructions().windows(2) {
        if pair[0].calls(BARRIER_COPY) {
            sets.entry(pair[0].operand(0).as_integer()).or_default().push(pair[1]);
            pair[0].remove();
        }
    }
    sets.values().for_each(|copies| merge_calls(copies));
}
