//! Gives each kernel more loops for the CPU, in wider vectors.
//!
//! The library calls a kernel's one loop from several places, and chooses among them at run time. Some are functions that may
//! use AVX2 or AVX-512. Inlining the loop there, before it is vectorised, copies the user's closure with it.
//!
//! The closures of a team's nested calls, which the library keeps apart for the device compiler, are inlined first.

use anyhow::Result;

use crate::inputs::Unit;
use crate::llvm::{Context, Function, Instruction, Module, Opcode};

/// Part of the symbol of each such function, in either of Rust's manglings.
const SYMBOL: &[u8] = b"7einkorn4body6widest";

/// Part of the symbol of the function that calls a nested closure.
const NESTED: &[u8] = b"7einkorn4body6nested";

/// The assembly with which such a function starts, and what follows that if its range allows more.
const WIDE: &str = "/* einkorn: wide */";
const FUSED: &str = "/* einkorn: fused */";
const REGROUPED: &str = "/* einkorn: regrouped */";

const LOOPS: [&str; 2] = ["einkorn::body::run", "einkorn::body::emit"];

pub fn applies_to(unit: &Unit<'_>) -> bool {
    [SYMBOL, NESTED].iter().any(|symbol| memchr::memmem::find(unit.bitcode, symbol).is_some())
}

/// The unit's new bitcode.
pub fn widen(unit: &Unit<'_>) -> Result<Vec<u8>> {
    let context = Context::new();
    let mut module = context.read(unit.bitcode)?;
    inline_nested(&mut module)?;
    let calls = marked(&module, WIDE).flat_map(Function::instructions);
    calls
        .filter(|call| call.called_function().is_some_and(is_movable_loop))
        .for_each(Instruction::force_inlining);
    module.run_passes("always-inline", None)?;
    arithmetic(&module, REGROUPED).for_each(Instruction::allow_regrouping);
    // The code generator could fuse a vectorised loop and its remainder in different ways, and where those meet depends on
    // the number of threads.
    arithmetic(&module, FUSED).for_each(Instruction::fuse);
    module.thin_bitcode()
}

fn inline_nested(module: &mut Module<'_>) -> Result<()> {
    let mut nested = module.functions();
    nested.retain(|function| memchr::memmem::find(function.name().as_bytes(), NESTED).is_some());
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
    module.definitions().into_iter().filter(move |function| {
        memchr::memmem::find(function.name().as_bytes(), SYMBOL).is_some()
            && function.instructions().into_iter().find_map(is_marker).is_some()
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
    let path = format!("{:#}", rustc_demangle::demangle(&function.name()));
    LOOPS
        .iter()
        .any(|name| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::<")))
        && !function.instructions().into_iter().any(passes_vector)
}
