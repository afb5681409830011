//! The passes on the host's code, which make a kernel's loop fast on a CPU. The linker's shim runs them on each unit of
//! bitcode, before link-time optimisation.

mod inline_helpers;
pub mod multiversion;
mod vectorise;

use anyhow::Result;
use einkorn_primitives::cpu_marker;

use super::optimize::unroll_local_loops;
use crate::analysis::nest::CANONICAL;
use crate::analysis::provenance::{derived_from, users};
use crate::ir::inputs::CodegenUnit;
use crate::ir::symbols::is_marker;
use crate::llvm::{Function, Instruction, Module, Opcode};

/// What a pass knows besides its module.
pub struct HostContext<'c> {
    /// All units that the link compiles.
    pub units: &'c [CodegenUnit<'c>],
    /// For tests: each loop that can be vectorised is, whatever that costs.
    pub always_vectorises: bool,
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
    HostPass {
        name: "unroll-local-loops",
        is_optional: true,
        run: |module, _| unroll_local_loops::unroll(module, multiversion::with_independent_loops(module)),
    },
    HostPass { name: "mark-inputs", is_optional: true, run: |module, _| mark_inputs(module) },
    HostPass { name: "round", is_optional: false, run: |module, _| multiversion::round(module) },
    HostPass {
        name: "vectorise",
        is_optional: true,
        run: |module, context| vectorise::run(module, context.always_vectorises),
    },
    HostPass {
        name: "lower-cpu-markers",
        is_optional: false,
        run: |module, _| {
            lower(module, cpu_marker!(independent)).and_then(|()| lower(module, cpu_marker!(input)))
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

/// Tells LLVM that no store changes a view that the launch only reads. It can then move those loads past the stores, and keep an
/// element that is updated several times in registers. That holds in a wide copy, which is never inlined.
fn mark_inputs(module: &mut Module<'_>) -> Result<()> {
    let markers = multiversion::wide_copies(module).flat_map(Function::instructions);
    let pointers =
        derived_from(markers.filter(|&each| is_marker(each, cpu_marker!(input))).map(|each| *each).collect());
    let loads = pointers
        .into_iter()
        .flat_map(users)
        .filter(|user| user.opcode() == Opcode::Load && user.is_plain_access());
    loads.for_each(Instruction::mark_invariant);
    Ok(())
}

/// Replaces each such marker by its argument.
fn lower(module: &mut Module<'_>, marker: &str) -> Result<()> {
    module
        .instructions()
        .into_iter()
        .filter(|&each| is_marker(each, marker))
        .for_each(|each| each.replace(each.operand(0)));
    module.sweep();
    Ok(())
}
