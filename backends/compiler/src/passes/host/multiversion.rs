//! `multiversion` makes copies of each kernel's CPU loop for wider instruction sets.
//!
//! The library calls a kernel's loop from several functions, and chooses one at run time. Some of them are compiled for
//! AVX2 or AVX-512. This pass inlines the loop, and so the user's closure, into those before it is vectorised. There
//! [`round`] later fuses and regroups float arithmetic, if the kernel's range allows that.
//!
//! The closures of a team's nested calls are inlined first. The library keeps them out of line only for the GPU's
//! passes.
//!
//! Requires: the host's bitcode has not been through link-time optimisation.

use anyhow::Result;
use einkorn_primitives::abi::library::{ACCUMULATE, EMIT, NESTED, RUN, WIDEST};
use einkorn_primitives::cpu_marker;
use einkorn_primitives::tuning::UNROLLED_ROUNDS;

use crate::analysis::nest::{Loop, Nest};
use crate::ir::inputs::CodegenUnit;
use crate::ir::symbols::{is_marker, mangled, path_of};
use crate::llvm::{Function, Instruction, Module, Opcode};

pub fn applies_to(unit: &CodegenUnit<'_>) -> bool {
    [WIDEST, NESTED, RUN]
        .iter()
        .any(|path| memchr::memmem::find(unit.bitcode, mangled(path).as_bytes()).is_some())
}

pub fn run(module: &mut Module<'_>) -> Result<()> {
    inline_nested(module)?;
    let calls = wide_copies(module).flat_map(Function::instructions);
    calls
        .filter(|call| call.called_function().is_some_and(is_movable_loop))
        .for_each(Instruction::force_inlining);
    module.run_passes("always-inline", None)
}

pub fn wide_copies<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Function<'m>> {
    marked(module, cpu_marker!(wide))
}

/// The names of the wide copies in which some loop is marked as independent.
pub fn with_independent_loops(module: &Module<'_>) -> Vec<String> {
    let is_wanted = |&each: &Function<'_>| {
        has_marker(each, cpu_marker!(independent)) && !has_marker(each, cpu_marker!(in_order))
    };
    wide_copies(module).filter(is_wanted).map(|function| function.name()).collect()
}

pub fn round(module: &mut Module<'_>) -> Result<()> {
    arithmetic(module, cpu_marker!(regrouped)).for_each(Instruction::allow_regrouping);
    // Fusing is done in the IR. The code generator could fuse a vectorised loop and its remainder differently, and the
    // results would then depend on the number of threads.
    for function in marked(module, cpu_marker!(fused)) {
        let loops = Nest::new(function).map(|nest| nest.loops).unwrap_or_default();
        for each in function.instructions().into_iter().filter(|each| each.opcode() == Opcode::Fusable) {
            let innermost = loops.iter().rev().find(|around| around.defines(*each));
            each.fuse(innermost.and_then(Loop::rounds).is_some_and(|rounds| rounds <= UNROLLED_ROUNDS));
        }
    }
    module.sweep();
    Ok(())
}

fn inline_nested(module: &mut Module<'_>) -> Result<()> {
    let (mut nested, symbol) = (module.functions(), mangled(NESTED));
    nested.retain(|function| function.name().contains(&symbol));
    if nested.is_empty() {
        return Ok(());
    }
    for function in nested {
        function.remove_attribute("noinline");
        function.add_attribute("alwaysinline");
        function.calls().into_iter().for_each(|call| call.reset_call(&["noinline"]));
    }
    // This moves the closures' captures back into registers, so that LLVM can recognise reductions.
    module.run_passes(
        "always-inline,function(sroa,early-cse,sroa,instcombine<no-verify-fixpoint>,simplifycfg)",
        None,
    )
}

fn arithmetic<'m>(module: &'m Module<'_>, marker: &str) -> impl Iterator<Item = Instruction<'m>> {
    marked(module, marker).flat_map(Function::instructions).filter(|each| each.opcode() == Opcode::Fusable)
}

fn marked<'m>(module: &'m Module<'_>, marker: &str) -> impl Iterator<Item = Function<'m>> {
    let symbol = mangled(WIDEST);
    module
        .definitions()
        .into_iter()
        .filter(move |&function| function.name().contains(&symbol) && has_marker(function, marker))
}

pub fn has_marker(function: Function<'_>, marker: &str) -> bool {
    function.instructions().into_iter().any(|each| is_marker(each, marker))
}

/// Whether `function` passes a vector to another. It may then not be inlined into a wide copy, since the calling convention for
/// vectors depends on the instruction set.
pub fn passes_vectors(function: Function<'_>) -> bool {
    function.instructions().into_iter().any(|call| {
        let is_intrinsic = call.called_function().is_some_and(|callee| callee.name().starts_with("llvm."));
        call.opcode() == Opcode::Call
            && !is_intrinsic
            && call.arguments().into_iter().chain([*call]).any(|value| value.ty().is_vector())
    })
}

/// Whether `function` is a kernel's loop that may be inlined.
fn is_movable_loop(function: Function<'_>) -> bool {
    let path = path_of(&function.name());
    [RUN, ACCUMULATE, EMIT]
        .iter()
        .any(|name| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::<")))
        && !passes_vectors(function)
}
