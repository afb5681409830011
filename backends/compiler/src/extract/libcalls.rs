//! Turns the instructions that a GPU lacks into calls, which are then resolved like any other.

use einkorn_primitives::cpu_marker;

use super::substitutes::{FEATURE_CACHE, HALF_FLOATS, builtin};
use crate::ir::symbols::refused::{ASSEMBLY, CATCH};
use crate::ir::symbols::{is_marker, path_of};
use crate::llvm::{Function, Instruction, Opcode, Type};

pub fn rewrite(function: Function<'_>) {
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::Call => call(instruction),
            Opcode::Load if asks_for_half_floats(instruction) => {
                instruction.replace(instruction.ty().constant(u64::MAX));
            }
            // LLVM would expand it to `x - trunc(x / y) * y`, which is not exact.
            Opcode::FloatRemainder => {
                if let Some(float) = float_name(instruction.ty()) {
                    let name = if float == "f32" { "fmodf" } else { "fmod" };
                    instruction.replace_by_call(name, &instruction.operands().collect::<Vec<_>>());
                }
            }
            Opcode::SignedToFloat | Opcode::FloatToSigned => wide_cast(instruction, "i128"),
            Opcode::UnsignedToFloat | Opcode::FloatToUnsigned => wide_cast(instruction, "u128"),
            _ => {}
        }
    }
}

/// Whether this reads std's cache of CPU features for [`HALF_FLOATS`], in a copy that rustc has inlined.
fn asks_for_half_floats(load: Instruction<'_>) -> bool {
    let mut globals = Vec::new();
    load.operand(0).collect_globals(&mut globals);
    let mut scopes = std::iter::successors(load.location(), |at| at.inlined_at())
        .flat_map(|at| std::iter::successors(Some(at.scope()), |scope| scope.parent()));
    globals.first().is_some_and(|global| path_of(&global.name()) == FEATURE_CACHE)
        && scopes.any(|scope| scope.as_function().is_some_and(|(symbol, _)| path_of(&symbol) == HALF_FLOATS))
}

fn float_name(ty: Type<'_>) -> Option<&'static str> {
    match ty.to_string().as_str() {
        "float" => Some("f32"),
        "double" => Some("f64"),
        _ => None,
    }
}

fn wide_cast(cast: Instruction<'_>, integer: &'static str) {
    let types = [cast.operand(0).ty(), cast.ty()];
    if types.iter().any(|ty| ty.integer_bits() == Some(128))
        && let [Some(from), Some(to)] = types.map(|ty| ty.integer_bits().map(|_| integer).or(float_name(ty)))
    {
        cast.replace_by_call(&builtin(&format!("{from}_to_{to}")), &[cast.operand(0)]);
    }
}

fn call(call: Instruction<'_>) {
    let void = Type::void(call.module());
    if call.landing_pad().is_some_and(Instruction::catches) {
        call.call_before(CATCH, void, &[]);
    }
    if [cpu_marker!(independent), cpu_marker!(opaque), cpu_marker!(way)]
        .iter()
        .any(|each| is_marker(call, each))
    {
        return call.replace(call.operand(0));
    }
    let Some(template) = call.callee().and_then(|callee| callee.as_assembly()) else { return };
    let arguments = call.arguments();
    // `black_box`, whose constraint names a register of the host.
    if template.is_empty() && call.ty() == void && arguments.iter().all(|each| each.ty().is_pointer()) {
        call.opaque_before(&("l,".repeat(arguments.len()) + "~{memory}"), &arguments);
        return call.remove();
    }

    // The libm crate writes these single instructions itself, on x86 and on Arm.
    let operation = match (template.split_whitespace().next(), arguments.len()) {
        (Some("sqrtsd" | "sqrtss" | "fsqrt"), 1) => Some("sqrt"),
        (Some("frintn"), 1) => Some("roundeven"),
        (Some("fmadd"), 3) if is_in_order(&template) => Some("fma"),
        _ => None,
    };
    let is_uniform =
        !template.trim().contains(['\n', ';']) && arguments.iter().all(|each| each.ty() == call.ty());
    match operation.zip(float_name(call.ty())).filter(|_| is_uniform && call.is_plain_call()) {
        Some((operation, float)) => call.replace_by_call(&format!("llvm.{operation}.{float}"), &arguments),
        None => call.redirect(ASSEMBLY),
    }
}

/// Whether a template names its operands in ascending order.
fn is_in_order(template: &str) -> bool {
    template.chars().filter(char::is_ascii_digit).is_sorted()
}
