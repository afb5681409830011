//! `convert-natively` converts a float to an integer with PTX's `cvt`, which saturates as Rust's `as` does.
//!
//! LLVM would clamp the result with up to six more instructions. Only a NaN needs care: `cvt` turns it into zero if both types
//! have 32 bits, and otherwise into the number that has only the top bit.
//!
//! Requires: nothing.

use anyhow::Result;

use crate::interface::PassContext;
use crate::llvm::{Emitter, Instruction, Module};

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    module.instructions().into_iter().for_each(|call| _ = convert(call));
    Ok(())
}

fn convert(call: Instruction<'_>) -> Option<()> {
    let to = match call.called_function()?.name().rsplit_once('.')?.0 {
        "llvm.fptosi.sat.i32" => "i",
        "llvm.fptoui.sat.i32" => "ui",
        "llvm.fptosi.sat.i64" => "ll",
        "llvm.fptoui.sat.i64" => "ull",
        _ => return None,
    };
    let (emit, x) = (Emitter::before(call), call.operand(0));
    let from = if x.ty().float_bits()? == 32 { "f" } else { "d" };
    let number = emit.intrinsic(&format!("llvm.nvvm.{from}2{to}.rz"), &[], &[x]);
    let is_short = x.ty().size() == 4 && call.ty().size() == 4;
    call.replace(if is_short { number } else { emit.select(emit.at_least(x, x), number, call.ty().null()) });
    Some(())
}
