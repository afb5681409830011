//! `separate-cpu-views` tells LLVM that no store changes a view that the launch only reads, and that a store to one array of
//! scratch changes no other.
//!
//! LLVM can then move loads past stores, and keep an element that is updated several times in a register.
//!
//! Requires: `multiversion` has run. The facts hold within a wide copy, which is never inlined.

use anyhow::Result;
use einkorn_primitives::abi::CRATE;
use einkorn_primitives::cpu_marker;

use super::multiversion::wide_copies;
use crate::analysis::provenance::{derived_from, plain_accesses};
use crate::ir::symbols::{is_marker, path_of};
use crate::llvm::{Function, Instruction, Module, Opcode};

/// The alias class of all stores. Those of scratch are parts of it.
const WRITTEN: &str = "written";

pub fn run(module: &mut Module<'_>) -> Result<()> {
    wide_copies(module).for_each(separate);
    Ok(())
}

fn separate(function: Function<'_>) {
    let all = function.instructions();
    let inputs = Vec::from_iter(all.iter().copied().filter(|&each| is_marker(each, cpu_marker!(input))));
    let loads = Vec::from_iter(accesses(&inputs).into_iter().filter(|each| each.opcode() == Opcode::Load));
    let exclusive = format!("{CRATE}::memory::exclusive");
    let is_scratch = |call: &&Instruction<'_>| {
        call.called_function().is_some_and(|callee| path_of(&callee.name()) == exclusive)
    };
    let scratch = Vec::from_iter(all.iter().filter(is_scratch));
    if loads.is_empty() && scratch.is_empty() {
        return;
    }
    for load in loads {
        load.mark_invariant();
        load.set_alias_class(&["input"]);
    }
    let stores = all.iter().filter(|each| each.opcode() == Opcode::Store && each.is_plain_access());
    stores.for_each(|store| store.set_alias_class(&[WRITTEN]));
    // A team makes one call for each array. The call stays, and keeps the accesses of successive teams in order.
    for (number, &call) in scratch.into_iter().enumerate() {
        accesses(&[call]).into_iter().for_each(|each| each.set_alias_class(&[WRITTEN, &number.to_string()]));
    }
}

/// The plain loads and stores through the results of these calls.
fn accesses<'m>(calls: &[Instruction<'m>]) -> Vec<Instruction<'m>> {
    plain_accesses(&derived_from(calls.iter().map(|call| **call).collect())).collect()
}
