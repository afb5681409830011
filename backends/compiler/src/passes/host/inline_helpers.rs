//! `inline-helpers` inlines the functions that a closure calls into the wide copies of its loop.
//!
//! A helper that stayed a call would run without AVX and FMA, and would keep the loop from being vectorised. rustc often puts
//! it into another unit of bitcode, from which this pass then takes a copy.
//!
//! Requires: `multiversion` has run.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use einkorn_primitives::tuning::cpu::{HELPER_INSTRUCTIONS, INLINED_INSTRUCTIONS};

use super::multiversion::{passes_vectors, wide_copies};
use crate::ir::inputs::CodegenUnit;
use crate::ir::source_map::Author;
use crate::ir::symbols::path_of;
use crate::llvm::{Function, Global, Instruction, Module};

pub fn run<'c>(module: &mut Module<'c>, units: &[CodegenUnit<'c>]) -> Result<()> {
    let mut sought = BTreeSet::new();
    // Each round inlines one level of calls, which also ends a recursion.
    for _ in 0..4 {
        let callees = wide_copies(module)
            .flat_map(calls)
            .map(|(_, callee)| callee)
            .filter(|callee| !callee.is_defined());
        let missing = Vec::from_iter(
            callees.map(|callee| callee.name()).filter(|name| is_own(name) && sought.insert(name.clone())),
        );
        for unit in units {
            import(module, unit, &missing)?;
        }
        if wide_copies(module).map(mark).sum::<usize>() == 0 {
            break;
        }
        module.run_passes("always-inline", None)?;
    }
    Ok(())
}

/// Whether a symbol is the user's or std's. What the library leaves out of line is outside the loop.
fn is_own(symbol: &str) -> bool {
    let path = path_of(symbol);
    let root = path.split("::").next().unwrap_or_default();
    !symbol.starts_with("llvm.") && root != "einkorn_runtime" && Author::of(root) != Author::Einkorn
}

/// The direct calls of a function, except those that are rare or that ask to stay calls.
fn calls(function: Function<'_>) -> Vec<(Instruction<'_>, Function<'_>)> {
    let all = function.instructions().into_iter().filter_map(|call| Some((call, call.called_function()?)));
    all.filter(|(_, callee)| {
        !["noinline", "cold", "noreturn", "naked"].iter().any(|name| callee.has_attribute(name))
    })
    .collect()
}

/// Marks the calls to inline, and returns their number.
fn mark(wide: Function<'_>) -> usize {
    let features = |function: Function<'_>| function.attribute("target-features").unwrap_or_default();
    let (own, mut size, mut count) = (features(wide), wide.instructions().len(), 0);
    for (call, callee) in calls(wide).into_iter().filter(|(_, callee)| callee.is_defined()) {
        let more = callee.instructions().len();
        let is_portable =
            features(callee).split_terminator(',').all(|each| own.split(',').any(|own| own == each));
        if more <= HELPER_INSTRUCTIONS
            && size + more <= INLINED_INSTRUCTIONS
            && is_portable
            && !passes_vectors(callee)
        {
            call.force_inlining();
            (size, count) = (size + more, count + 1);
        }
    }
    count
}

/// Gives `module` a copy, for inlining only, of each function among `names` that `unit` defines.
fn import<'c>(module: &mut Module<'c>, unit: &CodegenUnit<'c>, names: &[String]) -> Result<()> {
    let is_missing = |name: &&String| module.global(name).is_some_and(|known| !known.is_defined());
    let names = Vec::from_iter(
        names
            .iter()
            .filter(is_missing)
            .filter(|name| memchr::memmem::rfind(unit.bitcode, name.as_bytes()).is_some()),
    );
    if names.is_empty() {
        return Ok(());
    }
    let mut source = module.context().open(unit.bitcode)?;
    source.drop_linker_lists();
    let roots = names.iter().filter_map(|name| source.global(name)).filter(|root| root.is_exported());
    let wanted: HashSet<_> = roots.filter_map(copyable).flatten().collect();
    if wanted.is_empty() {
        return Ok(());
    }
    for global in source.globals().into_iter().filter(|global| global.is_exported()) {
        match global.as_variable() {
            _ if !wanted.contains(&global) => global.internalise(),
            Some(variable) if !variable.is_constant() => variable.undefine(),
            _ => global.keep_for_inlining(),
        }
    }
    module.link(source)
}

/// All that a function refers to in its unit. Returns `None` if that has state of which a copy would make a second.
fn copyable(root: Global<'_>) -> Option<HashSet<Global<'_>>> {
    let (mut pending, mut seen) = (vec![root], HashSet::new());
    while let Some(global) = pending.pop() {
        if !global.is_defined() || !seen.insert(global) {
            continue;
        }
        match (global.as_function(), global.as_variable()) {
            (Some(function), _) => function.load(),
            (_, Some(variable)) if variable.is_constant() => {}
            (_, Some(_)) if global.is_exported() => continue,
            _ => return None,
        }
        pending.extend(global.references());
    }
    Some(seen)
}
