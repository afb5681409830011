//! Gives each kernel's loop on the CPU copies for wider instruction sets.
//!
//! The library calls a kernel's one loop from several places, and chooses among them at run time. Some of those places are
//! functions that may use AVX2 or AVX-512. Inlining the loop there, before it is vectorised, copies the user's closure with it.
//! The closures of a team's nested calls, which the library keeps apart for the GPU's passes, are inlined first.
//!
//! Requires: the host's bitcode has not been through link-time optimisation.

use anyhow::Result;
use einkorn_primitives::abi::library::{EMIT, NESTED, RUN, WIDEST};
use einkorn_primitives::cpu_marker;

use crate::ir::inputs::Unit;
use crate::ir::symbols::{mangled, path_of};
use crate::llvm::{Context, Function, Instruction, Module, Opcode};

pub fn applies_to(unit: &Unit<'_>) -> bool {
    [WIDEST, NESTED].iter().any(|path| memchr::memmem::find(unit.bitcode, mangled(path).as_bytes()).is_some())
}

/// The unit's new bitcode.
pub fn widen(unit: &Unit<'_>) -> Result<Vec<u8>> {
    let context = Context::new();
    let mut module = context.read(unit.bitcode)?;
    run(&mut module)?;
    module.thin_bitcode()
}

pub fn run(module: &mut Module<'_>) -> Result<()> {
    inline_nested(module)?;
    let calls = marked(module, cpu_marker!(wide)).flat_map(Function::instructions);
    calls
        .filter(|call| call.called_function().is_some_and(is_movable_loop))
        .for_each(Instruction::force_inlining);
    module.run_passes("always-inline", None)?;
    arithmetic(module, cpu_marker!(regrouped)).for_each(Instruction::allow_regrouping);
    // The code generator could fuse a vectorised loop and its remainder in different ways, and where those meet depends on
    // the number of threads.
    arithmetic(module, cpu_marker!(fused)).for_each(Instruction::fuse);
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
    // The closures' captures return to registers, where a sum can be seen to be one.
    module.run_passes(
        "always-inline,function(sroa,early-cse,sroa,instcombine<no-verify-fixpoint>,simplifycfg)",
        None,
    )
}

fn arithmetic<'m>(module: &'m Module<'_>, marker: &str) -> impl Iterator<Item = Instruction<'m>> {
    marked(module, marker).flat_map(Function::instructions).filter(|each| each.opcode() == Opcode::Fusable)
}

fn marked<'m>(module: &'m Module<'_>, marker: &str) -> impl Iterator<Item = Function<'m>> {
    let is_marker = move |each: Instruction<'_>| each.callee()?.as_assembly().filter(|text| text == marker);
    let symbol = mangled(WIDEST);
    module.definitions().into_iter().filter(move |function| {
        function.name().contains(&symbol) && function.instructions().into_iter().find_map(is_marker).is_some()
    })
}

/// A loop stays where it is if it passes a vector to a function, since the registers for that depend on the instruction set.
fn is_movable_loop(function: Function<'_>) -> bool {
    let passes_vector = |call: Instruction<'_>| {
        let is_intrinsic = call.called_function().is_some_and(|callee| callee.name().starts_with("llvm."));
        call.opcode() == Opcode::Call
            && !is_intrinsic
            && call.arguments().into_iter().chain([*call]).any(|value| value.ty().is_vector())
    };
    let path = path_of(&function.name());
    [RUN, EMIT]
        .iter()
        .any(|name| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::<")))
        && !function.instructions().into_iter().any(passes_vector)
}
