//! Defines einkorn's atomic instructions by LLVM's own.

use einkorn_primitives::instruction::{Instruction, Number, Opcode, Order, Scope};

use crate::ir::symbols;
use crate::llvm::{self, Module};

/// Defines the instructions that a module declares, and drops its prefetches.
pub fn define(module: &Module<'_>) -> String {
    symbols::prefetches(module).into_iter().for_each(llvm::Instruction::remove);
    let definitions = symbols::atomics(module).into_iter().map(|(function, instruction)| {
        let (name, ty, body) = (function.name(), function.return_type(), body(instruction));
        format!("define {ty} @{name}(ptr %at, {ty} %a, {ty} %b) alwaysinline nounwind {{\n{body}\n}}\n")
    });
    definitions.collect()
}

fn body(Instruction { opcode, number, bytes, order, scope, .. }: Instruction) -> String {
    let (ty, is_signed) = (format!("i{}", 8 * u32::from(bytes)), number == Number::Signed);
    let among = match scope {
        Scope::Subgroup => r#"syncscope("wavefront")"#,
        Scope::Team => r#"syncscope("workgroup")"#,
        Scope::Device => r#"syncscope("agent")"#,
        Scope::System => "",
    };
    let [order, failure] = match order {
        Order::Relaxed => ["monotonic"; 2],
        Order::Acquire => ["acquire"; 2],
        Order::Release => ["release", "monotonic"],
        Order::AcqRel => ["acq_rel", "acquire"],
        Order::SeqCst => ["seq_cst"; 2],
    };
    // The address is not in a thread's stack. Below the system's scope, it is also in this GPU's own coarse-grained
    // memory. Without these facts, LLVM turns most updates into compare-and-swap loops.
    let mut facts = format!("align {bytes}, !noalias.addrspace !{{i32 5, i32 6}}");
    if scope != Scope::System {
        facts += ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}";
    }
    let update =
        |name| format!("%old = atomicrmw {name} ptr %at, {ty} %a {among} {order}, {facts}\nret {ty} %old");
    match opcode {
        Opcode::Fence => format!("fence {among} {order}\nret {ty} 0"),
        Opcode::Load => {
            format!("%old = load atomic {ty}, ptr %at {among} {order}, align {bytes}\nret {ty} %old")
        }
        Opcode::Store => format!("store atomic {ty} %a, ptr %at {among} {order}, align {bytes}\nret {ty} 0"),
        Opcode::CompareSwap => format!(
            "%both = cmpxchg ptr %at, {ty} %a, {ty} %b {among} {order} {failure}, {facts}
             %old = extractvalue {{ {ty}, i1 }} %both, 0
             ret {ty} %old"
        ),
        Opcode::Add if matches!(number, Number::Float | Number::BrainFloat) => {
            let float = match (number, bytes) {
                (Number::BrainFloat, _) => "bfloat",
                (_, 2) => "half",
                (_, 4) => "float",
                _ => "double",
            };
            // The instruction's contract allows for an `f32` addition that flushes subnormals.
            let flushes = if bytes == 4 { ", !amdgpu.ignore.denormal.mode !{}" } else { "" };
            format!(
                "%term = bitcast {ty} %a to {float}
                 %sum = atomicrmw fadd ptr %at, {float} %term {among} {order}, {facts}{flushes}
                 %old = bitcast {float} %sum to {ty}
                 ret {ty} %old"
            )
        }
        Opcode::Add => update("add"),
        Opcode::Swap => update("xchg"),
        Opcode::Min => update(if is_signed { "min" } else { "umin" }),
        Opcode::Max => update(if is_signed { "max" } else { "umax" }),
        Opcode::And => update("and"),
        Opcode::Or => update("or"),
        Opcode::Xor => update("xor"),
        Opcode::IncWrap => update("uinc_wrap"),
        Opcode::DecWrap => update("udec_wrap"),
    }
}

/// Hides the address of each atomic float addition from LLVM. If all threads of a wave update one address, LLVM sums
/// their terms first, and no order of single float additions would give that result.
pub fn keep_float_sums_apart(module: &Module<'_>) {
    for update in module.definitions().into_iter().flat_map(|function| function.instructions()) {
        if update.opcode() == llvm::Opcode::Update && update.ty().integer_bits().is_none() {
            let at = update.operand(0);
            update.point_at(update.assembly_before(["", "=v,0"], at.ty(), &[at]));
        }
    }
}
