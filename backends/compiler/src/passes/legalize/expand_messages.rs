//! `expand-messages` turns the formatting of each panic's message into straight-line code.
//!
//! `core::fmt` calls its formatters through pointers, and takes the address of every argument. Left in a kernel, it
//! would cost each thread registers and kilobytes of stack, and would force the arguments into memory, even if nothing
//! ever panics.
//!
//! So, only on the path behind a fault, this pass expands `core::fmt::write` for its constant template and inlines the
//! formatters. Two kinds of call are left: one appends text to the message, and one appends a number for the
//! [host to format](einkorn_primitives::message). A call that cannot be resolved ends the message with an ellipsis.
//!
//! Requires: `protect-formatters` has run, and the functions that panic have been inlined into their callers.

use anyhow::Result;
use einkorn_primitives::abi::{FORMAT, fault};
use einkorn_primitives::template;

use crate::analysis::failing::message_blocks;
use crate::interface::PassContext;
use crate::ir::symbols::{self, function_name, hook, marker};
use crate::llvm::{Block, Function, Global, Instruction, Module, Opcode, Piece, Type, Value};

/// Inlining stops at this depth of calls, or once all messages together have this many instructions.
const MAX_ROUNDS: usize = 24;
const MAX_INSTRUCTIONS: usize = 20_000;

const TIDY: &str =
    "always-inline,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    let (machine, with_arguments) = (&context.machine, context.formats_arguments);
    context.facts.has_messages = !instructions(module).is_empty();
    for _ in 0..MAX_ROUNDS {
        let all = instructions(module);
        if all.len() > MAX_INSTRUCTIONS
            || all.into_iter().filter(|&each| resolve(each, with_arguments)).count() == 0
        {
            break;
        }
        module.run_passes(TIDY, machine)?;
    }
    let mut is_cut = false;
    for call in instructions(module).into_iter().filter(|&each| is_unresolved(each)) {
        call.call_before(hook::UNKNOWN, Type::void(module), &[])
            .as_instruction()
            .inspect(|cut| cut.force_inlining());
        is_cut = true;
    }
    [hook::PIECE, hook::NUMBER, hook::UNKNOWN].into_iter().for_each(|name| module.release(name));
    module.run_passes(if is_cut { TIDY } else { "globaldce" }, machine)
}

/// The instructions that format messages.
fn instructions<'m>(module: &'m Module<'_>) -> Vec<Instruction<'m>> {
    let in_order = |function: Function<'m>| {
        let wanted = message_blocks(function);
        function.blocks().into_iter().filter(move |block| wanted.contains(block))
    };
    module.definitions().into_iter().flat_map(in_order).flat_map(Block::instructions).collect()
}

/// Whether an instruction of a message is a call that must still be inlined or cut off.
fn is_unresolved(call: Instruction<'_>) -> bool {
    let may_stay = |callee: Function<'_>| {
        symbols::is_reporting(callee)
            || ["llvm.", marker::PREFIX].iter().any(|start| callee.name().starts_with(start))
    };
    call.opcode() == Opcode::Call
        && call.callee().and_then(Value::as_assembly).is_none()
        && !call.called_function().is_some_and(may_stay)
}

/// Expands one call in a message, or marks it for inlining. Returns whether it could.
fn resolve(call: Instruction<'_>, with_arguments: bool) -> bool {
    let Some(callee) = call.called_function().filter(|callee| callee.is_defined()) else { return false };
    let module = call.module();
    let call_inline = |hook, arguments: &[_]| {
        let result = call.call_before(hook, call.ty(), arguments);
        result.as_instruction().inspect(|call| call.force_inlining());
        result
    };
    if callee.name() == function_name(fault::BEGIN_MESSAGE) {
        // This is a panic inside a formatter. Only the outer message is reported.
        call.replace(call.ty().constant(0));
    } else if let Some(kind) = symbols::number_kind(callee) {
        call.replace(call_inline(
            hook::NUMBER,
            &[call.operand(0), call.operand(1), Type::word(module).constant(kind)],
        ));
    } else if callee.name() == function_name(FORMAT) {
        let [out, vtable, template, arguments] = call.arguments()[..] else { return false };
        let Some(pieces) = pieces(template, arguments) else {
            // A message without placeholders needs no loop, so `write` itself can be inlined. In that case `arguments`
            // holds the length of the text.
            let is_text = arguments.as_instruction().is_none() && global_of(arguments).is_none();
            return is_text.then(|| call.force_inlining()).is_some();
        };
        let arguments = if with_arguments { arguments } else { arguments.ty().null() };
        for piece in pieces {
            let [start, argument] = piece.map(|number| Type::integer(module, 64).constant(number as u64));
            call_inline(hook::PIECE, &[out, vtable, template, arguments, start, argument]);
        }
        call.replace(call.ty().constant(0));
    } else if is_unresolved(call) {
        call.force_inlining();
    } else {
        return false;
    }
    true
}

/// The global that a constant address is in.
fn global_of(pointer: Value<'_>) -> Option<Global<'_>> {
    let mut globals = Vec::new();
    pointer.as_instruction().is_none().then(|| pointer.collect_globals(&mut globals))?;
    globals.pop()
}

/// The pieces of a template, if it is a constant one.
fn pieces(template: Value<'_>, arguments: Value<'_>) -> Option<Vec<[usize; 2]>> {
    arguments.as_instruction().map(drop).or(global_of(arguments).map(drop))?;
    match &global_of(template)?.as_variable()?.initial_value()?.pieces()?[..] {
        [Piece::Bytes(bytes)] => template::pieces(bytes),
        _ => None,
    }
}
