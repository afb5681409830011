//! `unroll-local-loops` unrolls the short loops of a constant length that index a local array or a constant table.
//!
//! ```text
//! for q in 0..3 { f[q] = old[[q, i + C[q]]] }      becomes      f0 = old[[0, i]]; f1 = old[[1, i + 1]]; f2 = old[[2, i - 1]]
//! ```
//!
//! The array then goes into registers, and the table into the addresses. LLVM would leave such a loop rolled, because its
//! bounds checks make it look large.
//!
//! Requires: `simplify` has inlined the closure. The same pass runs on a CPU's copy of the loop.

use anyhow::Result;
use einkorn_primitives::tuning::{UNROLLED_INSTRUCTIONS, UNROLLED_ROUNDS};

use crate::analysis::nest::{CANONICAL, Loop, Nest};
use crate::analysis::provenance::{is_variable, sources};
use crate::interface::PassContext;
use crate::ir::symbols;
use crate::llvm::{Function, Module, Value};

/// The maths libraries have it on their rare paths.
const DISABLE: &str = "llvm.loop.unroll.disable";

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let working = module.definitions().into_iter().filter(|&each| !symbols::is_reporting(each));
    let names = Vec::from_iter(working.map(|function| function.name()));
    names.iter().try_for_each(|name| module.run_passes_on(name, "loop-simplify"))?;
    unroll(module, names)
}

/// Runs the pass on these functions, whose loops are in canonical form. It leaves them so.
pub fn unroll(module: &mut Module<'_>, names: Vec<String>) -> Result<()> {
    names.iter().try_for_each(|name| unroll_in(module, name))
}

fn unroll_in(module: &mut Module<'_>, name: &str) -> Result<()> {
    // The loops within a triangular nest get their constant lengths when the one around them is unrolled.
    for _ in 0..4 {
        if !module.function(name).is_some_and(mark) {
            break;
        }
        let unroll = "loop-unroll<O3;no-peeling;no-profile-peeling;no-runtime;no-partial>";
        module.run_passes_on(name, &format!("{unroll},{CANONICAL}"))?;
    }
    Ok(())
}

/// Asks LLVM to unroll the loops that qualify, and returns whether there are any.
fn mark(function: Function<'_>) -> bool {
    let Some(nest) = Nest::new(function) else { return false };
    let wanted =
        Vec::from_iter(nest.loops.iter().filter_map(|each| {
            Some((each, rounds(each).filter(|_| is_local(each) && !each.is_independent())?))
        }));
    let size_in = |outer: &Loop<'_>| -> u64 {
        let copies = |block| {
            let around = wanted
                .iter()
                .filter(|(each, _)| outer.blocks.contains(&each.header) && each.blocks.contains(block));
            around.fold(1_u64, |copies, (_, rounds)| copies.saturating_mul(*rounds))
        };
        outer.blocks.iter().fold(0, |size, block| {
            size.saturating_add(copies(block).saturating_mul(block.body().len() as u64))
        })
    };
    let fitting = Vec::from_iter(wanted.iter().filter(|(each, _)| size_in(each) <= UNROLLED_INSTRUCTIONS));
    fitting.iter().for_each(|(each, _)| each.latch.terminator().mark_loop("llvm.loop.unroll.full"));
    for each in nest.loops.iter().filter(|each| each.is_independent() && !fitting.is_empty()) {
        each.latch.terminator().mark_loop(DISABLE);
    }
    !fitting.is_empty()
}

/// About how often a short loop runs, if that is constant.
fn rounds(each: &Loop<'_>) -> Option<u64> {
    each.rounds()
        .filter(|&rounds| rounds <= UNROLLED_ROUNDS && !each.latch.terminator().has_loop_mark(DISABLE))
}

/// Whether a loop accesses a local array or a constant table at an address that it computes.
fn is_local(each: &Loop<'_>) -> bool {
    let addresses =
        each.instructions().filter_map(|access| access.pointer()).filter(|&address| each.defines(address));
    let is_table = |source: Value<'_>| {
        let mut globals = Vec::new();
        source.collect_globals(&mut globals);
        globals.iter().any(|global| global.as_variable().is_some_and(|table| table.is_constant()))
    };
    addresses.flat_map(sources).any(|source| is_variable(&source) || is_table(source))
}
