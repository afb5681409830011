//! `avoid-masked-loads` keeps LLVM's own vectoriser from the loops that LLVM 22 may then miscompile.
//!
//! ```text
//! for i { old = 0; if c[i] { old = a[i]; a[i] = c[i] }; y[i] = old }
//! ```
//!
//! With AVX, the load of `a` gets a mask, and `old` becomes a choice by the same mask. `instcombine` merges the two in the place of
//! the choice, which is behind the store (LLVM's issue 215453). Sums and products can turn into such a choice too. So the pass
//! marks each loop that both reads and writes changing memory, and does either under a condition. [`vectorise`](super::vectorise)
//! still takes such a loop, since it hides its masked loads from `instcombine`. A loop without a condition gets no mask, because
//! of [`NO_MASKED_TAILS`](crate::llvm::NO_MASKED_TAILS).
//!
//! Requires: `inline-helpers` and `separate-cpu-views` have run, or many more loops are marked.

use std::collections::HashSet;

use anyhow::Result;
use einkorn_primitives::abi::CRATE;

use super::multiversion::wide_copies;
use crate::analysis::loops::{Cycle, cycles};
use crate::ir::symbols::path_of;
use crate::llvm::{Block, Function, Instruction, Module, Opcode};

pub fn run(module: &mut Module<'_>) -> Result<()> {
    // A loop that LLVM inlined later would get AVX, and no mark.
    let calls = wide_copies(module).flat_map(Function::instructions);
    calls.filter(|&each| may_be_inlined(each)).for_each(Instruction::forbid_inlining);
    for function in module.definitions().into_iter().filter(|&each| may_have_masks(each)) {
        for cycle in cycles(function).iter().filter(|each| is_at_risk(each)) {
            let is_latch =
                |block: &&Block<'_>| block.successors().iter().any(|next| cycle.entries.contains(next));
            cycle.blocks.iter().filter(is_latch).for_each(|latch| latch.terminator().forbid_vectorising());
        }
    }
    Ok(())
}

fn may_have_masks(function: Function<'_>) -> bool {
    let features = function.attribute("target-features").unwrap_or_default();
    ["+avx", "+sve"].iter().any(|each| features.contains(each))
        || function
            .attribute("target-cpu")
            .is_some_and(|cpu| !["x86-64", "x86-64-v2", "generic"].contains(&&*cpu))
}

/// Whether this is a call of a function, which may have any accesses and branches. The marker for scratch has none.
fn may_be_inlined(each: Instruction<'_>) -> bool {
    let is_known = |callee: Function<'_>| {
        let name = callee.name();
        name.starts_with("llvm.") || path_of(&name) == format!("{CRATE}::memory::exclusive")
    };
    each.opcode() == Opcode::Call
        && each.called_function().map_or_else(|| each.indirect_type().is_some(), |callee| !is_known(callee))
}

fn is_at_risk(cycle: &Cycle<'_>) -> bool {
    let all = Vec::from_iter(cycle.blocks.iter().flat_map(|block| block.instructions()));
    // A short copy or fill of memory becomes loads and stores.
    let is_bulk = |each: Instruction<'_>| {
        each.called_function().is_some_and(|callee| callee.name().starts_with("llvm.mem"))
    };
    let reads =
        |&each: &Instruction<'_>| each.opcode() == Opcode::Load && !each.is_invariant() || is_bulk(each);
    let writes = |&each: &Instruction<'_>| each.opcode() == Opcode::Store || is_bulk(each);
    let accessing = all.iter().filter(|each| reads(each) || writes(each)).map(|each| each.block());
    all.iter().any(|&each| may_be_inlined(each))
        || all.iter().any(reads)
            && all.iter().any(writes)
            && HashSet::<_>::from_iter(accessing).into_iter().any(|block| cycle.can_skip(block))
}
