//! `declare-atomics` gives each of einkorn's atomic instructions a declaration of its own.
//!
//! The library has one primitive, `memory::atomic`, whose first argument says which instruction is meant. A declaration
//! for each instruction can tell LLVM its true operand size and effects. The target lowers the declarations last, when
//! it is known which memory each address is in.
//!
//! Requires: the first argument of each call is a constant, which the macro `atomic!` ensures.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use einkorn_primitives::instruction::{Instruction, Opcode, Order};

use crate::interface::PassContext;
use crate::ir::symbols::{self, ATOMIC};
use crate::llvm::Module;

const PRIMITIVE: &str = "einkorn.memory.atomic";

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let mut wrappers = BTreeMap::new();
    for call in symbols::calls(module, PRIMITIVE) {
        let instruction = call.operand(0).as_integer().and_then(|code| Instruction::decode(code as u64));
        let instruction = instruction.context("the code of an atomic instruction is not a constant")?;
        let name = format!("einkorn.wrapped.{}", instruction.code());
        call.redirect(&name);
        wrappers.entry(name).or_insert_with_key(|name| wrapper(name, instruction));
    }
    module.link_needed(module.context().parse(&wrappers.into_values().collect::<String>())?)
}

/// A function of the primitive's type, which narrows the operands and calls the declaration.
fn wrapper(name: &str, instruction: Instruction) -> String {
    let (code, ty) = (instruction.code(), format!("i{}", 8 * u32::from(instruction.bytes)));
    let [narrow, widen] = if ty == "i128" { ["bitcast"; 2] } else { ["trunc", "zext"] };
    let is_relaxed = instruction.order == Order::Relaxed && instruction.opcode != Opcode::Fence;
    let effects = if is_relaxed { "memory(argmem: readwrite, inaccessiblemem: readwrite)" } else { "" };
    format!(
        "declare {ty} @{ATOMIC}{code}(ptr, {ty}, {ty}) nounwind willreturn {effects}
         define i128 @{name}(i64 %code, ptr %at, i128 %wide_a, i128 %wide_b) alwaysinline nounwind {{
           %a = {narrow} i128 %wide_a to {ty}
           %b = {narrow} i128 %wide_b to {ty}
           %old = call {ty} @{ATOMIC}{code}(ptr %at, {ty} %a, {ty} %b)
           %wide = {widen} {ty} %old to i128
           ret i128 %wide
         }}\n"
    )
}
