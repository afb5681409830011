//! The passes on the host's code, which make a kernel's loop fast on a CPU. The linker's shim runs them on each unit of
//! bitcode, before link-time optimisation.

mod avoid_masked_loads;
mod convert_quickly;
mod expand_copies;
mod hoist_loads;
mod inline_helpers;
pub mod multiversion;
mod separate_views;
mod vectorise;

use std::cell::RefCell;

use anyhow::Result;
use einkorn_primitives::cpu_marker;

use super::optimize::{choose_values, unroll_local_loops};
use crate::analysis::nest::CANONICAL;
use crate::ir::inputs::CodegenUnit;
use crate::ir::symbols::is_marker;
use crate::llvm::Module;

/// What a pass knows besides its module.
pub struct HostContext<'c> {
    /// All units that the link compiles.
    pub units: &'c [CodegenUnit<'c>],
    /// For tests: each loop that can be vectorised is, whatever that costs.
    pub always_vectorises: bool,
    /// If the user has asked, it gets a line for each loop that says whether it was vectorised.
    pub remarks: Option<&'c RefCell<Vec<String>>>,
}

/// A pass on the host's code.
pub struct HostPass {
    pub name: &'static str,
    pub is_optional: bool,
    pub run: for<'c> fn(&mut Module<'c>, &HostContext<'c>) -> Result<()>,
}

/// The passes, in their order.
pub const PASSES: &[HostPass] = &[
    HostPass { name: "multiversion", is_optional: false, run: |module, _| multiversion::run(module) },
    HostPass {
        name: "inline-helpers",
        is_optional: true,
        run: |module, context| inline_helpers::run(module, context.units),
    },
    HostPass { name: "canonicalise", is_optional: false, run: |module, _| canonicalise(module) },
    HostPass { name: "expand-copies", is_optional: true, run: |module, _| expand_copies::run(module) },
    HostPass {
        name: "unroll-local-loops",
        is_optional: true,
        run: |module, _| unroll_local_loops::unroll(module, multiversion::with_independent_loops(module)),
    },
    HostPass {
        name: "choose-values",
        is_optional: true,
        run: |module, _| choose_values::choose(module, multiversion::with_independent_loops(module)),
    },
    HostPass { name: "separate-cpu-views", is_optional: true, run: |module, _| separate_views::run(module) },
    HostPass { name: "hoist-loads", is_optional: true, run: |module, _| hoist_loads::run(module) },
    HostPass { name: "round", is_optional: false, run: |module, _| multiversion::round(module) },
    HostPass {
        name: "avoid-masked-loads",
        is_optional: false,
        run: |module, _| avoid_masked_loads::run(module),
    },
    HostPass { name: "vectorise", is_optional: true, run: |module, context| vectorise::run(module, context) },
    HostPass { name: "convert-quickly", is_optional: true, run: |module, _| convert_quickly::run(module) },
    HostPass {
        name: "lower-cpu-markers",
        is_optional: false,
        run: |module, _| {
            [cpu_marker!(way), cpu_marker!(independent), cpu_marker!(input)]
                .into_iter()
                .try_for_each(|marker| lower(module, marker))
        },
    },
];

/// Runs the passes that are not `disabled`.
pub fn run<'c>(module: &mut Module<'c>, context: &HostContext<'c>, disabled: &[String]) -> Result<()> {
    for pass in PASSES.iter().filter(|pass| !disabled.iter().any(|name| name == pass.name)) {
        (pass.run)(module, context)?;
        if cfg!(debug_assertions) {
            module.verify()?;
        }
    }
    Ok(())
}

/// Shows the lengths of the independent loops, and brings the wide copies into canonical form.
fn canonicalise(module: &mut Module<'_>) -> Result<()> {
    lower(module, cpu_marker!(opaque))?;
    Vec::from_iter(multiversion::wide_copies(module).map(|function| function.name()))
        .iter()
        .try_for_each(|name| module.run_passes_on(name, CANONICAL))
}

/// Replaces each such marker by its first argument.
fn lower(module: &mut Module<'_>, marker: &str) -> Result<()> {
    module
        .instructions()
        .into_iter()
        .filter(|&each| is_marker(each, marker))
        .for_each(|each| each.replace(each.operand(0)));
    module.sweep();
    Ok(())
}
