//! `lower-std-atomics` makes the atomics of `std::sync::atomic` work on a GPU.
//!
//! LLVM's PTX for a read-modify-write has no ordering, and an atomic instruction is illegal on a thread's local memory.
//! So each becomes a call of a small function, which has fences around a relaxed instruction and a plain path for local
//! memory.
//!
//! Requires: `mark-team-writes` has seen the instructions.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Atomic, Instruction, Module, Opcode, Ordering};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let mut functions = BTreeMap::new();
    for instruction in module.instructions() {
        let Some(atomic) = instruction.atomic() else { continue };
        if instruction.opcode() == Opcode::Fence {
            if atomic.is_single_thread {
                instruction.opaque_before("~{memory}", &[]);
                instruction.remove();
            }
        } else if let Some(body) = body(instruction, atomic, context.target.is_local_intrinsic()) {
            let next = functions.len();
            let number = *functions.entry(body).or_insert(next);
            instruction.replace_by_call(
                &format!("einkorn.atomic.{number}"),
                &instruction.operands().collect::<Vec<_>>(),
            );
        }
    }
    if !functions.is_empty() {
        let name =
            |(body, number): (&String, &usize)| body.replace("@NAME", &format!("@einkorn.atomic.{number}"));
        module.link_needed(module.context().parse(&functions.iter().map(name).collect::<String>())?)?;
    }
    Ok(())
}

/// A function called `@NAME` that takes the instruction's operands and does its work.
fn body(instruction: Instruction<'_>, atomic: Atomic, local_test: &str) -> Option<String> {
    let (opcode, result) = (instruction.opcode(), instruction.ty());
    let ty = match opcode {
        Opcode::Load => result,
        Opcode::Store => instruction.operand(0).ty(),
        _ => instruction.operand(1).ty(),
    };
    let relaxed = format!("monotonic, align {}", ty.size());
    let (parameters, shared, local) = match opcode {
        Opcode::Load => (
            "ptr %at".to_owned(),
            format!("%shared = load atomic {ty}, ptr %at {relaxed}"),
            format!("%local = load {ty}, ptr %at"),
        ),
        Opcode::Store => (
            format!("{ty} %value, ptr %at"),
            format!("store atomic {ty} %value, ptr %at {relaxed}"),
            format!("store {ty} %value, ptr %at"),
        ),
        Opcode::Update => {
            let operation = atomic.operation?;
            let new = match operation {
                "xchg" => format!("%new = freeze {ty} %value"),
                "nand" => format!("%both = and {ty} %local, %value\n %new = xor {ty} %both, -1"),
                "max" | "min" => {
                    format!("%new = call {ty} @llvm.s{operation}.{ty}({ty} %local, {ty} %value)")
                }
                "umax" | "umin" => {
                    format!("%new = call {ty} @llvm.{operation}.{ty}({ty} %local, {ty} %value)")
                }
                _ => format!("%new = {operation} {ty} %local, %value"),
            };
            (
                format!("ptr %at, {ty} %value"),
                format!("%shared = atomicrmw {operation} ptr %at, {ty} %value {relaxed}"),
                format!("%local = load {ty}, ptr %at\n {new}\n store {ty} %new, ptr %at"),
            )
        }
        _ => (
            format!("ptr %at, {ty} %expected, {ty} %value"),
            format!("%shared = cmpxchg ptr %at, {ty} %expected, {ty} %value monotonic {relaxed}"),
            format!(
                "%old = load {ty}, ptr %at
                 %same = icmp eq {ty} %old, %expected
                 %new = select i1 %same, {ty} %value, {ty} %old
                 store {ty} %new, ptr %at
                 %half = insertvalue {result} poison, {ty} %old, 0
                 %local = insertvalue {result} %half, i1 %same, 1"
            ),
        ),
    };
    let (before, after) = match atomic.ordering {
        Ordering::Relaxed => ("", ""),
        Ordering::Acquire => ("", "fence acq_rel"),
        Ordering::Release => ("fence acq_rel", ""),
        Ordering::AcqRel => ("fence acq_rel", "fence acq_rel"),
        Ordering::SeqCst => ("fence seq_cst", if opcode == Opcode::Store { "" } else { "fence acq_rel" }),
    };
    let give =
        |value| if opcode == Opcode::Store { "ret void".to_owned() } else { format!("ret {result} {value}") };
    let (give_local, give_shared) = (give("%local"), give("%shared"));
    Some(format!(
        "define {result} @NAME({parameters}) alwaysinline nounwind {{
           %is_local = call i1 @{local_test}(ptr %at)
           br i1 %is_local, label %plain, label %atomic
         plain:\n {local}\n {give_local}
         atomic:\n {before}\n {shared}\n {after}\n {give_shared}
         }}\n"
    ))
}
