//! The primitive `memory::atomic`, whose first argument says which instruction it is.
//!
//! Before the optimiser runs, each call becomes one of a declaration for that instruction alone. That
//! becomes assembly last, when it is known which memory the address is in.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use einkorn_primitives::instruction::{Instruction, Opcode, Order};

use super::markers::{self, GLOBAL, STATUS};
use super::nvptx::{self, GLOBAL_SPACE, SHARED_SPACE};
use crate::llvm::{Module, Type};

const PRIMITIVE: &str = "einkorn.memory.atomic";
/// Followed by the instruction's code.
const DECLARED: &str = "einkorn.instruction.";

pub fn declare(module: &mut Module<'_>) -> Result<()> {
    let mut wrappers = BTreeMap::new();
    for call in markers::calls(module, PRIMITIVE) {
        let instruction = call.operand(0).as_integer().and_then(|code| Instruction::decode(code as u64));
        let instruction = instruction.context("the code of an atomic instruction is not a constant")?;
        let name = format!("einkorn.wrapped.{}", instruction.code());
        call.redirect(&name);
        wrappers.entry(name).or_insert_with_key(|name| wrapper(name, instruction));
    }
    module.link_needed(module.context().parse(&wrappers.into_values().collect::<String>())?)
}

/// Has the primitive's type, and narrows the operands to a register's.
fn wrapper(name: &str, instruction: Instruction) -> String {
    let (code, ty) = (instruction.code(), format!("i{}", 8 * u32::from(instruction.bytes)));
    let [narrow, widen] = if ty == "i128" { ["bitcast"; 2] } else { ["trunc", "zext"] };
    let is_relaxed = instruction.order == Order::Relaxed && instruction.opcode != Opcode::Fence;
    let effects = if is_relaxed { "memory(argmem: readwrite, inaccessiblemem: readwrite)" } else { "" };
    format!(
        "declare {ty} @{DECLARED}{code}(ptr, {ty}, {ty}) nounwind willreturn {effects}
         define i128 @{name}(i64 %code, ptr %at, i128 %wide_a, i128 %wide_b) alwaysinline nounwind {{
           %a = {narrow} i128 %wide_a to {ty}
           %b = {narrow} i128 %wide_b to {ty}
           %old = call {ty} @{DECLARED}{code}(ptr %at, {ty} %a, {ty} %b)
           %wide = {widen} {ty} %old to i128
           ret i128 %wide
         }}\n"
    )
}

/// Replaces the declared instructions, and the host's prefetches, by assembly.
pub fn lower(module: &mut Module<'_>) {
    let marked = [GLOBAL, STATUS].into_iter().flat_map(|marker| markers::calls(module, marker));
    let global = markers::derived_from(marked.map(|call| *call).collect());
    let shared = markers::derived_from(markers::shared_constants(module));
    for function in module.functions() {
        let name = function.name();
        if let Some(instruction) =
            name.strip_prefix(DECLARED).and_then(|code| Instruction::decode(code.parse().ok()?))
        {
            for call in function.calls() {
                let mut operands = call.arguments();
                let spaces = [(&global, GLOBAL_SPACE), (&shared, SHARED_SPACE)];
                let space =
                    spaces.iter().find(|(within, _)| within.contains(&operands[0])).map(|each| each.1);
                operands[0] = space.map_or(operands[0], |space| call.cast_before(operands[0], space));
                let [template, constraints] = nvptx::atomic::assembly(instruction, space);
                call.replace(call.assembly_before([&template, &constraints], call.ty(), &operands));
            }
        } else if name.starts_with("llvm.prefetch") {
            for call in function.calls() {
                call.assembly_before(nvptx::atomic::PREFETCH, Type::void(module), &[call.operand(0)]);
                call.remove();
            }
        }
    }
    module.sweep();
}
